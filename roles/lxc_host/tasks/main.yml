---
- name: Set up the host
  module_defaults:
    berth.containers.lxc_host_settings:
      bridge: "{{ lxc_host_bridge | default(omit) }}"
      subnet: "{{ lxc_host_subnet | default(omit) }}"
      dhcp_range: "{{ lxc_host_dhcp_range | default(omit) }}"
      domain: "{{ lxc_host_domain | default(omit) }}"
      networks: "{{ lxc_host_networks }}"
      firewall: "{{ lxc_host_firewall | default(omit) }}"
      resolve_names: "{{ lxc_host_resolve_names | default(omit) }}"
      unprivileged_users: "{{ lxc_host_unprivileged_users }}"
      settings_file: auto
  block:
    # Before the packages, because installing LXC starts lxc-net with whatever settings it finds.
    - name: Set up the bridges, firewall, subordinate ids and kernel limits
      berth.containers.lxc_host_settings:
      register: __lxc_host_found
      failed_when: __lxc_host_found is failed and __berth_summary_follows is not defined

    - name: See to the missing packages
      ansible.builtin.include_tasks: packages.yml
      when: __lxc_host_missing | length > 0
