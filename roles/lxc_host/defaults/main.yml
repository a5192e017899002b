---
# The other variables have no default: unset, they leave the host as it is.
lxc_host_networks: {}
lxc_host_install: true
lxc_host_unprivileged_users: []
