---
- name: Ask where the container is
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
      offer: "{{ __berth_offer | default({}) }}"
      prepare: "{{ __berth_prepare | default({}) }}"
      first_pass: "{{ __berth_first_pass | default({}) }}"
      second_pass: "{{ __berth_second_pass | default({}) }}"
      stop: "{{ __berth_stop | default({}) }}"
      start: "{{ __berth_start | default({}) }}"
      finish: "{{ __berth_finish | default({}) }}"
      abort: "{{ __berth_abort | default({}) }}"
      resume: "{{ __berth_resume | default({}) }}"
    __berth_going: "{{ __berth_steps.values() | selectattr('msg', 'defined') | list | length == 0 }}"
    __berth_summary: "{{ __berth_steps | berth.containers.move_summary(berth_move_container, berth_move_to, ansible_check_mode) }}"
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
  tasks:
    - name: Check what is to move where
      ansible.builtin.assert:
        that:
          - berth_move_container is defined
          - ansible_play_hosts_all == [berth_move_from]
          - berth_move_to is defined and berth_move_to in groups.all and berth_move_to != berth_move_from
        fail_msg: set berth_move_container, and berth_move_from and berth_move_to to two hosts of the inventory
        quiet: true

    # The summary shows a failure, once. An error that passes failed_when by must not keep the move from being taken back.
    - name: Move  # noqa: ignore-errors
      ignore_errors: true
      block:
        - name: Check the container
          berth.containers._lxc_move:
            step: offer
          register: __berth_offer
          failed_when: false

        - name: Check the target, and make room there
          berth.containers._lxc_move:
            step: prepare
            parcel: "{{ __berth_offer.parcel }}"
          delegate_to: "{{ berth_move_to }}"
          register: __berth_prepare
          failed_when: false
          when: __berth_going | bool

        - name: Hand it over
          ansible.builtin.import_tasks: tasks/hand_over.yml
          when: __berth_prepare.move_id is defined

        - name: Retire the source
          berth.containers._lxc_move:
            step: finish
          register: __berth_finish
          failed_when: false
          when: __berth_going | bool and (ansible_check_mode or __berth_prepare.arrived or __berth_start.changed)

    - name: Publish the summary
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_move: "{{ {inventory_hostname: __berth_summary.published} }}"

    - name: Summarise
      ansible.builtin.debug:
        msg: "{{ __berth_summary.lines }}"

    - name: Fail the host
      ansible.builtin.fail:
        msg: the summary above says why
      when: __berth_summary.published.status == 'failed'
