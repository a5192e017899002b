---
- name: Put the node back
  block:
    - name: Restore the earlier mode
      berth.containers.cgroup_mode:
        state: reverted
      register: __cgroup_driver_mode_switch
    - name: Bring the node back
      ansible.builtin.import_tasks: return.yml
    - name: Record that it is back
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ cgroup_driver_outcome | berth.containers.rollout_outcome('put_back', results=__cgroup_driver_results) }}"
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ __cgroup_driver_failed }}"
