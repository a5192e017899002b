---
argument_specs:
  main:
    short_description: Install LXC, with a bridge, NAT and DHCP
    version_added: 0.1.0
    description:
      - Installs LXC, and sets up a bridge, subordinate ids, and the kernel limits that many containers need.
      - With no network variable, an existing bridge configuration is left unchanged. No running container is stopped or cut off.
    author:
      - The berth.containers maintainers
    options:
      lxc_host_bridge:
        description: The bridge for new containers, V(lxcbr0) on a new host. Another tool's bridge is used as it is.
        type: str
      lxc_host_subnet:
        description: The bridge's IPv4 network, V(10.0.3.0/24) on a new host. The bridge takes its first address.
        type: str
      lxc_host_dhcp_range:
        description: The first and last address for DHCP, with a comma between. The upper three quarters if not given.
        type: str
      lxc_host_domain:
        description: The DNS domain in which containers find each other by name.
        type: str
      lxc_host_networks:
        description:
          - Additional bridges. For each name, its C(subnet), and any of C(dhcp_range), C(domain), C(nat) and C(routed).
          - Null removes a bridge that no container uses.
        type: dict
        default: {}
        version_added: 0.2.0
      lxc_host_firewall:
        description: V(auto), on a new host, opens the host's firewall for the bridges. V(none) only warns.
        type: str
        choices: [auto, none]
        version_added: 0.2.0
      lxc_host_resolve_names:
        description: Lets the host resolve C(NAME.DOMAIN). Off on a new host.
        type: bool
        version_added: 0.2.0
      lxc_host_routed:
        description:
          - True lets a machine with a route to the bridge reach the containers' own addresses.
          - False, the default, lets other machines reach only published ports.
        type: bool
        version_added: 1.0.0
      lxc_host_lxcfs:
        description:
          - Installs and starts lxcfs, which shows a container its own limits. lxcfs is never restarted.
          - True by default, except on a host that is itself a container.
        type: bool
        version_added: 1.0.0
      lxc_host_install:
        description: False installs no package.
        type: bool
        default: true
        version_added: 0.2.0
      lxc_host_unprivileged_users:
        description: Existing users who may run containers of their own.
        type: list
        elements: str
        default: []
