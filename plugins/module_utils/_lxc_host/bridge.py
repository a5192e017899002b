"""Decides whether the bridge is ours to set up, and plans that without cutting a container off."""

from __future__ import annotations

import ipaddress
from dataclasses import replace
from typing import Mapping

from .._host.bridges import fallback_bridge
from .._host.errors import BerthError
from .._lxc.features.network.nics import field_of, read_nics, write_nics
from .lxc_net import DNSMASQ_FILE, DNSMASQ_TEXT, UNIT, dhcp_in_force, has_block, plan_variables, with_block
from .model import BridgeRequest, Command, Facts, Plan, Request, SwitchLxcNet, Write

DEFAULT_CONFIG = "/etc/lxc/default.conf"
_CUTS_OFF = ("LXC_BRIDGE", "LXC_ADDR", "LXC_NETMASK")
_OF_RUNTIMES = ("docker", "br-", "cni", "podman", "lxdbr", "incusbr")


def plan_bridge(plan: Plan, request: Request, facts: Facts) -> None:
    """Chooses the bridge that containers will use, and sets lxc-net up if it is to serve it."""
    asked, path = request.bridge, request.settings_file
    text, current, up = facts.text(path), facts.lxc_net.variables, facts.lxc_net.up
    in_use = has_block(text, path) and current["USE_LXC_BRIDGE"] == "true"
    name = plan.bridge = asked.bridge or current["LXC_BRIDGE"]
    foreign = name in facts.links and not (name == current["LXC_BRIDGE"] and (up or in_use))

    if foreign:
        if replace(asked, bridge=None) != BridgeRequest():
            raise BerthError(f"{name} exists and is not lxc-net's, so its subnet, DHCP and domain cannot be set here")
        if name not in facts.bridges:
            raise BerthError(f"bridge: {name} exists and is not a bridge; choose another name")
        if not facts.lxc_installed:  # the package would start lxc-net, which takes over a bridge of its name
            plan.write(path, text, with_block(text, {"USE_LXC_BRIDGE": "false"}))
    elif asked == BridgeRequest() and not in_use and (up or (facts.lxc_installed and _usable_bridge(facts))):
        plan.bridge = name if up else _usable_bridge(facts)
    else:
        _plan_lxc_net(plan, facts, path, plan_variables(asked, current))
    if asked.bridge and facts.lxc_installed:
        _plan_default_link(plan, facts, name)


def refuse_overlap(subnet: ipaddress.IPv4Network, bridge: str, facts: Facts) -> None:
    for route in facts.routes:
        # A wider route through a gateway, such as 10.0.0.0/8, is only a way out.
        way_out = route.has_gateway and route.network.prefixlen < subnet.prefixlen
        if route.link != bridge and route.network.overlaps(subnet) and not way_out:
            raise BerthError(
                f"the subnet {subnet} overlaps the host's route to {route.network} on {route.link}; "
                "choose another subnet"
            )


def _plan_lxc_net(plan: Plan, facts: Facts, path: str, wanted: Mapping[str, str]) -> None:
    text, current, up = facts.text(path), facts.lxc_net.variables, facts.lxc_net.up
    bridge = current["LXC_BRIDGE"]
    attached = facts.bridges.get(bridge, 0) if up else 0
    moves = any(current[name] != wanted[name] for name in _CUTS_OFF)
    if attached and moves:
        raise BerthError(
            f"another name or subnet would cut off the {attached} running containers on {bridge}; stop them first"
        )
    stranded = _containers_on(bridge, facts, renamed=bridge != wanted["LXC_BRIDGE"]) if moves and up else []
    if stranded:
        plan.warnings.append(f"{', '.join(stranded)} still name the old bridge or subnet; give them a new network")
    if moves or not up:
        refuse_overlap(ipaddress.IPv4Network(wanted["LXC_NETWORK"]), bridge, facts)
    if wanted["LXC_DHCP_CONFILE"] == DNSMASQ_FILE and DNSMASQ_FILE not in facts.files:
        plan.write(DNSMASQ_FILE, "", DNSMASQ_TEXT)
    settled = has_block(text, path) and all(current[name] == value for name, value in wanted.items())
    new_text = text if settled else with_block(text, wanted)
    in_force = up and not moves and dhcp_in_force(wanted, facts.lxc_net.dnsmasq)
    if not facts.lxc_installed or in_force or attached:
        plan.write(path, text, new_text)
        if attached and not in_force:
            plan.warnings.append(
                f"the DHCP settings of {bridge} wait for a boot, or a run with no container on it; "
                "'systemctl restart lxc-net' applies them now and pauses the containers' traffic for a moment"
            )
    else:
        summary = f"{'restart' if up else 'start'} lxc-net for {wanted['LXC_BRIDGE']}"
        plan.steps.append(SwitchLxcNet(summary, Write(path, text, new_text), wanted, up))
    if UNIT in facts.disabled_units:
        plan.steps.append(Command("start lxc-net at boot", ("systemctl", "enable", UNIT)))


def _containers_on(bridge: str, facts: Facts, *, renamed: bool) -> list[str]:
    """The containers whose config names the bridge, or if it keeps its name an address on it."""
    names = []
    for name, config in facts.container_configs.items():
        nics = read_nics(config).values()
        if any(field_of(nic, "link") == bridge and (renamed or "ipv4.address" in nic) for nic in nics):
            names.append(name)
    return names


def _usable_bridge(facts: Facts) -> str:
    own = [name for name in facts.bridges if not name.startswith(_OF_RUNTIMES)]
    linked = [field_of(nic, "link") for nic in read_nics(facts.default_config).values()]
    return next((name for name in linked if name in facts.links), fallback_bridge(own) or "".join(own[:1]))


def _plan_default_link(plan: Plan, facts: Facts, bridge: str) -> None:
    config = facts.default_config
    nics = read_nics(config)
    kind = field_of(nics.get(0, {}), "type")
    if kind in ("", "empty", "veth"):
        nics[0] = {**(nics[0] if kind == "veth" else {"type": ("veth",), "flags": ("up",)}), "link": (bridge,)}
        plan.write(DEFAULT_CONFIG, config.text, write_nics(config, nics).text)
