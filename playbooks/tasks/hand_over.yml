---
- name: Copy, stop and start
  when: __berth_going | bool
  block:
    - name: Copy its files while it runs
      berth.containers._lxc_move:
        step: send
        receiver: "{{ __berth_prepare.receiver }}"
      register: __berth_first_pass
      failed_when: false

    - name: Copy what has changed meanwhile
      berth.containers._lxc_move:
        step: send
        receiver: "{{ __berth_prepare.receiver }}"
        since: "{{ __berth_first_pass.mark }}"
      register: __berth_second_pass
      failed_when: false

    - name: Stop it, and copy the last difference
      berth.containers._lxc_move:
        step: stop
        receiver: "{{ __berth_prepare.receiver }}"
        since: "{{ __berth_second_pass.mark }}"
        move_id: "{{ __berth_prepare.move_id }}"
      register: __berth_stop
      failed_when: false

    - name: Start and verify it on the target
      berth.containers._lxc_move:
        step: start
        parcel: "{{ __berth_stop.parcel }}"
      delegate_to: "{{ berth_move_to }}"
      register: __berth_start
      failed_when: false

- name: Take the move back
  when: not (__berth_going | bool)
  block:
    - name: Remove the copy from the target
      berth.containers._lxc_move:
        step: abort
        move_id: "{{ __berth_prepare.move_id }}"
      delegate_to: "{{ berth_move_to }}"
      register: __berth_abort
      failed_when: false

    # A target that was told to start it, and does not answer, may be running it.
    - name: Start it again on the source
      berth.containers._lxc_move:
        step: resume
      register: __berth_resume
      failed_when: false
      when: __berth_start is skipped or (__berth_abort is succeeded and __berth_abort.msg is not defined)
