---
- name: Switch {{ __cgroup_driver_batch | join(', ') }}
  ansible.builtin.include_tasks: node.yml
  when:
    - inventory_hostname in __cgroup_driver_batch
    - not __cgroup_driver_progress.broken
