---
- name: Check the variables, and open the host's record
  ansible.builtin.set_fact:
    __cgroup_driver_settings: "{{ __cgroup_driver_variables | berth.containers.rollout_settings(ansible_play_hosts_all | length) }}"
    cgroup_driver_outcome: "{{ {'host': inventory_hostname} | berth.containers.rollout_outcome('opened') }}"

- name: Roll through the hosts
  module_defaults:
    berth.containers.runtime_cgroup_driver:
      driver: "{{ cgroup_driver_name }}"
      components: "{{ cgroup_driver_components | default(omit) }}"
      exclude_handlers: "{{ cgroup_driver_exclude_handlers }}"
      offline: "{{ cgroup_driver_offline }}"
      root: "{{ cgroup_driver_root }}"
      timeout: "{{ cgroup_driver_timeout | string }}"
    group/berth.containers.kubectl:
      kubeconfig: "{{ cgroup_driver_kubeconfig | default(omit, true) }}"
      context: "{{ cgroup_driver_kube_context | default(omit, true) }}"
  block:
    - name: Plan every host
      ansible.builtin.import_tasks: plan.yml

    # Every waiting host includes every batch, which is what keeps the batches in order.
    - name: Take the hosts in turn
      ansible.builtin.include_tasks: batch.yml
      loop: "{{ __cgroup_driver_progress.batches }}"
      loop_control:
        loop_var: __cgroup_driver_batch
      when: cgroup_driver_outcome.status == 'not_reached'

    - name: Keep kubeadm from undoing the switch
      ansible.builtin.include_tasks: kubeadm.yml
      when: inventory_hostname == __cgroup_driver_progress.kubeadm_host

- name: Fail a host that is not as it should be
  ansible.builtin.fail:
    msg: "{{ cgroup_driver_outcome.msg or 'left untouched, because of ' ~ __cgroup_driver_progress.broken | join(', ') }}"
  when: cgroup_driver_outcome.status in ['failed', 'not_reached']
