---
- name: Update the containers
  ansible.builtin.import_playbook: berth.containers.update
