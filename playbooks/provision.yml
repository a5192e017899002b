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
      listed: "{{ __lxc_container_names | default([]) }}"
      failure: "{{ __berth_failure | default({}) }}"
    __berth_summary: "{{ __berth_results | berth.containers.provision_summary }}"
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

    - name: Show the containers
      ansible.builtin.debug:
        msg: "{{ __berth_summary.lines }}"

    - name: Fail the host
      ansible.builtin.fail:
        msg: "{{ __berth_summary.published.msg }}"
      when: __berth_failure is defined
