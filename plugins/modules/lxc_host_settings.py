#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: lxc_host_settings
short_description: Set up an LXC host's bridges, firewall, subordinate ids and kernel limits
version_added: 0.1.0
description:
  - The part of the role C(berth.containers.lxc_host) that is not packages. Most people want the role.
  - With no network option, a bridge set-up that exists is left alone. Otherwise C(lxc-net) is set up to give a bridge
    with NAT and DHCP.
  - It never stops a container or takes one off its bridge.
  - Before LXC is installed it only writes files, so that the package starts C(lxc-net) with them.
author:
  - The berth.containers maintainers (!UNKNOWN)
extends_documentation_fragment:
  - berth.containers.attributes
options:
  bridge:
    description: The bridge for new containers. One that exists and is not C(lxc-net)'s is used as it is.
    type: str
  subnet:
    description: The bridge's IPv4 network. The bridge takes its first address, or the one given, as in V(10.0.3.9/24).
    type: str
  dhcp_range:
    description: The first and last address for DHCP, with a comma between. The upper three quarters if not given.
    type: str
  domain:
    description: The DNS domain in which containers find each other by name.
    type: str
  networks:
    description:
      - Further bridges. For each name, its C(subnet), and any of C(dhcp_range), C(domain) (that of O(domain) if not
        given) and C(nat). With C(nat) false, its containers reach only each other and the host.
      - A network or a key that is not named stays as it is. Null removes a network that no container uses.
    type: dict
    version_added: 0.2.0
  firewall:
    description:
      - V(auto), on a new host, opens Docker's rules, ufw, firewalld or a plain rule set for the bridges' DHCP, DNS and
        forwarding, and keeps them open. V(none) leaves them alone, and warns of what will not work.
      - The host keeps the choice.
    type: str
    choices: [auto, none]
    version_added: 0.2.0
  resolve_names:
    description: Keeps C(NAME.DOMAIN) of each running container in the host's C(/etc/hosts). The host keeps the choice.
    type: bool
    version_added: 0.2.0
  unprivileged_users:
    description: Users who get subordinate ids, devices on the bridge and a lasting systemd session.
    type: list
    elements: str
    default: []
  settings_file:
    description:
      - Where this distribution keeps the settings of C(lxc-net).
      - V(auto) is the place that the Debian or the Red Hat family has, and refuses any other distribution.
    type: path
    default: /etc/default/lxc-net
"""

EXAMPLES = r"""
- name: Move the bridge to another subnet
  berth.containers.lxc_host_settings:
    subnet: 10.20.0.0/22
    domain: lxc

- name: Add a bridge from which nothing gets out
  berth.containers.lxc_host_settings:
    networks:
      backend: {subnet: 10.0.4.0/24, nat: false}
"""

RETURN = r"""
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
bridge:
  description: The bridge that containers use.
  returned: success
  type: str
lxc_installed:
  description: Whether the host has LXC's tools.
  returned: success
  type: bool
apparmor:
  description: Whether the kernel runs AppArmor, so that containers need its tools to start.
  returned: success
  type: bool
busybox:
  description: Whether the host has the program that the busybox template copies.
  returned: success
  type: bool
missing_packages:
  description: The packages that the role would install. None outside the Debian and Red Hat families.
  returned: success
  type: list
  elements: str
  version_added: 0.2.0
"""

from ..module_utils._host.adapter import Module, run_module
from ..module_utils._lxc_host.run import set_up_host

ARGUMENT_SPEC = {
    "bridge": {"type": "str"},
    "subnet": {"type": "str"},
    "dhcp_range": {"type": "str"},
    "domain": {"type": "str"},
    "networks": {"type": "dict"},
    "firewall": {"type": "str", "choices": ["auto", "none"]},
    "resolve_names": {"type": "bool"},
    "unprivileged_users": {"type": "list", "elements": "str", "default": []},
    "settings_file": {"type": "path", "default": "/etc/default/lxc-net"},
}


def main() -> None:
    module = Module(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: set_up_host(module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
