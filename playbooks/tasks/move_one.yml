---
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
      ansible.builtin.import_tasks: hand_over.yml
      when: __berth_prepare.move_id is defined

    - name: Retire the container on the source
      berth.containers._lxc_move:
        step: finish
      register: __berth_finish
      when: ansible_check_mode or __berth_prepare.arrived or __berth_start is changed

  always:
    - name: Keep the results for the summary
      ansible.builtin.set_fact:
        __berth_moves: "{{ __berth_moves + [__berth_steps] }}"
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
