---
cgroup_driver_kubectl: >-
  {{ ['kubectl', '--request-timeout=60s']
     + (['--kubeconfig', cgroup_driver_kubeconfig] if cgroup_driver_kubeconfig | default('', true) else [])
     + (['--context', cgroup_driver_kube_context] if cgroup_driver_kube_context | default('', true) else []) }}
cgroup_driver_units: { "": 1, s: 1, m: 60, h: 3600, d: 86400 }
cgroup_driver_drain_seconds: >-
  {{ (cgroup_driver_drain_timeout | string).rstrip('smhd') | float
     * cgroup_driver_units[(cgroup_driver_drain_timeout | string).lstrip('0123456789.')] }}
cgroup_driver_ready_seconds: >-
  {{ (cgroup_driver_ready_timeout | string).rstrip('smhd') | float
     * cgroup_driver_units[(cgroup_driver_ready_timeout | string).lstrip('0123456789.')] }}
cgroup_driver_polls: "{{ (cgroup_driver_ready_seconds | float / 3) | round(0, 'ceil') | int }}"

# What the plan says of this host.
cgroup_driver_live: "{{ not cgroup_driver_offline | bool and cgroup_driver_root.strip('/') == '' }}"
cgroup_driver_due: >-
  {{ (cgroup_driver_plan.files + cgroup_driver_plan.restarted + cgroup_driver_plan.disrupted) | length > 0
     or cgroup_driver_plan.recovered is string }}
cgroup_driver_reboots: "{{ cgroup_driver_live and cgroup_driver_reboot | bool }}"
cgroup_driver_in_cluster: "{{ cgroup_driver_live and cgroup_driver_plan.components.kubelet.in_cluster | default(false) }}"
cgroup_driver_node: "{{ cgroup_driver_node_name | default(cgroup_driver_plan.components.kubelet.node_name | default(''), true) }}"
cgroup_driver_pods_restart: "{{ cgroup_driver_due and ('kubelet' in cgroup_driver_plan.restarted or cgroup_driver_reboots) }}"
cgroup_driver_drains: "{{ cgroup_driver_in_cluster and cgroup_driver_pods_restart and cgroup_driver_drain | bool }}"

cgroup_driver_unenforced: "{{ cgroup_driver_limits.findings | default([]) | rejectattr('verdict', 'eq', 'enforced') | list }}"

# The cluster's nodes, as rows of name, status and roles.
cgroup_driver_rows: "{{ cgroup_driver_nodes.stdout_lines | default([]) | map('split') | list }}"
cgroup_driver_registered: "{{ cgroup_driver_node in cgroup_driver_rows | map('first') }}"
cgroup_driver_control_rows: "{{ cgroup_driver_rows | selectattr('2', 'search', '(^|,)(control-plane|master)(,|$)') | list }}"
cgroup_driver_control_down: >-
  {{ cgroup_driver_control_rows | rejectattr('1', 'match', 'Ready') | map('first') | reject('eq', cgroup_driver_node) | list }}
cgroup_driver_control_plane: "{{ cgroup_driver_node in cgroup_driver_control_rows | map('first') }}"

# All hosts of the play.
cgroup_driver_outcomes: >-
  {{ ansible_play_hosts_all | map('extract', hostvars) | selectattr('cgroup_driver_outcome', 'defined')
     | map(attribute='cgroup_driver_outcome') | list }}
cgroup_driver_broken: "{{ cgroup_driver_outcomes | selectattr('status', 'in', ['failed', 'unreachable']) | map(attribute='host') | list }}"
cgroup_driver_waiting: "{{ cgroup_driver_outcomes | selectattr('status', 'eq', 'not_reached') | list }}"
cgroup_driver_batch_size: >-
  {{ [1, (cgroup_driver_serial[:-1] | int * ansible_play_hosts_all | length) // 100] | max
     if (cgroup_driver_serial | string).endswith('%') else cgroup_driver_serial }}
cgroup_driver_batches: >-
  {{ cgroup_driver_waiting | selectattr('control_plane') | map(attribute='host') | batch(1) | list
     + cgroup_driver_waiting | rejectattr('control_plane') | map(attribute='host') | batch(cgroup_driver_batch_size | int) | list }}
cgroup_driver_failure: >-
  {{ ansible_failed_task.name }}: {{ ansible_failed_result.stderr | default(ansible_failed_result.msg | default('it timed out'), true) }}
