"""Finds what keeps a host's containers from the network, or from starting at boot. Sends no traffic."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, Iterator, Mapping, Sequence

from .._formats.lxc_config import LxcConfig
from .._host import systemd
from .._host.bridges import host_bridges
from .._host.errors import BerthError, describe
from .._host.files import list_directory, read_text
from .._host.findings import Finding
from .._host.paths import exists
from .._host.wording import some
from .._lxc.features.network.nics import field_of, read_nics
from .._lxc.location import Location
from .._lxc.observe.port_problems import port_findings
from .._network.findings import blocked, without_dhcp, without_nat
from .._network.ports import parse_port
from .._network.rulesets import read_rulesets
from .._network.settings import Bridge, read_network
from .._network.unit import UNIT, UNIT_FILE, in_service
from . import lxc_net

_IFF_UP = 1


def with_host_findings(result: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the host's findings to the result of lxc_container_info."""
    return {**result, "host_findings": _host_findings(result["containers"])}


def _host_findings(containers: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    """Empty for a host without containers, and for a non-root user, who cannot read the firewall rules."""
    if not containers or os.geteuid():
        return []
    try:
        found = [*_network(containers), *_ports(containers), *_boot(containers), *_lxcfs(containers)]
    except (BerthError, OSError) as error:
        found = [Finding("network_unreadable", "", describe(error), "fix this error, then run the task again")]
    return [finding.describe("subject") for finding in found]


def _links_in_use(containers: Sequence[Mapping[str, Any]]) -> set[str]:
    links = {name for name in host_bridges() if list_directory(f"/sys/class/net/{name}/brif")}
    for each in containers:
        with suppress(OSError):  # the container has a finding of its own
            config = LxcConfig.parse(read_text(f"{each['lxc_path']}/{each['name']}/config") or "")
            links.update(field_of(nic, "link") for nic in read_nics(config).values())
    return links


def _switched_off(unit: str) -> str:
    """`disabled` or `masked`; empty for a unit in any other state, and without systemd."""
    state = systemd.show([unit], ["UnitFileState"])[0].get("UnitFileState", "") if systemd.is_running() else ""
    return state if state in ("disabled", "masked") else ""


def _is_foreign(bridge: Bridge) -> bool:
    """lxc-net's settings still name the bridge on a host where another program has replaced lxc-net."""
    if not bridge.of_lxc_net or exists(lxc_net.UP_FILE):
        return False
    # When lxc-net stops, a bridge that has containers stays, but down.
    is_up = int(read_text(f"/sys/class/net/{bridge.name}/flags") or "0", 16) & _IFF_UP
    return bool(is_up and _switched_off(lxc_net.UNIT))


def _network(containers: Sequence[Mapping[str, Any]]) -> Iterator[Finding]:
    in_use = _links_in_use(containers).intersection(host_bridges())
    bridges = [bridge for bridge in read_network()[1] if bridge.name in in_use and not _is_foreign(bridge)]
    rulesets = read_rulesets()
    yield from blocked(bridges, rulesets)
    if rulesets.tool:
        yield from without_nat(bridges, rulesets)
    yield from without_dhcp(bridges)
    for bridge in bridges:
        if bridge.nat and read_text(f"/proc/sys/net/ipv4/conf/{bridge.name}/forwarding") == "0\n":
            reason = f"IP forwarding is off for {bridge.name}, so its containers cannot get out"
            fix = "sysctl net.ipv4.ip_forward=1, and remove the setting that disables it from /etc/sysctl.d"
            yield Finding("forwarding_off", bridge.name, reason, fix)
    if exists(UNIT_FILE) and not in_service():
        reason = "the service is stopped or disabled, so firewall rules, published ports and DNS are not maintained"
        yield Finding("network_service_off", UNIT, reason, f"systemctl enable --now {UNIT}")


def _ports(containers: Sequence[Mapping[str, Any]]) -> list[Finding]:
    with_ports = (each for each in containers if each.get("ports"))
    ports = {Location(each["name"], each["lxc_path"]): [*map(parse_port, each["ports"])] for each in with_ports}
    return [finding for _location, finding in port_findings(ports)] if ports else []


def _lxcfs(containers: Sequence[Mapping[str, Any]]) -> Iterator[Finding]:
    limited = [each["name"] for each in containers if each.get("limits")]
    if limited and " fuse.lxcfs " not in (read_text("/proc/self/mounts") or ""):
        reason = f"lxcfs is not running, so {some(limited)} show the host's memory and CPUs, not their limits"
        fix = "run the lxc_host role with lxc_host_lxcfs: true, then restart the containers"
        yield Finding("no_lxcfs", "lxcfs.service", reason, fix)


def _boot(containers: Sequence[Mapping[str, Any]]) -> Iterator[Finding]:
    policies = [each["restart_policy"]["name"] for each in containers if each.get("autostart")]
    # Any other policy has a unit of its own.
    if "never" in policies and (state := _switched_off("lxc.service")):
        reason = f"the unit is {state}, so containers with autostart stay stopped after a boot"
        yield Finding("autostart_off", "lxc.service", reason, "systemctl unmask lxc; systemctl enable lxc")
