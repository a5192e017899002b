"""What keeps a host's containers from a network, or from starting at boot. Reads, and sends nothing."""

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
from .._lxc.features.network.nics import field_of, read_nics
from .._network.findings import blocked, without_nat
from .._network.rulesets import read_rulesets
from .._network.settings import dnsmasq_of, read_network
from .._network.unit import UNIT, UNIT_FILE, in_service


def with_host_findings(result: Mapping[str, Any]) -> dict[str, Any]:
    """Adds them to what lxc_container_info says of the containers."""
    return {**result, "host_findings": _host_findings(result["containers"])}


def _host_findings(containers: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    """Nothing for a host without containers, or for an ordinary user, who cannot read the rules."""
    if not containers or os.geteuid():
        return []
    try:
        found = [*_network(containers), *_boot(containers)]
    except (BerthError, OSError) as error:
        found = [Finding("network_unreadable", "", describe(error), "cure that, and look again")]
    return [finding.describe("subject") for finding in found]


def _links_in_use(containers: Sequence[Mapping[str, Any]]) -> set[str]:
    links = {name for name in host_bridges() if list_directory(f"/sys/class/net/{name}/brif")}
    for each in containers:
        with suppress(OSError):  # the container has a finding of its own
            config = LxcConfig.parse(read_text(f"{each['lxc_path']}/{each['name']}/config") or "")
            links.update(field_of(nic, "link") for nic in read_nics(config).values())
    return links


def _network(containers: Sequence[Mapping[str, Any]]) -> Iterator[Finding]:
    in_use = _links_in_use(containers).intersection(host_bridges())
    bridges = [bridge for bridge in read_network()[1] if bridge.name in in_use]
    rulesets = read_rulesets()
    yield from blocked(bridges, rulesets)
    if rulesets.tool:
        yield from without_nat(bridges, rulesets)
    for bridge in bridges:
        if not dnsmasq_of(bridge):
            unit = "lxc-net" if bridge.of_lxc_net else f"berth-bridge-{bridge.name}"
            reason = f"no dnsmasq runs for {bridge.name}, so its containers get no address and find no name"
            yield Finding("no_dhcp", bridge.name, reason, f"systemctl restart {unit}")
        if bridge.nat and read_text(f"/proc/sys/net/ipv4/conf/{bridge.name}/forwarding") == "0\n":
            reason = f"the kernel forwards nothing from {bridge.name}, so its containers cannot get out"
            cure = "sysctl net.ipv4.ip_forward=1, and take out what turns it off in /etc/sysctl.d"
            yield Finding("forwarding_off", bridge.name, reason, cure)
    if exists(UNIT_FILE) and not in_service():
        reason = "it is stopped or disabled, so firewall openings, ports and names are not kept up"
        yield Finding("network_service_off", UNIT, reason, f"systemctl enable --now {UNIT}")


def _boot(containers: Sequence[Mapping[str, Any]]) -> Iterator[Finding]:
    policies = [each["restart_policy"]["name"] for each in containers if each.get("autostart")]
    if systemd.is_running() and "never" in policies:  # any other policy has a unit of its own
        state = systemd.show(["lxc.service"], ["UnitFileState"])[0].get("UnitFileState")
        if state in ("disabled", "masked"):
            reason = f"it is {state}, so containers with autostart stay stopped after a boot"
            yield Finding("autostart_off", "lxc.service", reason, "systemctl unmask lxc; systemctl enable lxc")
