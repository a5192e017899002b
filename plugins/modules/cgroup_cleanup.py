#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cgroup_cleanup
short_description: Remove leaked cgroups without touching a live one
version_added: 0.1.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - Removes the cgroups of containers and pods that are proved gone, on cgroup v1, hybrid and v2.
  - Empty is not enough. A cgroup stays in every hierarchy while its owner runs, is frozen, starts or stops, or while
    that cannot be told; the result gives the reason.
  - No process is ever signalled. Check mode gives the same report and changes nothing.
extends_documentation_fragment:
  - berth.containers.attributes
options:
  kinds:
    description:
      - Whose cgroups to look at.
      - V(lxc) is for monitor and payload cgroups of containers in any lxcpath, started by any tool.
      - V(docker) is for cgroups of containers that the running Docker daemon calls exited or dead, or does not know.
      - V(kubernetes) is for cgroups of dead pods and their containers, the tree left by a switch of cgroup driver, and
        empty scopes of volume mounts. Kubelet and its runtime must be running.
    type: list
    elements: str
    default: [lxc]
    choices: [lxc, docker, kubernetes]
  pinned:
    description:
      - What to do with a dead container's monitor cgroup that still holds a foreign process, usually the program that
        started the container through liblxc.
      - V(report) names the process in RV(pinned) and leaves it.
      - V(move) moves it, with all its threads, to its own systemd unit, and removes the cgroup. Where the unit cannot
        be told, it goes just outside the cgroup. An LXC monitor, or a process that is starting a container, never
        moves.
    type: str
    default: report
    choices: [report, move]
  exclude:
    description:
      - Shell-style globs of owners whose cgroups must stay.
      - They are matched against the name of an LXC or Docker container or of a pod, a container's whole id, a pod's
        UID, and the cgroup's own name. A runtime that has forgotten a container has forgotten its name too.
      - V(web) also spares C(lxc.monitor.web-1), which may be LXC's second try at a name for that container.
      - A list, or text with commas or line breaks between the globs. One that no name can match is refused; write
        C(?) for a blank within a name.
    type: list
    elements: str
    default: []
  report_limit:
    description: The longest list returned. The counts in RV(summary) are always whole.
    type: int
    default: 100
notes:
  - It needs root, in check mode too.
  - A read-only cgroup mount is an error if it holds something to remove.
"""

EXAMPLES = r"""
- name: Remove what LXC has leaked
  berth.containers.cgroup_cleanup:

- name: Also free the cgroup that Nomad's LXC driver sits in, and spare the databases
  berth.containers.cgroup_cleanup:
    pinned: move
    exclude: ["db-*"]

- name: See what has leaked on a Kubernetes node
  berth.containers.cgroup_cleanup:
    kinds: [docker, kubernetes]
  check_mode: true
  register: leaks
"""

RETURN = r"""
removed:
  description: The cgroups that were removed, or in check mode would be.
  returned: success
  type: list
  elements: dict
  contains:
    kind:
      description: One of O(kinds).
      type: str
    name:
      description: The cgroup's name, which is the same in all hierarchies.
      type: str
      sample: lxc.monitor.web-2
    paths:
      description: Its directory in each hierarchy.
      type: list
      elements: str
    more_paths:
      description: How many directories are left out. Later entries of a long list give only their first.
      returned: when some are left out
      type: int
    processes:
      description: The processes that were moved out of it, as in RV(pinned).
      returned: after a move
      type: list
      elements: dict
pinned:
  description:
    - Dead containers' monitor cgroups that still hold a process, in the form of RV(removed).
    - C(processes) has up to ten, each with C(pid), C(name), the C(unit) that it belongs in (null if that cannot be
      told), and a C(reason) if it cannot be moved or a move would not free the cgroup.
  returned: success
  type: list
  elements: dict
  sample:
    - kind: lxc
      name: lxc.monitor.job-7
      paths: [/sys/fs/cgroup/lxc.monitor.job-7]
      processes: [{pid: 812, name: nomad-driver-lx, unit: nomad.service}]
kept:
  description:
    - The cgroups that stay, in the form of RV(removed), each with a C(reason).
    - C(doubt) is false where the owner plainly lives or is excluded. Those in doubt come first.
  returned: success
  type: list
  elements: dict
problems:
  description: What kept the cgroups of a whole kind from being judged, such as a silent daemon. Each is also a warning.
  returned: success
  type: list
  elements: str
summary:
  description: Counts by cgroup name, however many hierarchies hold it.
  returned: success
  type: dict
  contains:
    removed:
      description: Cgroups removed, with those that a process was moved out of.
      type: int
    pinned:
      description: Cgroups that are still pinned.
      type: int
    moved:
      description: Cgroups that a process was moved out of.
      type: int
    kept:
      description: Cgroups that stay.
      type: int
    dying:
      description: Cgroups that were already removed when the run began, but that the kernel still holds in memory.
      type: int
"""

from typing import Any

from ..module_utils._host.adapter import Module, run_module
from ..module_utils._leaks.kinds import KINDS, owners
from ..module_utils._leaks.run import clean

ARGUMENT_SPEC: dict[str, Any] = {
    "kinds": {"type": "list", "elements": "str", "default": ["lxc"], "choices": KINDS},
    "pinned": {"type": "str", "default": "report", "choices": ["report", "move"]},
    "exclude": {"type": "list", "elements": "str", "default": []},
    "report_limit": {"type": "int", "default": 100},
}


def main() -> None:
    module = Module(ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    run_module(
        module,
        lambda: clean(
            [owners(kind) for kind in dict.fromkeys(options["kinds"] or ())],
            move=options["pinned"] == "move",
            exclude=options["exclude"] or (),
            limit=options["report_limit"],
            check_mode=module.check_mode,
        ),
    )


if __name__ == "__main__":
    main()
