---
argument_specs:
  main:
    short_description: Run a list of LXC containers
    version_added: 0.1.0
    description:
      - Passes a list of containers to M(berth.containers.lxc_container_ext), which documents their options.
    author:
      - The berth.containers maintainers
    options:
      # These variables are raw because the module checks them, and its errors never quote a secret.
      lxc_container_list:
        description: A list of containers, each with a C(name), any per-container option, C(groups), C(vars) and C(backup).
        type: raw
        default: []
      lxc_container_profiles:
        description: A mapping of profile names to container options.
        type: raw
        default: {}
      lxc_container_network_profiles:
        description: A mapping of network profile names to interfaces.
        type: raw
        default: {}
      lxc_container_defaults:
        description: Task-level options, which apply to every container. C(on_change) is V(defer) unless set here.
        type: raw
        default: {}
      lxc_container_add_to_inventory:
        description: Adds each running container to the group C(lxc_containers) as C(NAME.HOST), for later plays.
        type: bool
        default: false
      lxc_container_only:
        description: Names or globs. If any is given, only these entries are managed. Each name must match on some host.
        type: raw
        default: []
        version_added: 0.2.0
      lxc_container_restart_pending:
        description: Restarts, one at a time, the containers that have a change waiting for a restart, whatever their C(on_change).
        type: bool
        default: false
        version_added: 0.2.0
