---
- name: Check the variables
  berth.containers._check_variables:
    of: cgroup_driver

- name: Read the settings, and start the host's record
  ansible.builtin.set_fact:
    __cgroup_driver_settings: >-
      {{ __cgroup_driver_variables | berth.containers._rollout(
         'settings', ansible_play_hosts_all | length, playbook_dir, __cgroup_driver_mode | d({})) }}
    cgroup_driver_outcome: "{{ inventory_hostname | berth.containers._rollout('opened') }}"

- name: Run the rollout
  module_defaults:
    berth.containers.runtime_cgroup_driver: "{{ __cgroup_driver_settings.driver_options }}"
    berth.containers.cgroup_mode: "{{ __cgroup_driver_settings.mode_options }}"
    group/berth.containers.kubectl: "{{ __cgroup_driver_settings.kubectl_options }}"
  block:
    - name: Plan every host
      ansible.builtin.import_tasks: plan.yml

    # Every waiting host includes every batch, which is what keeps the batches in order.
    - name: Switch the hosts in batches
      ansible.builtin.include_tasks: batch.yml
      loop: "{{ __cgroup_driver_progress.batches }}"
      loop_control:
        loop_var: __cgroup_driver_batch
      when: cgroup_driver_outcome.status == 'not_reached'

    - name: Keep kubeadm from undoing the switch
      ansible.builtin.include_tasks: kubeadm.yml
      when: inventory_hostname == __cgroup_driver_progress.kubeadm_host

- name: Summarise
  ansible.builtin.debug:
    msg: "{{ ([cgroup_driver_outcome] | berth.containers._summary('switch', broken=__cgroup_driver_progress.broken)).lines }}"

- name: Fail a host that was not switched
  ansible.builtin.fail:
    msg: "{{ cgroup_driver_outcome.status }}; see the summary above"
  when: cgroup_driver_outcome.status in ['failed', 'not_reached']
