---
- name: Move a container to another host
  ansible.builtin.import_playbook: berth.containers.move
