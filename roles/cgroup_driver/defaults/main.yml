---
cgroup_driver_name: systemd
cgroup_driver_exclude_handlers: []
cgroup_driver_allow_disruption: false
cgroup_driver_offline: false
cgroup_driver_root: /
cgroup_driver_timeout: 3m
cgroup_driver_reboot: false
cgroup_driver_serial: 1
cgroup_driver_drain: true
cgroup_driver_drain_timeout: 10m
cgroup_driver_drain_force: false
cgroup_driver_drain_delete_emptydir_data: false
cgroup_driver_ready_timeout: 10m
cgroup_driver_kubectl_host: localhost
cgroup_driver_kubectl_become: false
cgroup_driver_update_kubeadm_config: auto
