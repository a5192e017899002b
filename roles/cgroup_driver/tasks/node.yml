---
- name: Mark the host as under way
  ansible.builtin.set_fact:
    cgroup_driver_outcome: "{{ cgroup_driver_outcome | berth.containers.rollout_outcome('started') }}"

- name: Switch one host
  block:
    - name: Run cgroup_driver_before_tasks
      ansible.builtin.include_tasks: "{{ __cgroup_driver_settings.before_tasks }}"
      when: __cgroup_driver_settings.before_tasks is truthy

    - name: Drain the node
      berth.containers.cluster_node:
        name: "{{ __cgroup_driver_turn.node }}"
        state: drained
        timeout: "{{ __cgroup_driver_settings.drain_seconds }}s"
        force: "{{ cgroup_driver_drain_force }}"
        delete_emptydir_data: "{{ cgroup_driver_drain_delete_emptydir_data }}"
      delegate_to: "{{ cgroup_driver_kubectl_host }}"
      become: "{{ cgroup_driver_kubectl_become }}"
      register: __cgroup_driver_drain
      when: __cgroup_driver_turn.drains

    - name: Switch the driver
      berth.containers.runtime_cgroup_driver:
        allow_disruption: "{{ cgroup_driver_allow_disruption }}"
        allowed_pods: "{{ __cgroup_driver_turn.allowed_pods }}"
      register: __cgroup_driver_switch

    - name: Reboot
      ansible.builtin.reboot:
        reboot_timeout: "{{ __cgroup_driver_settings.ready_seconds }}"
      when: __cgroup_driver_turn.reboots

    - name: Wait for the node
      berth.containers.cluster_node:
        name: "{{ __cgroup_driver_turn.node }}"
        state: ready
        timeout: "{{ __cgroup_driver_settings.ready_seconds }}s"
        replaced_containers: "{{ __cgroup_driver_turn.replaced_containers }}"
      delegate_to: "{{ cgroup_driver_kubectl_host }}"
      become: "{{ cgroup_driver_kubectl_become }}"
      when: __cgroup_driver_turn.waits

    - name: Clear the old driver's cgroups
      berth.containers.cgroup_cleanup:
        kinds: [kubernetes]
      when: __cgroup_driver_turn.clears_cgroups

    - name: Run cgroup_driver_after_tasks
      ansible.builtin.include_tasks: "{{ __cgroup_driver_settings.after_tasks }}"
      when: __cgroup_driver_settings.after_tasks is truthy

    - name: Uncordon the node
      berth.containers.cluster_node:
        name: "{{ __cgroup_driver_turn.node }}"
        state: uncordoned
      delegate_to: "{{ cgroup_driver_kubectl_host }}"
      become: "{{ cgroup_driver_kubectl_become }}"
      register: __cgroup_driver_uncordon
      when: __cgroup_driver_turn.uncordons

    # What it finds may be older than the switch, so it stops nothing.
    - name: Check that the limits hold
      berth.containers.cgroup_limits_info:
        kinds: [unit, docker, kubernetes]
      register: __cgroup_driver_limits
      failed_when: false
      when: __cgroup_driver_settings.live

    - name: Record the switch
      ansible.builtin.set_fact:
        cgroup_driver_outcome: >-
          {{ cgroup_driver_outcome | berth.containers.rollout_outcome(
             'switched', result=__cgroup_driver_switch, limits=__cgroup_driver_limits, turn=__cgroup_driver_turn) }}
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ __cgroup_driver_failed }}"
