---
- name: Move containers to another host
  ansible.builtin.import_playbook: berth.containers.move
