---
- name: See that check mode changed nothing
  hosts: lxc_hosts
  gather_facts: false
  tasks:
    - name: Look at the host again
      ansible.builtin.import_tasks: ../shared/tasks/snapshot.yml
      vars:
        snapshot: after

    - name: Compare
      ansible.builtin.command: diff /run/before /run/after
      changed_when: false
