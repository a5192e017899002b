---
- name: Require berth_move_from
  hosts: "{{ '!all' if berth_move_from is defined and berth_move_from in groups.all else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Stop without berth_move_from
      ansible.builtin.fail:
        msg: set berth_move_from to the host of the inventory that has the container

- name: Move containers to another host
  hosts: "{{ berth_move_from | default('!all') | berth.containers._host_pattern(groups, named=false, variable='berth_move_from') }}"
  gather_facts: false
  become: true
  vars:
    __berth_summary: >-
      {{ __berth_moves | berth.containers._summary('move', __berth_selected, berth_move_container,
        inventory_hostname, berth_move_to, ansible_check_mode) }}
  module_defaults:
    berth.containers._lxc_move:
      container: "{{ __berth_container | default(omit) }}"
      to: "{{ berth_move_to | default(omit) }}"
      lxc_path: "{{ berth_move_lxc_path | default(omit) }}"
      to_lxc_path: "{{ berth_move_to_lxc_path | default(omit) }}"
      remove_source: "{{ berth_move_remove_source | default(false) }}"
      verify_command: "{{ berth_move_verify_command | default(omit) }}"
      verify_timeout: "{{ berth_move_verify_timeout | default(omit) }}"
      stop_timeout: "{{ berth_move_stop_timeout | default(omit) }}"
      resume_after: "{{ berth_move_resume_after | default(omit) }}"
      skip_mounts: "{{ berth_move_skip_mounts | default(omit) }}"
  environment:
    BERTH_VARIABLE_containers: berth_move_container
    BERTH_VARIABLE_PREFIX: berth_move_  # so that messages name the variables, not the module options
  tasks:
    - name: Check the variables
      berth.containers._check_variables:
        of: move

    - name: Check the hosts
      ansible.builtin.assert:
        that:
          - berth_move_container is defined
          - ansible_play_hosts_all == [berth_move_from]
          - berth_move_to is defined and berth_move_to in groups.all and berth_move_to != berth_move_from
        fail_msg: set berth_move_container, and berth_move_from and berth_move_to to two hosts of the inventory
        quiet: true

    - name: Reset the results of an earlier move in this run
      ansible.builtin.set_fact:
        __berth_moves: []

    - name: Move the containers
      block:
        - name: Find the containers
          berth.containers._lxc_move:
            step: select
            containers: "{{ berth_move_container | default(omit) }}"
          register: __berth_selected

        - name: Move one container after another
          ansible.builtin.include_tasks: tasks/move_one.yml
          loop: "{{ __berth_selected.containers }}"
          loop_control:
            loop_var: __berth_container

      always:
        - name: Publish the summary
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_move: "{{ {inventory_hostname: __berth_summary.published} }}"

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_summary.lines }}"
