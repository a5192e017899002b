---
lxc_container_list: []
lxc_container_profiles: {}
lxc_container_network_profiles: {}
lxc_container_defaults: {}
lxc_container_add_to_inventory: false
lxc_container_only: []
lxc_container_restart_pending: false
