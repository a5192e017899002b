---
__cgroup_driver_names: "{{ query('ansible.builtin.varnames', '^cgroup_driver_(?!outcome$)') }}"
__cgroup_driver_variables: "{{ dict(__cgroup_driver_names | zip(query('ansible.builtin.vars', default=none, *__cgroup_driver_names))) }}"

# These are worked out anew at each use, from what has been registered and recorded by then.
__cgroup_driver_steps: [plan, mode_plan, permission, cluster, drain, switch, mode_switch, verified, uncordon, limits]
__cgroup_driver_registers: "{{ __cgroup_driver_steps | map('regex_replace', '^', '__cgroup_driver_') | list }}"
__cgroup_driver_results: "{{ dict(__cgroup_driver_steps | zip(query('ansible.builtin.vars', default={}, *__cgroup_driver_registers))) }}"
__cgroup_driver_turn: "{{ __cgroup_driver_results | berth.containers.rollout_turn(__cgroup_driver_settings) }}"
__cgroup_driver_failed: "{{ cgroup_driver_outcome | berth.containers.rollout_outcome('failed',
  result=ansible_failed_result, task=ansible_failed_task.name, turn=__cgroup_driver_turn) }}"
__cgroup_driver_outcomes: "{{ ansible_play_hosts_all | map('extract', hostvars, 'cgroup_driver_outcome') | select('defined') | list }}"
__cgroup_driver_progress: "{{ __cgroup_driver_outcomes | berth.containers.rollout_progress(__cgroup_driver_settings) }}"
