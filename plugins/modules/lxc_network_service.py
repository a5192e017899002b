#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: lxc_network_service
short_description: Install and start the service that keeps containers' ports, names and firewall openings in force
version_added: 0.2.0
description:
  - Installs C(berth-network.service), or brings it up to date, and starts it.
  - The role C(berth.containers.lxc_host) does the same, and M(berth.containers.lxc_container_ext) runs this module when
    a port needs it. Only a task with C(async) cannot, so run it before such a task on a host without the role.
author:
  - The berth.containers maintainers (!UNKNOWN)
extends_documentation_fragment:
  - berth.containers.attributes
options: {}
"""

EXAMPLES = r"""
- name: Make the host ready for published ports
  berth.containers.lxc_network_service:
"""

RETURN = r"""
actions:
  description: What was done, or in check mode would be.
  returned: success
  type: list
  elements: str
  sample: [start berth-network.service]
"""

from typing import Any

from ..module_utils._host.adapter import Module, run_module
from ..module_utils._network.install import install_service

ARGUMENT_SPEC: dict[str, Any] = {}


def main() -> None:
    module = Module(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: install_service(check_mode=module.check_mode))


if __name__ == "__main__":
    main()
