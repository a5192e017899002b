---
# The network variables have no default: unset, they leave an existing bridge alone.
lxc_host_unprivileged_users: []
