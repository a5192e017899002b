---
- name: Switch the cgroup mode
  ansible.builtin.import_tasks: main.yml
  vars:
    __cgroup_driver_mode:
      mode: "{{ cgroup_driver_mode }}"
      force: "{{ cgroup_driver_force | default(false) | bool }}"
