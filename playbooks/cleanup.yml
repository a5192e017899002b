---
- name: Remove leaked cgroups and dead containers
  hosts: "{{ berth_hosts | default('all') | berth.containers._host_pattern(groups) }}"
  gather_facts: false
  become: true
  vars:
    __berth_results:
      kinds: "{{ berth_cleanup_kinds if berth_cleanup_kinds is defined else 'lxc' }}"
      cgroups: "{{ berth_cleanup_cgroups }}"
      containers: "{{ berth_cleanup_collected | default({}) }}"
    __berth_failed_results: "{{ [__berth_results.cgroups, __berth_results.containers] | select('failed') | list }}"
    __berth_summary: "{{ __berth_results | berth.containers._summary('cleanup', check_mode=ansible_check_mode) }}"
  environment:
    BERTH_VARIABLE_PREFIX: berth_cleanup_  # so that messages name the variables, not the module options
  tasks:
    - name: Leave out a container that the inventory declares by its connection
      ansible.builtin.meta: end_host
      when: ansible_connection | default('') == 'berth.containers.lxc_attach' and berth_hosts | default('all') == 'all'

    # Ansible runs no further task for an unreachable host. Every other host replaces this entry.
    - name: Prepare the stats for an unreachable host
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_cleanup: "{{ {inventory_hostname: dict(status='unreachable', msg='no connection, or it was lost')} }}"

    - name: Clean the host
      block:
        - name: Check the variables
          berth.containers._check_variables:
            of: cleanup
          register: berth_cleanup_cgroups  # for the summary, if the check fails

        - name: Remove the cgroups of dead containers
          berth.containers.cgroup_cleanup:
            kinds: "{{ berth_cleanup_kinds | default(omit) }}"
            pinned: "{{ berth_cleanup_pinned | default(omit) }}"
            exclude: "{{ berth_cleanup_exclude | default(omit) }}"
          register: berth_cleanup_cgroups

        - name: Remove dead containers
          berth.containers.container_gc:
            engines: "{{ berth_cleanup_engines | default(['docker']) }}"
            min_age: "{{ berth_cleanup_min_age | default(omit) }}"
            keep_last: "{{ berth_cleanup_keep_last | default(omit) }}"
            labels: "{{ berth_cleanup_labels | default(omit) }}"
            exclude: "{{ berth_cleanup_exclude | default(omit) }}"
          when: berth_cleanup_containers | default(false) | bool
          register: berth_cleanup_collected

      always:
        - name: Publish the summary
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_cleanup: "{{ {inventory_hostname: __berth_summary.published} }}"
          changed_when: __berth_failed_results | select('changed') | list | length > 0  # the recap omits a failed task's changes

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_summary.lines }}"

        - name: Write the metrics
          berth.containers._metrics:
            directory: "{{ berth_metrics_dir | default(omit) }}"
            playbook: cleanup
            run: "{{ __berth_results | berth.containers._gauges('cleanup') }}"
          environment:
            BERTH_VARIABLE_directory: berth_metrics_dir
          when: berth_metrics_dir is defined and berth_metrics_dir is truthy
