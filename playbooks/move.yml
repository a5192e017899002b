---
- name: Move a container to another host
  hosts: "{{ berth_move_from | default('') or undef(hint='set berth_move_from to the host that has the container') }}"
  gather_facts: false
  become: true
  vars:
    __berth_steps:
      offer: "{{ __berth_offer | default({}) }}"
      prepare: "{{ __berth_prepare | default({}) }}"
      stop: "{{ __berth_stop | default({}) }}"
      start: "{{ __berth_start | default({}) }}"
      finish: "{{ __berth_finish | default({}) }}"
      abort: "{{ __berth_abort | default({}) }}"
      resume: "{{ __berth_resume | default({}) }}"
      failure: "{{ __berth_failure | default({}) }}"
    __berth_summary: "{{ __berth_steps | berth.containers.move_summary(berth_move_container, berth_move_to, ansible_check_mode) }}"
  module_defaults:
    berth.containers.lxc_move:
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

    - name: Move
      block:
        - name: Check the container
          berth.containers.lxc_move:
            step: offer
          register: __berth_offer

        - name: Check the target, and make room there
          berth.containers.lxc_move:
            step: prepare
            parcel: "{{ __berth_offer.parcel }}"
          delegate_to: "{{ berth_move_to }}"
          register: __berth_prepare

        - name: Hand it over
          ansible.builtin.import_tasks: tasks/hand_over.yml
          when: not (ansible_check_mode or __berth_prepare.arrived)

        - name: Retire the source
          berth.containers.lxc_move:
            step: finish
          register: __berth_finish
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            __berth_failure: "{{ __berth_failure | default({'msg': ansible_failed_result.msg}) }}"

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
      when: __berth_failure is defined
