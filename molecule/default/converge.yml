---
- name: Converge
  ansible.builtin.import_playbook: berth.containers.provision
