---
- name: Destroy
  hosts: localhost
  gather_facts: false
  vars_files: [vars/guest.yml]
  tasks:
    - name: Take the lab guest down
      ansible.builtin.command:
        argv: ["{{ lab }}", down, "{{ guest }}"]
      changed_when: true

    - name: Take it out of the inventory
      ansible.builtin.file:
        path: "{{ guest_inventory }}"
        state: absent
