---
- name: Roll the node back
  block:
    - name: Restore the earlier mode
      berth.containers.cgroup_mode:
        state: reverted
      environment: "{{ __cgroup_driver_environment }}"
      register: __cgroup_driver_mode_switch
    - name: Return the node to service
      ansible.builtin.import_tasks: return.yml
    - name: Record the rollback
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ cgroup_driver_outcome | berth.containers._rollout('put_back', results=__cgroup_driver_results) }}"
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ __cgroup_driver_failed }}"
