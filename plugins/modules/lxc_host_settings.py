#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: lxc_host_settings
short_description: Set up an LXC host's bridge, subordinate ids and kernel limits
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
  unprivileged_users:
    description: Users who get subordinate ids, devices on the bridge and a lasting systemd session.
    type: list
    elements: str
    default: []
  settings_file:
    description: Where this distribution keeps the settings of C(lxc-net).
    type: path
    default: /etc/default/lxc-net
"""

EXAMPLES = r"""
- name: Move the bridge to another subnet
  berth.containers.lxc_host_settings:
    subnet: 10.20.0.0/22
    domain: lxc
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
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.adapter import run_module
from ..module_utils._lxc_host.run import set_up_host

ARGUMENT_SPEC = {
    "bridge": {"type": "str"},
    "subnet": {"type": "str"},
    "dhcp_range": {"type": "str"},
    "domain": {"type": "str"},
    "unprivileged_users": {"type": "list", "elements": "str", "default": []},
    "settings_file": {"type": "path", "default": "/etc/default/lxc-net"},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: set_up_host(module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
