---
- name: Create
  hosts: localhost
  gather_facts: false
  vars_files: [vars/guest.yml]
  tasks:
    - name: Boot a lab guest (its image is built on first use, which takes a few minutes)
      ansible.builtin.command:
        argv: ["{{ lab }}", up, "{{ guest }}", "{{ lookup('env', 'LAB_IMAGE') }}"]
      register: booted
      changed_when: true

    - name: Put it in the inventory
      ansible.builtin.copy:
        dest: "{{ guest_inventory }}"
        content: "{{ {'lxc_hosts': {'hosts': {guest: booted.stdout | from_json}}} | to_json }}"
        mode: "0644"
