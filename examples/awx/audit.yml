---
- name: Audit the container hosts
  ansible.builtin.import_playbook: berth.containers.audit
