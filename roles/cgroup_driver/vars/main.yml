---
__cgroup_driver_names:
  - cgroup_driver_name
  - cgroup_driver_components
  - cgroup_driver_exclude_handlers
  - cgroup_driver_require
  - cgroup_driver_enable_cri
  - cgroup_driver_allow_disruption
  - cgroup_driver_offline
  - cgroup_driver_root
  - cgroup_driver_timeout
  - cgroup_driver_reboot
  - cgroup_driver_serial
  - cgroup_driver_drain
  - cgroup_driver_drain_timeout
  - cgroup_driver_ready_timeout
  - cgroup_driver_before_tasks
  - cgroup_driver_after_tasks
  - cgroup_driver_node_name
  - cgroup_driver_kubectl_host
  - cgroup_driver_kubeconfig
  - cgroup_driver_kube_context
  - cgroup_driver_update_kubeadm_config
__cgroup_driver_variables: "{{ dict(__cgroup_driver_names | zip(query('ansible.builtin.vars', *__cgroup_driver_names))) }}"
# So that the modules' messages name the role's variables, not the module options.
__cgroup_driver_environment:
  BERTH_VARIABLE_PREFIX: cgroup_driver_
  BERTH_VARIABLE_driver: cgroup_driver_name

# Ansible evaluates the following variables at each use, from the results registered so far.
__cgroup_driver_results:
  plan: "{{ __cgroup_driver_plan | default({}) }}"
  mode_plan: "{{ __cgroup_driver_mode_plan | default({}) }}"
  cluster: "{{ __cgroup_driver_cluster | default({}) }}"
  drain: "{{ __cgroup_driver_drain | default({}) }}"
  switch: "{{ __cgroup_driver_switch | default({}) }}"
  mode_switch: "{{ __cgroup_driver_mode_switch | default({}) }}"
  verified: "{{ __cgroup_driver_verified | default({}) }}"
  uncordon: "{{ __cgroup_driver_uncordon | default({}) }}"
  limits: "{{ __cgroup_driver_limits | default({}) }}"
__cgroup_driver_turn: "{{ __cgroup_driver_results | berth.containers._rollout('turn', __cgroup_driver_settings) }}"
__cgroup_driver_failed: "{{ cgroup_driver_outcome | berth.containers._rollout('failed',
  result=ansible_failed_result, task=ansible_failed_task.name, turn=__cgroup_driver_turn) }}"
__cgroup_driver_outcomes: "{{ ansible_play_hosts_all | map('extract', hostvars, 'cgroup_driver_outcome') | select('defined') | list }}"
__cgroup_driver_progress: "{{ __cgroup_driver_outcomes | berth.containers._rollout('progress', __cgroup_driver_settings) }}"
