---
# Leave job slicing at 1: slices run at the same time, and each would take its own nodes down.
- name: Switch the cgroup mode
  ansible.builtin.import_playbook: berth.containers.switch_cgroup_mode
