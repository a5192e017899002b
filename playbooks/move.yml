---
- name: Require berth_move_from
  hosts: "{{ '!all' if berth_move_from is defined and berth_move_from in groups.all else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Stop without berth_move_from
      ansible.builtin.fail:
        msg: set berth_move_from to the host of the inventory that has the container

- name: Move a container to another host
  hosts: "{{ berth_move_from | default('!all') }}"
  gather_facts: false
  become: true
  vars:
    __berth_steps:
      offer: "{{ __berth_offer }}"
      prepare: "{{ __berth_prepare }}"
      first_pass: "{{ __berth_first_pass }}"
      second_pass: "{{ __berth_second_pass }}"
      stop: "{{ __berth_stop }}"
      start: "{{ __berth_start }}"
      finish: "{{ __berth_finish }}"
      abort: "{{ __berth_abort }}"
      resume: "{{ __berth_resume }}"
    __berth_summary: "{{ __berth_steps | berth.containers._summary('move', berth_move_container, berth_move_to, ansible_check_mode) }}"
  module_defaults:
    berth.containers._lxc_move:
      container: "{{ berth_move_container | default(omit) }}"
      to: "{{ berth_move_to | default(omit) }}"
      lxc_path: "{{ berth_move_lxc_path | default(omit) }}"
      to_lxc_path: "{{ berth_move_to_lxc_path | default(omit) }}"
      remove_source: "{{ berth_move_remove_source | default(false) }}"
      verify_command: "{{ berth_move_verify_command | default(omit) }}"
      verify_timeout: "{{ berth_move_verify_timeout | default(omit) }}"
      stop_timeout: "{{ berth_move_stop_timeout | default(omit) }}"
  environment:
    BERTH_VARIABLE_PREFIX: berth_move_  # so that messages name the variables, not the module options
  tasks:
    - name: Check the variables
      ansible.builtin.assert:
        that:
          - berth_move_container is defined
          - ansible_play_hosts_all == [berth_move_from]
          - berth_move_to is defined and berth_move_to in groups.all and berth_move_to != berth_move_from
        fail_msg: set berth_move_container, and berth_move_from and berth_move_to to two hosts of the inventory
        quiet: true

    # A failure leaves the later steps unregistered, and an earlier move in this run may have registered them.
    - name: Reset the results of the steps
      ansible.builtin.set_fact:
        __berth_offer: {}
        __berth_prepare: {}
        __berth_first_pass: {}
        __berth_second_pass: {}
        __berth_stop: {}
        __berth_start: {}
        __berth_finish: {}
        __berth_abort: {}
        __berth_resume: {}

    - name: Move the container
      block:
        - name: Check the container
          berth.containers._lxc_move:
            step: offer
          register: __berth_offer

        - name: Check and prepare the target
          berth.containers._lxc_move:
            step: prepare
            parcel: "{{ __berth_offer.parcel }}"
          delegate_to: "{{ berth_move_to }}"
          register: __berth_prepare

        - name: Transfer the container
          ansible.builtin.import_tasks: tasks/hand_over.yml
          when: __berth_prepare.move_id is defined

        - name: Retire the container on the source
          berth.containers._lxc_move:
            step: finish
          register: __berth_finish
          when: ansible_check_mode or __berth_prepare.arrived or __berth_start is changed

      always:
        - name: Publish the summary
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_move: "{{ {inventory_hostname: __berth_summary.published} }}"

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_summary.lines }}"
