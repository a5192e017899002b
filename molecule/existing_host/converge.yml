---
- name: Converge
  hosts: lxc_hosts
  gather_facts: false
  roles:
    - role: berth.containers.lxc_host
    - role: berth.containers.lxc_container
      vars:
        lxc_container_defaults:
          template: busybox
          wait_for: {address: true}
          bootstrap: {script: touch /bootstrapped}
        lxc_container_list:
          - name: old
          - name: new
