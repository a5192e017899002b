---
- name: Back up the containers
  hosts: "{{ berth_hosts | default('lxc_hosts') | berth.containers._host_pattern(groups, berth_hosts is defined, containers='berth_backup_containers') }}"
  gather_facts: false
  become: true
  vars:
    __berth_result: "{{ __berth_selection if __berth_selection | default({}) is failed else berth_backup_result }}"
    __berth_summary: "{{ __berth_result | berth.containers._summary('backup', check_mode=ansible_check_mode) }}"
  environment:
    BERTH_VARIABLE_PREFIX: berth_backup_  # so that messages name the variables, not the module options
  tasks:
    # Ansible runs no further task for an unreachable host. Every other host replaces this entry.
    - name: Prepare the stats for an unreachable host
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_backup: "{{ {inventory_hostname: dict(status='unreachable', msg='no connection, or it was lost')} }}"

    - name: Back up the host
      block:
        - name: Check the variables
          berth.containers._check_variables:
            of: backup
          register: berth_backup_result  # for the summary, if the check fails

        - name: Select the containers
          berth.containers._select_containers:
            patterns: "{{ berth_backup_containers | default(omit) }}"
            variable: berth_backup_containers
            names: "{{ query('berth.containers._lxc_listed') | map(attribute='name') | list }}"
            on_host: true
            lxc_path: "{{ berth_backup_lxc_path | default(omit) }}"
          register: __berth_selection

        - name: Refuse a name that no host has
          berth.containers._select_containers:
            confirm: __berth_selection
          register: berth_backup_result  # for the summary, if the name is refused

        - name: Prepare the repositories
          block:
            - name: Install restic
              ansible.builtin.include_role:
                name: berth.containers.lxc_host
                tasks_from: restic.yml
              when: query('berth.containers._lxc_repositories') | length > 0

            # Two hosts that create one repository at the same moment leave it with two different keys.
            - name: Create the repository, one host at a time
              berth.containers._lxc_repository:
                create: "{{ query('berth.containers._lxc_repositories') | selectattr('init') | list }}"
              throttle: 1
              when: query('berth.containers._lxc_repositories') | selectattr('init') | list | length > 0

          rescue:
            - name: Record the failure for the summary
              ansible.builtin.set_fact:
                berth_backup_result: "{{ ansible_failed_result }}"

            - name: Fail the host
              ansible.builtin.fail:
                msg: see the error above

        - name: Back up, verify and prune
          berth.containers.lxc_backup:
            dest: "{{ berth_backup_dest | default(omit) }}"
            repository: "{{ berth_backup_repository | default(omit) }}"
            password_file: "{{ berth_backup_password_file | default(omit) }}"
            password: "{{ berth_backup_password | default(omit) }}"
            secret_environment: "{{ berth_backup_secret_environment | default(omit) }}"
            init: "{{ berth_backup_init | default(omit) }}"
            lock_timeout: "{{ berth_backup_lock_timeout | default(omit) }}"
            exclude: "{{ berth_backup_exclude | default(omit) }}"
            before_command: "{{ berth_backup_before_command | default(omit) }}"
            containers: "{{ __berth_selection.containers }}"
            lxc_path: "{{ berth_backup_lxc_path | default(omit) }}"
            listed: "{{ query('berth.containers._lxc_listed') }}"
            min_interval: "{{ berth_backup_min_interval | default(omit) }}"
            keep_last: "{{ berth_backup_keep_last | default(omit) }}"
            keep_daily: "{{ berth_backup_keep_daily | default(omit) }}"
            keep_weekly: "{{ berth_backup_keep_weekly | default(omit) }}"
            keep_monthly: "{{ berth_backup_keep_monthly | default(omit) }}"
            verify: "{{ berth_backup_verify | default(omit) }}"
            verify_command: "{{ berth_backup_verify_command | default(omit) }}"
            verify_timeout: "{{ berth_backup_verify_timeout | default(omit) }}"
            mounts: "{{ berth_backup_mounts | default(omit) }}"
            work_dir: "{{ berth_backup_work_dir | default(omit) }}"
            max_freeze: "{{ berth_backup_max_freeze | default(omit) }}"
            timeout: "{{ berth_backup_timeout | default(omit) }}"
          when: __berth_selection.containers | length > 0
          register: berth_backup_result

      always:
        - name: Publish the summary
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_backup: "{{ {inventory_hostname: __berth_summary.published} }}"
          changed_when: berth_backup_result is failed and berth_backup_result is changed  # the recap omits a failed task's changes

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_summary.lines }}"

        - name: Write the metrics
          berth.containers._metrics:
            directory: "{{ berth_metrics_dir | default(omit) }}"
            playbook: backup
            run: "{{ __berth_result | berth.containers._gauges('backup') }}"
            lxc_path: "{{ berth_backup_lxc_path | default(omit) }}"
          environment:
            BERTH_VARIABLE_directory: berth_metrics_dir
          when: berth_metrics_dir is defined and berth_metrics_dir is truthy
