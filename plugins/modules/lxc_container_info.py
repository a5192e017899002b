#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: lxc_container_info
short_description: Describe LXC containers and their problems
version_added: 0.1.0
description:
  - Lists the containers in a folder, also those that C(lxc-ls) leaves out because it cannot load their config.
author:
  - The berth.containers maintainers (!UNKNOWN)
extends_documentation_fragment:
  - berth.containers.attributes.info
seealso:
  - module: berth.containers.lxc_container_ext
options:
  name:
    description: Only this container. The list is empty if it does not exist.
    type: str
  lxc_path:
    description: The folder that holds the containers. If not given, what C(lxc-config lxc.lxcpath) says for this user.
    type: path
  backup_max_age:
    description: Reports a container whose last backup is older than this, or that has none. In seconds, or as V(36h).
    type: raw
"""

EXAMPLES = r"""
- name: Look at every container
  berth.containers.lxc_container_info:
  register: lxc

- name: Show those with problems
  ansible.builtin.debug:
    msg: "{{ lxc.containers | selectattr('problems') | items2dict('name', 'problems') }}"
"""

RETURN = r"""
lxc_installed:
  description: Whether the host has LXC's tools.
  returned: success
  type: bool
containers:
  description: One entry for each container, by name.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: Its name.
      type: str
    lxc_path:
      description: The folder that holds it.
      type: str
    state:
      description: V(running), V(stopped) or V(frozen); V(absent) without a config; V(unknown) if it could not be read.
      type: str
    init_pid:
      description: The process id of its init on the host, or V(-1).
      type: int
    interfaces:
      description: Its network interfaces.
      type: list
      elements: str
    ips:
      description: Its addresses, IPv4 first.
      type: list
      elements: str
    restart_required:
      description: Whether a change waits for a restart.
      type: bool
    bootstrapped:
      description: Whether a bootstrap has succeeded.
      type: bool
    ports:
      description: Its published ports.
      type: list
      elements: str
      sample: ["443:443", "127.0.0.1:5353:53/udp"]
      version_added: 0.2.0
    protected:
      description: Whether its removal is refused.
      type: bool
    autostart:
      description: Whether it is marked to start at boot, in a group and a folder where that takes effect.
      type: bool
    start_order:
      description: Its place among the containers that start, lowest first.
      type: int
    start_delay:
      description: The seconds between its start and the next.
      type: int
    devices:
      description: The nodes below C(/dev) that its config binds in, by their path on the host.
      type: dict
      sample: {/dev/net/tun: {path: /dev/net/tun, optional: false}}
    nesting:
      description: Whether its config allows containers inside, as Debian's C(default.conf) does.
      type: bool
    limits:
      description: The limits that its config sets in the keys that this host honours. Sizes are in bytes.
      type: dict
      sample: {memory: 268435456, cpus: 0.5}
    restart_policy:
      description: Its C(name), the C(count) of restarts since it was last started on purpose, and C(gave_up).
      type: dict
    snapshots:
      description: The C(name) and C(created) of each that M(berth.containers.lxc_snapshot) has taken, oldest first.
      type: list
      elements: dict
    last_backup:
      description:
        - C(created), C(path) and C(verified) of the last good backup by M(berth.containers.lxc_backup), and the
          C(error) of a later attempt. Each is empty if there is none.
      type: dict
    problems:
      description: What is wrong with it, and the cure.
      type: list
      elements: str
    findings:
      description: The same problems in the same order, for programs.
      type: list
      elements: dict
      contains:
        code:
          description: The kind of problem. A code keeps its meaning; a later release may add others.
          type: str
          choices: [address_lost, autostart_down, backup_failed, backup_too_old, bad_config, bad_link,
                    bootstrap_unfinished, gave_up, half_made, held, legacy_config, no_config, no_rootfs, outside_unit,
                    restart_due, runs_elsewhere, unreadable]
        reason:
          description: What is wrong.
          type: str
        cure:
          description: What to do.
          type: str
host_findings:
  description:
    - What on the host keeps these containers from an address, from the outside, or from starting at boot.
    - It is found by reading, and only by root.
  returned: success
  type: list
  elements: dict
  version_added: 0.2.0
  contains:
    code:
      description: The kind of problem. A code keeps its meaning; a later release may add others.
      type: str
      choices: [autostart_off, dhcp_blocked, forwarding_blocked, forwarding_off, network_service_off,
                network_unreadable, no_dhcp, no_nat]
    subject:
      description: The bridge or the unit.
      type: str
    reason:
      description: What is wrong.
      type: str
    cure:
      description: What to do.
      type: str
"""

from ..module_utils._host.adapter import Module, run_module
from ..module_utils._lxc.info import describe_containers
from ..module_utils._lxc_host.info import with_host_findings

ARGUMENT_SPEC = {"name": {"type": "str"}, "lxc_path": {"type": "path"}, "backup_max_age": {"type": "raw"}}


def main() -> None:
    module = Module(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: with_host_findings(describe_containers(**module.params)))


if __name__ == "__main__":
    main()
