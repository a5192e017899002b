---
# A failure is recorded in the group __berth_update_failed. Failing the host at once would also skip the summaries.
- name: Select the containers to update
  hosts: "{{ berth_hosts | default('lxc_hosts') | berth.containers._host_pattern(groups, berth_hosts is defined, containers='berth_update_containers') }}"
  gather_facts: false
  become: true
  environment:
    BERTH_VARIABLE_PREFIX: berth_update_  # so that messages name the variables, not the module options
  tasks:
    # Ansible runs no further task for an unreachable host. Every other host replaces this entry.
    - name: Prepare the stats for an unreachable host
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_update: "{{ {inventory_hostname: dict(status='unreachable', msg='no connection, or it was lost')} }}"

    - name: Reset the results of an earlier update in this run
      ansible.builtin.set_fact:
        __berth_update_failure: {}
        __berth_update_upgraded: {}
        __berth_update_due: []

    - name: Select on the host
      block:
        - name: Check the variables
          berth.containers._check_variables:
            of: update

        - name: Check the task file
          ansible.builtin.assert:
            that: berth_update_tasks is file
            fail_msg: "berth_update_tasks: there is no file {{ berth_update_tasks | realpath }} on the controller"
            quiet: true
          when: berth_update_tasks | default('') not in ['', none]

        - name: Select the containers
          berth.containers._select_containers:
            patterns: "{{ berth_update_containers | default(omit) }}"
            variable: berth_update_containers
            names: "{{ query('berth.containers._lxc_listed') | map(attribute='name') | list }}"
            on_host: true
            lxc_path: "{{ berth_update_lxc_path | default(omit) }}"
          register: __berth_selection

        - name: Refuse a name that no host has
          berth.containers._select_containers:
            confirm: __berth_selection

        - name: Check the containers
          berth.containers._lxc_update: &options
            containers: "{{ __berth_selection.containers }}"
            lxc_path: "{{ berth_update_lxc_path | default(omit) }}"
            listed: "{{ query('berth.containers._lxc_listed', 'wait_for') }}"
            tasks: "{{ berth_update_tasks | default(omit) }}"
            verify_command: "{{ berth_update_verify_command | default(omit) }}"
            verify_timeout: "{{ berth_update_verify_timeout | default(omit) }}"
            serial: "{{ berth_update_serial | default(1) }}"
            keep: "{{ berth_update_keep | default(omit) }}"
            max_rollback_age: "{{ berth_update_max_rollback_age | default(omit) }}"
            max_freeze: "{{ berth_update_max_freeze | default(omit) }}"
            stop_timeout: "{{ berth_update_stop_timeout | default(omit) }}"
            timeout: "{{ berth_update_timeout | default(omit) }}"
          when: __berth_selection.containers | length > 0
          register: __berth_update_selected

        - name: Keep the options for the later plays
          ansible.builtin.set_fact:
            __berth_update_options: *options
            __berth_update_due: "{{ __berth_update_selected.containers | default([]) | selectattr('status', 'eq', 'due') | list }}"
          no_log: true  # a command may hold a password

        - name: Work out how to connect to the containers
          berth.containers._lxc_container_hosts:
            result:
              user: root
              containers: "{{ __berth_update_due | map('combine', dict(state='running', init_pid=1, actions=[])) | list }}"
            entries: "{{ lxc_container_list | default([]) }}"
          when: __berth_update_options.tasks | default('') not in ['', none]
          register: __berth_update_routes
          no_log: true  # an entry's vars may be secret

      rescue:
        - name: Record the failure
          ansible.builtin.set_fact:
            __berth_update_failure: "{{ ansible_failed_result }}"

        - name: Stop the run
          ansible.builtin.group_by:
            key: __berth_update_failed
          changed_when: false

    - name: Add each container that gets tasks as NAME.HOST
      ansible.builtin.add_host:
        name: "{{ item.name }}"
        groups: "{{ item.groups + ['__berth_updating'] }}"
      module_defaults:
        ansible.builtin.add_host: "{{ item.vars }}"
      vars:
        __berth_routes: "{{ ansible_play_batch | map('extract', hostvars) | map(attribute='__berth_update_routes', default={}) | list }}"
      loop: "{{ __berth_routes | map(attribute='hosts', default=[]) | flatten }}"
      loop_control:
        label: "{{ item.name }}"
      no_log: "{{ item.private | default(false) }}"
      changed_when: false

- name: Upgrade the packages, on one host after another
  hosts: "{{ berth_hosts | default('lxc_hosts') | berth.containers._host_pattern(groups, berth_hosts is defined) }}"
  gather_facts: false
  become: true
  serial: 1
  environment:
    BERTH_VARIABLE_PREFIX: berth_update_
  tasks:
    - name: Stop after a failure
      ansible.builtin.meta: end_play
      when: "'__berth_update_failed' in groups"

    - name: Upgrade on the host
      when: __berth_update_due | length > 0 and __berth_update_routes is skipped
      block:
        - name: Take a snapshot, upgrade, check, and roll back after a failure
          berth.containers._lxc_update:  # noqa: args[module]  # the other options are in module_defaults
            step: upgrade
          module_defaults:
            berth.containers._lxc_update: "{{ __berth_update_options }}"
          register: __berth_update_upgraded

      rescue:
        - name: Stop the run
          ansible.builtin.group_by:
            key: __berth_update_failed
          changed_when: __berth_update_upgraded is changed  # the recap omits a failed task's changes

- name: Run the tasks, on one container after another
  hosts: "{{ groups.get('__berth_updating') or '!all' }}"
  gather_facts: false
  serial: >-
    {{ hostvars[hostvars[groups['__berth_updating'][0]].lxc_container_host].__berth_update_options.serial | int
    if '__berth_updating' in groups else 1 }}
  tasks:
    - name: Stop after a failure
      ansible.builtin.meta: end_play
      when: "'__berth_update_failed' in groups or ansible_play_hosts | length < ansible_play_hosts_all | length"

    - name: Leave out a container that only an earlier update in this run has selected
      ansible.builtin.meta: end_host
      when: inventory_hostname not in hostvars[lxc_container_host].__berth_update_routes.hosts | default([]) | map(attribute='name')

    - name: Update the container
      ansible.builtin.import_tasks: tasks/update_one.yml

- name: Summarise the update
  hosts: "{{ berth_hosts | default('lxc_hosts') | berth.containers._host_pattern(groups, berth_hosts is defined) }}"
  gather_facts: false
  vars:
    __berth_hosts: "{{ __berth_update_routes.hosts | default([]) | map(attribute='name') | list }}"
    __berth_begun: "{{ __berth_hosts | map('extract', hostvars) | map(attribute='__berth_update_begun', default={}) | list }}"
    __berth_ended: "{{ __berth_hosts | map('extract', hostvars) | map(attribute='__berth_update_ended', default={}) | list }}"
    __berth_results: "{{ [__berth_update_selected | default({}), __berth_update_failure, __berth_update_upgraded] + __berth_begun + __berth_ended }}"
    __berth_stopped: "{{ '__berth_update_failed' in groups }}"
    __berth_summary: >-
      {{ __berth_results | berth.containers._summary('update', inventory_hostname, stopped=__berth_stopped,
      limited=ansible_limit is defined, check_mode=ansible_check_mode) }}
  tasks:
    - name: Publish the summary
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_update: "{{ {inventory_hostname: __berth_summary.published} }}"

    - name: Summarise
      ansible.builtin.debug:
        msg: "{{ __berth_summary.lines }}"

    - name: Fail the host
      ansible.builtin.fail:
        msg: see the summary above
      when: __berth_summary.published.status == 'failed'
