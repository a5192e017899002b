---
- name: Write the list that describes each host's containers
  ansible.builtin.import_playbook: berth.containers.adopt
