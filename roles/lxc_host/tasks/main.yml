---
- name: Check the variables
  berth.containers._check_variables:
    of: lxc_host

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
      routed: "{{ lxc_host_routed | default(omit) }}"
      lxcfs: "{{ lxc_host_lxcfs | default(omit) }}"
      unprivileged_users: "{{ lxc_host_unprivileged_users }}"
      settings_file: auto
  environment:
    BERTH_VARIABLE_PREFIX: lxc_host_  # so that messages name the role's variables, not the module options
  block:
    # Before the packages, because installing LXC starts lxc-net with whatever settings it finds.
    - name: Set up the bridges, firewall, subordinate ids and kernel limits
      berth.containers.lxc_host_settings:
      register: __lxc_host_found

    - name: Install missing packages
      ansible.builtin.include_tasks: packages.yml
      when: __lxc_host_missing | length > 0

- name: Install restic, if a repository is named
  ansible.builtin.include_tasks: restic.yml
  when: lookup('berth.containers._lxc_repositories', 'named')
