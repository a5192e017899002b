---
- name: Back up the containers
  ansible.builtin.import_playbook: berth.containers.backup
