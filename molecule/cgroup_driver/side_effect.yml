---
- name: Verify that check mode changed nothing
  hosts: lxc_hosts
  gather_facts: false
  tasks:
    - name: Record the host's state again
      ansible.builtin.import_tasks: tasks/state.yml
      vars:
        moment: after

    - name: Compare
      ansible.builtin.command: diff /run/before /run/after
      changed_when: false
