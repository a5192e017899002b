---
requires_ansible: ">=2.15.0"
# The members of a group share the options named above it.
action_groups:
  # lxc_path
  lxc:
    - _lxc_move
    - audit_info
    - cgroup_limits
    - cgroup_limits_info
    - lxc_backup
    - lxc_container_ext
    - lxc_container_info
    - lxc_snapshot
    - node_readiness_info
  # root
  image:
    - cgroup_mode
    - node_readiness_info
    - runtime_cgroup_driver
    - runtime_cgroup_driver_info
  # kubeconfig, context
  kubectl:
    - cluster_node
    - cluster_node_info
    - kubeadm_cgroup_driver
