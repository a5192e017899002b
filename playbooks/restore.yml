---
- name: List the backups, or restore from them
  hosts: "{{ berth_hosts | default('lxc_hosts') | berth.containers._host_pattern(groups, berth_hosts is defined, containers='berth_restore_containers') }}"
  gather_facts: false
  become: true
  vars:
    __berth_named: "{{ berth_restore_containers | default('') not in ['', [], none] }}"
    # The only host of a run also looks in the backups for a container that the host neither lists nor has.
    __berth_alone: "{{ ansible_play_hosts_all | length == 1 }}"
    __berth_containers: "{{ __berth_selection.containers + (__berth_selection.unmatched if __berth_alone else []) if __berth_named else [] }}"
    __berth_looks: "{{ berth_restore_list | default(false) | bool or berth_restore_drill | default(false) | bool }}"
    __berth_restores: "{{ __berth_containers | length > 0 and not __berth_looks and not berth_restore_paths | default('') }}"
    __berth_definitions:
      containers: "{{ lxc_container_list | default([]) | berth.containers._lxc_list('entries') }}"
      defaults: "{{ lxc_container_defaults | default({}) | berth.containers._lxc_list('defaults') }}"
      profiles: "{{ lxc_container_profiles | default({}) | berth.containers._lxc_list('profiles') }}"
      network_profiles: "{{ lxc_container_network_profiles | default({}) }}"
    __berth_result: "{{ __berth_failure | default(berth_restore_result) }}"
    __berth_summary: "{{ __berth_result | berth.containers._summary('restore', check_mode=ansible_check_mode) }}"
  tasks:
    # Ansible runs no further task for an unreachable host. Every other host replaces this entry.
    - name: Prepare the stats for an unreachable host
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_restore: "{{ {inventory_hostname: dict(status='unreachable', msg='no connection, or it was lost')} }}"

    - name: Restore on the host
      block:
        - name: Check the variables
          berth.containers._check_variables:
            of: restore

        - name: Select the containers
          berth.containers._select_containers:
            patterns: "{{ berth_restore_containers }}"
            variable: berth_restore_containers
            names: "{{ query('berth.containers._lxc_listed') | map(attribute='name') | list }}"
            among: in its list or on its disks; for a container that is only in the backups, name one host with --limit
            on_host: true
            lxc_path: "{{ berth_backup_lxc_path | default(omit) }}"
          when: __berth_named
          register: __berth_selection

        - name: Refuse a name that no host has
          berth.containers._select_containers:
            confirm: __berth_selection
          when: __berth_named and not __berth_alone

        - name: Look for LXC
          ansible.builtin.shell: command -v lxc-start || true
          check_mode: false
          changed_when: false
          when: __berth_restores
          register: __berth_lxc

        - name: Set up a wiped host
          ansible.builtin.include_role:
            name: berth.containers.lxc_host
          when:
            - __berth_restores
            - __berth_lxc.stdout == '' or ('*' in __berth_containers and lxc_container_list is defined)

        - name: Install restic
          ansible.builtin.include_role:
            name: berth.containers.lxc_host
            tasks_from: restic.yml
          when:
            - __berth_containers | length > 0 or not __berth_named
            - query('berth.containers._lxc_repositories') | length > 0

        - name: List or restore
          berth.containers._lxc_restore:
            containers: "{{ __berth_containers }}"
            list: "{{ berth_restore_list | default(omit) }}"
            at: "{{ berth_restore_at | default(omit) }}"
            from_host: "{{ berth_restore_from_host | default(omit) }}"
            replace: "{{ berth_restore_replace | default(omit) }}"
            skip_mounts: "{{ berth_restore_skip_mounts | default(omit) }}"
            paths: "{{ berth_restore_paths | default(omit) }}"
            to: "{{ berth_restore_to | default(omit) }}"
            drill: "{{ berth_restore_drill | default(omit) }}"
            stop_timeout: "{{ berth_restore_stop_timeout | default(omit) }}"
            definitions: "{{ __berth_definitions if __berth_restores else omit }}"
            listed: "{{ query('berth.containers._lxc_listed') }}"
            dest: "{{ berth_backup_dest | default(omit) }}"
            repository: "{{ berth_backup_repository | default(omit) }}"
            password_file: "{{ berth_backup_password_file | default(omit) }}"
            password: "{{ berth_backup_password | default(omit) }}"
            secret_environment: "{{ berth_backup_secret_environment | default(omit) }}"
            lxc_path: "{{ berth_backup_lxc_path | default(omit) }}"
            verify_command: "{{ berth_backup_verify_command | default(omit) }}"
            verify_timeout: "{{ berth_backup_verify_timeout | default(omit) }}"
            work_dir: "{{ berth_backup_work_dir | default(omit) }}"
            timeout: "{{ berth_backup_timeout | default(omit) }}"
          environment:  # so that messages name the variables, not the module options
            BERTH_VARIABLE_PREFIX: berth_restore_
            BERTH_VARIABLE_dest: berth_backup_dest
            BERTH_VARIABLE_repository: berth_backup_repository
            BERTH_VARIABLE_password_file: berth_backup_password_file
            BERTH_VARIABLE_password: berth_backup_password
            BERTH_VARIABLE_secret_environment: berth_backup_secret_environment
            BERTH_VARIABLE_lxc_path: berth_backup_lxc_path
            BERTH_VARIABLE_verify_command: berth_backup_verify_command
            BERTH_VARIABLE_verify_timeout: berth_backup_verify_timeout
            BERTH_VARIABLE_work_dir: berth_backup_work_dir
            BERTH_VARIABLE_timeout: berth_backup_timeout
          when: __berth_containers | length > 0 or not __berth_named
          register: berth_restore_result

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
              berth_restore: "{{ {inventory_hostname: __berth_summary.published} }}"

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_summary.lines }}"
