---
- name: Switch {{ cgroup_driver_batch | join(', ') }}
  ansible.builtin.include_tasks: node.yml
  when: inventory_hostname in cgroup_driver_batch and cgroup_driver_broken | length == 0
