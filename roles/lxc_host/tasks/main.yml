---
- name: Find out the distribution
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", distribution, pkg_mgr]
  when: ansible_facts.os_family is not defined

- name: Refuse other distributions
  ansible.builtin.fail:
    msg: lxc_host knows the Debian and Red Hat families, and this host is {{ ansible_facts.os_family }}.
  when: ansible_facts.os_family not in ["Debian", "RedHat"]

- name: Load the distribution's names
  ansible.builtin.include_vars: "{{ role_path }}/vars/{{ ansible_facts.os_family }}.yml"

- name: Set up the host
  module_defaults:
    berth.containers.lxc_host_settings:
      bridge: "{{ lxc_host_bridge | default(omit) }}"
      subnet: "{{ lxc_host_subnet | default(omit) }}"
      dhcp_range: "{{ lxc_host_dhcp_range | default(omit) }}"
      domain: "{{ lxc_host_domain | default(omit) }}"
      unprivileged_users: "{{ lxc_host_unprivileged_users }}"
      settings_file: "{{ __lxc_host_settings_file }}"
  block:
    # Before the packages, because installing LXC starts lxc-net with whatever settings it finds.
    - name: Set up the bridge, subordinate ids and kernel limits
      berth.containers.lxc_host_settings:
      register: __lxc_host_found

    - name: Ask which packages are installed
      ansible.builtin.command:
        argv: "{{ __lxc_host_query + __lxc_host_wanted }}"
      register: __lxc_host_installed
      check_mode: false
      changed_when: false
      failed_when: false

    - name: Install what is missing
      ansible.builtin.include_tasks: install.yml
      when: __lxc_host_lacks_packages | bool
