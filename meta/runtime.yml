---
requires_ansible: ">=2.15.0"
# These modules can run for a long time, so they share the action that shows progress.
plugin_routing:
  modules:
    _lxc_restore:
      action_plugin: berth.containers.lxc_container_ext
    _lxc_update:
      action_plugin: berth.containers.lxc_container_ext
    cgroup_mode:
      action_plugin: berth.containers.lxc_container_ext
    cluster_node:
      action_plugin: berth.containers.lxc_container_ext
    lxc_backup:
      action_plugin: berth.containers.lxc_container_ext
    lxc_snapshot:
      action_plugin: berth.containers.lxc_container_ext
    runtime_cgroup_driver:
      action_plugin: berth.containers.lxc_container_ext
# The members of a group share the options named in the comment above the group.
action_groups:
  # lxc_path
  lxc:
    - _lxc_move
    - _lxc_restore
    - _lxc_status
    - _lxc_update
    - _metrics
    - _select_containers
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
