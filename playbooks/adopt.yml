---
- name: Write the list that describes each host's containers
  hosts: "{{ berth_hosts | default('lxc_hosts') | berth.containers._host_pattern(groups, berth_hosts is defined, containers='berth_adopt_containers') }}"
  gather_facts: false
  become: true
  vars:
    __berth_summary: "{{ __berth_adopt_failure | default(__berth_written) | berth.containers._summary('adopt', check_mode=ansible_check_mode) }}"
  module_defaults:
    berth.containers._lxc_definitions:
      lxc_paths: "{{ berth_adopt_lxc_paths | default(omit) }}"
  environment:
    BERTH_VARIABLE_PREFIX: berth_adopt_  # so that messages name the variables, not the module options
  tasks:
    # Ansible runs no further task for an unreachable host. Every other host replaces this entry.
    - name: Prepare the stats for an unreachable host
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_adopt: "{{ {inventory_hostname: dict(status='unreachable', msg='no connection, or it was lost')} }}"

    - name: Adopt the host
      block:
        - name: Check the variables
          berth.containers._check_variables:
            of: adopt

        # This task shows the errors and warnings that no_log hides below.
        - name: Find the containers
          berth.containers._lxc_definitions:
          register: __berth_found

        - name: Select the containers
          berth.containers._select_containers:
            patterns: "{{ berth_adopt_containers | default(omit) }}"
            variable: berth_adopt_containers
            names: "{{ __berth_found.containers | map(attribute='name') | list }}"
          register: __berth_selection

        - name: Refuse a name that no host has
          berth.containers._select_containers:
            confirm: __berth_selection

        - name: Read the configs with their secrets
          berth.containers._lxc_definitions:
            secrets: true
          no_log: true
          register: __berth_definitions

        - name: Write the list on the controller
          berth.containers._write_container_list:
            directory: "{{ berth_adopt_dir | default('host_vars') }}"
            registered: __berth_definitions
            containers: "{{ __berth_selection.containers }}"
          register: __berth_written

      rescue:
        - name: Record the failure
          ansible.builtin.set_fact:
            __berth_adopt_failure: "{{ ansible_failed_result }}"

        - name: Fail the host
          ansible.builtin.fail:
            msg: see the error above

      always:
        - name: Publish the summary
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_adopt: "{{ {inventory_hostname: __berth_summary.published} }}"

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_summary.lines }}"
