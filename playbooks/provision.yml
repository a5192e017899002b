---
- name: Install LXC and bring up the containers
  hosts: "{{ berth_hosts | default('lxc_hosts') | berth.containers.host_pattern(groups, named=berth_hosts is defined) }}"
  gather_facts: false
  become: true
  vars:
    __berth_results:
      host: "{{ __lxc_host_found | default({}) }}"
      installed: "{{ __lxc_host_lacks_packages | default(false) | bool }}"
      containers: "{{ lxc_container_result | default({}) }}"
      not_installed: "{{ __lxc_host_not_installed }}"
      listed: "{{ __lxc_container_names | default([]) }}"
      failure: "{{ __berth_failure | default({}) }}"
    __berth_summary: "{{ __berth_results | berth.containers.provision_summary(check_mode=ansible_check_mode) }}"
    __berth_summary_follows: true
    # The role's tasks look at this. A `when` on its import would reach refresh_inventory, which warns of one.
    __berth_host_refused: "{{ __lxc_host_found.msg is defined }}"
  tasks:
    - name: Provision
      block:
        - name: Set up the host
          ansible.builtin.import_role:
            name: berth.containers.lxc_host

        - name: Bring up the containers
          ansible.builtin.import_role:
            name: berth.containers.lxc_container
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            __berth_failure: "{{ ansible_failed_result }}"

    - name: Publish the summary
      ansible.builtin.set_stats:
        data:
          berth_provision: "{{ {inventory_hostname: __berth_summary.published} }}"
        per_host: false

    - name: Summarise
      ansible.builtin.debug:
        msg: "{{ __berth_summary.lines }}"

    - name: Fail the host
      ansible.builtin.fail:
        msg: the summary above says why
      when: __berth_failure is defined or __lxc_host_found.msg is defined or lxc_container_result.msg is defined
