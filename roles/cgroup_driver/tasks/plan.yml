---
# The summary shows a refusal, once and with the variable's name.
- name: Plan
  block:
    - name: Work out what must change
      berth.containers.runtime_cgroup_driver:
        allow_disruption: true
      check_mode: true
      register: __cgroup_driver_plan
      changed_when: ansible_check_mode and __cgroup_driver_plan is changed
      failed_when: false
      when: not __cgroup_driver_settings.mode_options

    - name: Work out what must change for the cgroup mode
      berth.containers.cgroup_mode:
        allow_disruption: true
      check_mode: true
      register: __cgroup_driver_mode_plan
      changed_when: ansible_check_mode and __cgroup_driver_mode_plan is changed
      failed_when: false
      when: __cgroup_driver_settings.mode_options is truthy

    - name: Check that nothing is restarted without permission
      berth.containers.runtime_cgroup_driver:
        allowed_pods: "{{ ['*'] if __cgroup_driver_turn.drains else [] }}"
      check_mode: true
      register: __cgroup_driver_permission
      changed_when: false
      failed_when: false
      when: __cgroup_driver_turn.needs_permission

    - name: Look the node up in its cluster
      berth.containers.cluster_node_info:
        name: "{{ __cgroup_driver_turn.node }}"
      delegate_to: "{{ cgroup_driver_kubectl_host }}"
      become: "{{ cgroup_driver_kubectl_become }}"
      register: __cgroup_driver_cluster
      failed_when: false
      when: __cgroup_driver_turn.asks_cluster

    - name: Record the plan
      ansible.builtin.set_fact:
        cgroup_driver_outcome: >-
          {{ cgroup_driver_outcome | berth.containers.rollout_outcome(
             'planned', results=__cgroup_driver_results, turn=__cgroup_driver_turn, check_mode=ansible_check_mode) }}
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ __cgroup_driver_failed }}"
