---
- name: Show the containers and their drift
  hosts: "{{ berth_hosts | default('lxc_hosts') | berth.containers._host_pattern(groups, berth_hosts is defined, containers='berth_status_containers') }}"
  gather_facts: false
  become: true
  vars:
    __berth_results:
      read: "{{ __berth_checked if __berth_checked is failed else __berth_read }}"
      selection: "{{ __berth_selection | default({}) }}"
      confirmation: "{{ __berth_confirmation | default({}) }}"
    __berth_summary: "{{ __berth_results | berth.containers._summary('status') }}"
  environment:  # so that messages name the variables, not the module options
    BERTH_VARIABLE_PREFIX: berth_status_
    BERTH_VARIABLE_containers: lxc_container_list
    BERTH_VARIABLE_directory: berth_metrics_dir
  tasks:
    # Ansible runs no further task for an unreachable host. Every other host replaces this entry.
    - name: Prepare the stats for an unreachable host
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_status: "{{ {inventory_hostname: dict(status='unreachable', msg='no connection, or it was lost')} }}"

    - name: Read the host
      block:
        - name: Check the variables
          berth.containers._check_variables:
            of: status
          register: __berth_checked

        # All of them, so that the metrics of a limited run are whole.
        - name: Read the containers
          berth.containers._lxc_status:
            listed: "{{ lookup('berth.containers._lxc_compared') }}"
            lxc_path: "{{ berth_status_lxc_path | default(omit) }}"
            disk_timeout: "{{ berth_status_disk_timeout | default('0.5s') }}"
          register: __berth_read

        - name: Select the containers
          berth.containers._select_containers:
            patterns: "{{ berth_status_containers | default(omit) }}"
            variable: berth_status_containers
            names: "{{ __berth_read.containers | map(attribute='name') | list }}"
          register: __berth_selection

        - name: Refuse a name that no host has
          berth.containers._select_containers:
            confirm: __berth_selection
          register: __berth_confirmation

      always:
        - name: Publish the summary
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_status: "{{ {inventory_hostname: __berth_summary.published} }}"

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_summary.lines }}"

        - name: Write the metrics
          berth.containers._metrics:
            directory: "{{ berth_metrics_dir | default(omit) }}"
            playbook: status
            run: "{{ __berth_results.read | berth.containers._gauges('status') }}"
          when: berth_metrics_dir is defined and berth_metrics_dir is truthy
