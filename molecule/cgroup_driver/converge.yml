---
- name: Converge
  hosts: lxc_hosts
  gather_facts: false
  roles:
    - role: berth.containers.cgroup_driver
      cgroup_driver_name: systemd
      cgroup_driver_allow_disruption: true
