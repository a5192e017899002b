---
- name: Plan
  block:
    - name: Plan the switch of the driver
      berth.containers.runtime_cgroup_driver:
        allow_disruption: true
      environment: "{{ __cgroup_driver_environment }}"
      check_mode: true
      register: __cgroup_driver_plan
      changed_when: ansible_check_mode and __cgroup_driver_plan is changed
      when: not __cgroup_driver_settings.mode_options

    - name: Plan the switch of the cgroup mode
      berth.containers.cgroup_mode:
        allow_disruption: true
      environment: "{{ __cgroup_driver_environment }}"
      check_mode: true
      register: __cgroup_driver_mode_plan
      changed_when: ansible_check_mode and __cgroup_driver_mode_plan is changed
      when: __cgroup_driver_settings.mode_options is truthy

    - name: Check that nothing is restarted without permission
      berth.containers.runtime_cgroup_driver:
        allowed_pods: "{{ ['*'] if __cgroup_driver_turn.drains else [] }}"
      environment: "{{ __cgroup_driver_environment }}"
      check_mode: true
      changed_when: false
      when: __cgroup_driver_turn.needs_permission

    # A node that is not drained can be switched without access to its cluster.
    - name: Look up the node in its cluster
      berth.containers.cluster_node_info:
        name: "{{ __cgroup_driver_turn.node }}"
      delegate_to: "{{ cgroup_driver_kubectl_host }}"
      become: "{{ cgroup_driver_kubectl_become }}"
      register: __cgroup_driver_cluster
      ignore_errors: true
      when: __cgroup_driver_turn.asks_cluster

    - name: Refuse an unsafe switch
      ansible.builtin.fail:
        msg: "{{ __cgroup_driver_turn.refusal }}"
      when: __cgroup_driver_turn.refusal is truthy

    - name: Record the plan
      ansible.builtin.set_fact:
        cgroup_driver_outcome: >-
          {{ cgroup_driver_outcome | berth.containers._rollout(
             'planned', results=__cgroup_driver_results, turn=__cgroup_driver_turn, check_mode=ansible_check_mode) }}
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        cgroup_driver_outcome: >-
          {{ cgroup_driver_outcome | berth.containers._rollout(
             'refused', result=ansible_failed_result, task=ansible_failed_task.name, lookup=__cgroup_driver_results.cluster) }}
