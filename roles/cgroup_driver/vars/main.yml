---
__cgroup_driver_variables:
  serial: "{{ cgroup_driver_serial }}"
  drain: "{{ cgroup_driver_drain }}"
  drain_timeout: "{{ cgroup_driver_drain_timeout }}"
  ready_timeout: "{{ cgroup_driver_ready_timeout }}"
  reboot: "{{ cgroup_driver_reboot }}"
  allow_disruption: "{{ cgroup_driver_allow_disruption }}"
  components: "{{ cgroup_driver_components | default([]) }}"
  offline: "{{ cgroup_driver_offline }}"
  root: "{{ cgroup_driver_root }}"
  node_name: "{{ cgroup_driver_node_name | default('') }}"
  kubectl_host: "{{ cgroup_driver_kubectl_host }}"
  update_kubeadm_config: "{{ cgroup_driver_update_kubeadm_config }}"

# These are worked out anew at each use, from what has been registered and recorded by then.
__cgroup_driver_results:
  plan: "{{ __cgroup_driver_plan }}"
  cluster: "{{ __cgroup_driver_cluster | default({}) }}"
  drain: "{{ __cgroup_driver_drain | default({}) }}"
  switch: "{{ __cgroup_driver_switch | default({}) }}"
__cgroup_driver_turn: "{{ __cgroup_driver_results | berth.containers.rollout_turn(__cgroup_driver_settings) }}"
__cgroup_driver_outcomes: "{{ ansible_play_hosts_all | map('extract', hostvars, 'cgroup_driver_outcome') | select('defined') | list }}"
__cgroup_driver_progress: "{{ __cgroup_driver_outcomes | berth.containers.rollout_progress(__cgroup_driver_settings) }}"
