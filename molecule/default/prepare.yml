---
- name: Prepare
  hosts: lxc_hosts
  gather_facts: false
  tasks:
    - name: Look at the host before check mode runs
      ansible.builtin.import_tasks: ../shared/tasks/snapshot.yml
      vars:
        snapshot: before
