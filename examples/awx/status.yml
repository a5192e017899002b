---
- name: Show the containers and their drift
  ansible.builtin.import_playbook: berth.containers.status
