---
- name: Clean up the container hosts
  ansible.builtin.import_playbook: berth.containers.cleanup
