#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: runtime_cgroup_driver_info
short_description: Tell which cgroup driver Docker, containerd, CRI-O and kubelet use
version_added: 0.1.0
description:
  - Reports the driver that each component's files give, the file or flag that decides it, the driver that is in force,
    and whether kubelet and its runtime agree.
  - Units, drop-ins, environment files and configuration files are read by each program's own rules. The live driver
    comes from the daemons and from the cgroups in which containers sit. A stopped daemon is never started.
  - A file that cannot be read is reported in RV(problems) and does not fail the task.
author: The berth.containers maintainers (!UNKNOWN)
extends_documentation_fragment:
  - berth.containers.attributes.info
options:
  root:
    description:
      - Read the machine image that is mounted here. Only files under it are read, symbolic links resolve inside it,
        and nothing is live.
    type: path
    default: /
seealso:
  - module: berth.containers.runtime_cgroup_driver
"""

EXAMPLES = r"""
- name: Read the cgroup drivers
  berth.containers.runtime_cgroup_driver_info:
  become: true
  register: drivers

- name: Stop if they disagree
  ansible.builtin.assert:
    that: drivers.consistent
    fail_msg: "{{ drivers.problems }}"
"""

RETURN = r"""
components:
  description: An entry for each of V(docker), V(containerd), V(crio) and V(kubelet) that is installed.
  returned: success
  type: dict
  contains:
    configured:
      description:
        - The driver that it would start with.
        - Null if its files hold no valid one, or if it is Docker's default in an image, which depends on the boot.
      type: str
    live:
      description: The driver in force. Null if it does not run, or if that cannot be told.
      type: str
    source:
      description: The file, flag or runtime that decides, or V(default).
      type: str
    running:
      description: Whether its daemon runs.
      type: bool
    not_applicable:
      description: Why it has no driver to switch, such as containerd with CRI disabled; otherwise null.
      type: str
    refused:
      description: Why its configuration cannot be read or must not be edited; otherwise null.
      type: str
    handlers:
      description: For containerd, C(configured) and C(live) of each handler that runs runc.
      type: dict
    runtime:
      description: For kubelet, the component that runs its pods.
      type: str
    in_cluster:
      description: For kubelet, whether it has a kubeconfig.
      type: bool
    node_name:
      description: For kubelet, its C(--hostname-override) or else the host name.
      type: str
  sample:
    docker: {configured: systemd, live: cgroupfs, source: /etc/docker/daemon.json, running: true, not_applicable: null}
consistent:
  description:
    - Whether kubelet and its runtime agree, all handlers agree, each daemon runs as its files say, and each container
      sits where its driver puts it.
    - Docker may differ from a kubelet that does not use it.
  returned: success
  type: bool
problems:
  description: What is wrong, and what is suspect, such as a table that containerd ignores.
  returned: success
  type: list
  elements: str
cgroup_mode:
  description: V(v1), V(hybrid) or V(v2); null with O(root).
  returned: success
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._driver.diagnosis import report
from ..module_utils._host.adapter import run_module
from ..module_utils._runtimes.observation import observe

ARGUMENT_SPEC = {"root": {"type": "path", "default": "/"}}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)

    def work() -> dict[str, Any]:
        node = observe(module.params["root"])
        return {"changed": False, "cgroup_mode": node.cgroup_mode, **report(node)}

    run_module(module, work)


if __name__ == "__main__":
    main()
