---
- name: Provision the LXC hosts
  ansible.builtin.import_playbook: berth.containers.provision
