---
# Every variable that the role declares has a default.
__cgroup_driver_names: "{{ lookup('ansible.builtin.file', role_path ~ '/defaults/main.yml') | from_yaml | list }}"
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
