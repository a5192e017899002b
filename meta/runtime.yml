---
requires_ansible: ">=2.15.0"
action_groups:
  kubectl:
    - cluster_node
    - cluster_node_info
    - kubeadm_cgroup_driver
