---
- name: List the backups, or restore from them
  ansible.builtin.import_playbook: berth.containers.restore
