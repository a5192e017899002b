---
- name: Copy, stop and start
  block:
    - name: Copy its files while it runs
      berth.containers.lxc_move:
        step: send
        receiver: "{{ __berth_prepare.receiver }}"
      register: __berth_first_pass

    - name: Copy what has changed meanwhile
      berth.containers.lxc_move:
        step: send
        receiver: "{{ __berth_prepare.receiver }}"
        since: "{{ __berth_first_pass.mark }}"
      register: __berth_second_pass

    - name: Stop it, and copy the last difference
      berth.containers.lxc_move:
        step: stop
        receiver: "{{ __berth_prepare.receiver }}"
        since: "{{ __berth_second_pass.mark }}"
        move_id: "{{ __berth_prepare.move_id }}"
      register: __berth_stop

    - name: Start and verify it on the target
      berth.containers.lxc_move:
        step: start
        parcel: "{{ __berth_stop.parcel }}"
      delegate_to: "{{ berth_move_to }}"
      register: __berth_start
  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        __berth_failure: "{{ {'msg': ansible_failed_result.msg} }}"

    - name: Remove the copy from the target
      berth.containers.lxc_move:
        step: abort
        move_id: "{{ __berth_prepare.move_id }}"
      delegate_to: "{{ berth_move_to }}"
      register: __berth_abort
      ignore_errors: true

    # A target that was told to start it, and does not answer, may be running it.
    - name: Start it again on the source
      berth.containers.lxc_move:
        step: resume
      register: __berth_resume
      when: __berth_abort is succeeded or __berth_start is not defined

    - name: End the move
      ansible.builtin.fail:
        msg: "{{ __berth_failure.msg }}"
