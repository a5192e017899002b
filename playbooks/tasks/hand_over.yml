---
- name: Copy, stop and start
  block:
    - name: Copy the files while the container runs
      berth.containers._lxc_move:
        step: send
        parcel: "{{ __berth_offer.parcel }}"
        receiver: "{{ __berth_prepare.receiver }}"
        shifts: "{{ __berth_prepare.shifts }}"
      register: __berth_first_pass

    - name: Copy the files that changed meanwhile
      berth.containers._lxc_move:
        step: send
        parcel: "{{ __berth_offer.parcel }}"
        receiver: "{{ __berth_prepare.receiver }}"
        since: "{{ __berth_first_pass.mark }}"
      register: __berth_second_pass

    - name: Stop the container, and copy the last changes
      berth.containers._lxc_move:
        step: stop
        parcel: "{{ __berth_offer.parcel }}"
        receiver: "{{ __berth_prepare.receiver }}"
        since: "{{ __berth_second_pass.mark }}"
        move_id: "{{ __berth_prepare.move_id }}"
      register: __berth_stop

    - name: Start and verify the container on the target
      berth.containers._lxc_move:
        step: start
        parcel: "{{ __berth_stop.parcel }}"
        hand_over: "{{ __berth_stop.hand_over }}"
      delegate_to: "{{ berth_move_to }}"
      register: __berth_start

  rescue:
    - name: Remove the copy from the target
      berth.containers._lxc_move:
        step: abort
        move_id: "{{ __berth_prepare.move_id }}"
      delegate_to: "{{ berth_move_to }}"
      register: __berth_abort
      ignore_errors: true

    # If the target was asked to start the container and does not answer, the container may be running there.
    - name: Start the container again on the source
      berth.containers._lxc_move:
        step: resume
        parcel: "{{ __berth_offer.parcel }}"
        move_id: "{{ __berth_prepare.move_id }}"
      register: __berth_resume
      when: __berth_start == {} or __berth_abort is succeeded

    - name: Fail the host
      ansible.builtin.fail:
        msg: see the error above
