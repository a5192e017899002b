---
- name: Install LXC and set up the containers
  hosts: "{{ berth_hosts | default('lxc_hosts') | berth.containers._host_pattern(groups, named=berth_hosts is defined) }}"
  gather_facts: false
  become: true
  vars:
    __berth_results:
      host: "{{ __lxc_host_found | default({}) }}"
      installed: "{{ __lxc_host_lacks_packages | default(false) | bool }}"
      containers: "{{ lxc_container_result | default({}) }}"
      not_installed: "{{ __lxc_host_not_installed }}"
      install_error: "{{ __lxc_host_install_error | default('') }}"
      listed: "{{ __lxc_container_names | default([]) }}"
      failure: "{{ __berth_failure | default({}) }}"
    __berth_summary: "{{ __berth_results | berth.containers._summary('provision', check_mode=ansible_check_mode) }}"
  tasks:
    # Ansible runs no further task for an unreachable host. Every other host replaces this entry.
    - name: Prepare the stats for an unreachable host
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_provision: "{{ {inventory_hostname: dict(status='unreachable', msg='no connection, or it was lost')} }}"

    - name: Provision
      block:
        - name: Check the variables
          berth.containers._check_variables:
            of: provision

        - name: Set up the host
          ansible.builtin.import_role:
            name: berth.containers.lxc_host

        - name: Set up the containers
          ansible.builtin.import_role:
            name: berth.containers.lxc_container
      rescue:
        - name: Record the failure
          ansible.builtin.set_fact:
            __berth_failure: "{{ ansible_failed_result }}"
          changed_when: ansible_failed_result is changed  # the recap omits a failed task's changes

        - name: Fail the host
          ansible.builtin.fail:
            msg: see the error above

      always:
        - name: Publish the summary
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_provision: "{{ {inventory_hostname: __berth_summary.published} }}"

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_summary.lines }}"
