---
- name: Check the variables
  ansible.builtin.assert:
    that:
      - cgroup_driver_serial | string is match('[1-9][0-9]*%?$')
      - cgroup_driver_drain_timeout | string is match('[1-9][0-9.]*[smhd]?$')
      - cgroup_driver_ready_timeout | string is match('[1-9][0-9.]*[smhd]?$')
      - cgroup_driver_update_kubeadm_config | string | lower in ['auto', 'true', 'false']
    fail_msg: >-
      cgroup_driver_serial must be a number or a percentage, a time-out such as 90s or 10m, and
      cgroup_driver_update_kubeadm_config auto, true or false
    quiet: true

- name: Switch the cgroup driver
  module_defaults:
    berth.containers.runtime_cgroup_driver:
      driver: "{{ cgroup_driver_name }}"
      components: "{{ cgroup_driver_components | default(omit) }}"
      exclude_handlers: "{{ cgroup_driver_exclude_handlers }}"
      offline: "{{ cgroup_driver_offline }}"
      root: "{{ cgroup_driver_root }}"
      timeout: "{{ cgroup_driver_timeout | string }}"
  block:
    - name: Plan every host
      ansible.builtin.import_tasks: plan.yml

    # Every waiting host includes every batch, which is what keeps the batches in order.
    - name: Take the hosts in turn
      ansible.builtin.include_tasks: batch.yml
      loop: "{{ cgroup_driver_batches }}"
      loop_control:
        loop_var: cgroup_driver_batch
      when: cgroup_driver_outcome.status == 'not_reached' and cgroup_driver_broken | length == 0

- name: Keep kubeadm from undoing the switch
  ansible.builtin.include_tasks: kubeadm.yml
  when:
    - cgroup_driver_outcome.agrees
    - cgroup_driver_update_kubeadm_config | string | lower != 'false'
    - cgroup_driver_broken | length == 0
    - inventory_hostname == cgroup_driver_outcomes | selectattr('agrees') | map(attribute='host') | last

- name: Fail a host that is not as it should be
  ansible.builtin.fail:
    msg: "{{ cgroup_driver_outcome.msg or 'left untouched, because of ' ~ cgroup_driver_broken | join(', ') }}"
  when: cgroup_driver_outcome.status in ['failed', 'not_reached']
