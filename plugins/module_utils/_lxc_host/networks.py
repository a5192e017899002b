"""Plans the additional bridges. Each has a unit that creates the bridge and runs its dnsmasq."""

from __future__ import annotations

import hashlib
import re
import shlex
from functools import partial
from itertools import combinations
from typing import Any, Mapping, Sequence

from .._host.errors import BerthError, unknown
from .._host.stored import header_format
from .._lxc.network_service.install import restart_step
from .._lxc.values import flag, interface_name, one_line
from .._network.filters import isolating_commands
from .._network.settings import RUN, Bridge
from .._network.steps import Call, Command
from .._network.unit import HEADER, UNIT
from .apply import take_down
from .bridge import containers_on
from .dns_port import refuse_taken_port
from .model import Facts, Plan
from .subnets import most_leases, parse_domain, parse_pool, parse_subnet, refuse_overlap

_FIELDS = ("subnet", "dhcp_range", "domain", "nat", "routed")
# Stopping the unit leaves the bridge in place, so a restart disconnects no container.
_UNIT = """\
{header}1. Change it through lxc_host_networks.
[Unit]
Description=Bridge {name} for LXC containers, with DHCP and DNS
Wants={service}
After={service}
Before=lxc.service

[Service]
Type=forking
PIDFile={pid_file}
ExecStartPre=mkdir -p {run} /var/lib/misc
ExecStartPre=sh -c 'test -d /sys/class/net/{name} || ip link add name {name} address {mac} type bridge'
ExecStartPre=-sh -c 'echo 1 > /proc/sys/net/ipv6/conf/{name}/disable_ipv6'
{forwarding}ExecStartPre=ip address replace {address} broadcast + dev {name}
ExecStartPre=ip link set dev {name} up
ExecStart={dnsmasq}
Restart=on-failure

[Install]
WantedBy=multi-user.target
"""
_FORWARDING = "ExecStartPre=sh -c 'echo 1 > /proc/sys/net/ipv4/ip_forward'\n"


def unit_of(name: str) -> str:
    return f"berth-bridge-{name}.service"


def unit_file(name: str) -> str:
    return f"/etc/systemd/system/{unit_of(name)}"


def merged_networks(asked: Mapping[str, Any], stored: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The requested networks merged over the stored networks. Null removes a network."""
    networks = dict(stored)
    for name, fields in asked.items():
        if fields is None:
            networks.pop(name, None)
        else:
            try:
                networks[name] = _merged(name, fields, stored.get(name, {}))
            except BerthError as error:
                raise BerthError(f"networks.{name}: {error}", option="networks") from None
    return networks


def plan_removals(plan: Plan, networks: Mapping[str, Mapping[str, Any]], facts: Facts) -> None:
    """Takes down the bridges that are removed or get a new subnet, before the stored settings change."""
    for name, had in facts.settings.networks.items():
        gone = name not in networks
        if not gone and networks[name]["subnet"] == had["subnet"]:
            continue
        if facts.bridges.get(name):
            change = "removing the bridge" if gone else "a new subnet"
            raise BerthError(
                f"networks.{name}: {change} would disconnect its {facts.bridges[name]} running containers; "
                "stop them first",
                option="networks",
            )
        named_by = ", ".join(containers_on(name, facts, static_only=not gone))
        if named_by and gone:
            raise BerthError(
                f"networks.{name} is not empty: remove {named_by}, or give them another network, first",
                option="networks",
            )
        if named_by:
            plan.warnings.append(f"{named_by} still use the old subnet of {name}; update their network")
        removal = partial(take_down, name, unit_of(name), unit_file(name), _leases(name))
        plan.steps.append(Call(f"take down the bridge {name}", removal))


def check_bridges(bridges: Sequence[Bridge], facts: Facts) -> None:
    for first, second in combinations(bridges, 2):
        if first.name == second.name:
            raise BerthError(
                f"networks.{first.name}: this is the name of lxc-net's bridge; choose another name", option="networks"
            )
        if first.address.network.overlaps(second.address.network):
            raise BerthError(
                f"the subnet {second.address.network} of {second.name} overlaps {first.address.network} of "
                f"{first.name}; choose another subnet"
            )
    # Skip the routes of our own bridges: they will be the subnets that were just compared.
    ours = {*facts.settings.networks, *(bridge.name for bridge in bridges)}
    for bridge in (bridge for bridge in bridges if not bridge.of_lxc_net):
        had = facts.settings.networks.get(bridge.name)
        if not had and bridge.name in facts.links:
            raise BerthError(
                f"networks.{bridge.name}: an interface with this name already exists; choose another name",
                option="networks",
            )
        if not had or had["subnet"] != str(bridge.address):
            refuse_overlap(bridge.address.network, facts, ours=ours)


def plan_units(plan: Plan, bridge: Bridge, network: Mapping[str, Any], facts: Facts) -> None:
    path, dnsmasq = unit_file(bridge.name), _dnsmasq(bridge, network.get("dhcp_range"))
    header_format(facts.text(path), HEADER, path=path, newest=1)
    had = facts.settings.networks.get(bridge.name)
    taken_down = had and had["subnet"] != network["subnet"]  # by plan_removals
    before = "" if taken_down else facts.text(path)
    after = _UNIT.format(
        header=HEADER,
        name=bridge.name,
        service=UNIT,
        run=RUN,
        pid_file=bridge.pid_file,
        # Without a fixed MAC address, a bridge changes its address as containers come and go.
        mac=f"02:{hashlib.sha256(bridge.name.encode()).digest()[:5].hex(':')}",
        forwarding=_FORWARDING if bridge.nat else _isolation(bridge),
        address=bridge.address,
        dnsmasq=" ".join(dnsmasq),
    )
    plan.write(path, before, after)
    in_force = facts.dnsmasqs.get(bridge.name, ())[1:] == dnsmasq[1:] and bridge.name in facts.bridges
    if not facts.dnsmasqs.get(bridge.name):
        refuse_taken_port(bridge.name, facts)
    if not before or not in_force or unit_of(bridge.name) in facts.disabled_units:
        plan.steps.append(restart_step(unit_of(bridge.name)))
    elif before != after:  # the service has isolated the running bridge, so DHCP and DNS need no restart
        plan.steps.append(Command(f"reload the file of {unit_of(bridge.name)}", ("systemctl", "daemon-reload")))


def _isolation(bridge: Bridge) -> str:
    """The unit's own lines isolate the bridge before it is up, also if the service or its settings are broken."""
    return "".join(f"ExecStartPre={shlex.join(argv)}\n" for argv in isolating_commands(bridge))


def _merged(name: str, fields: object, had: Mapping[str, Any]) -> dict[str, Any]:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", interface_name(str(name), option="the name")):
        raise BerthError("the name must begin with a letter, and contain only letters, digits, '_' and '-'")
    if name in ("all", "default"):
        raise BerthError("the kernel reserves this name for settings of all interfaces; choose another name")
    if not isinstance(fields, dict):
        raise BerthError("must be a mapping such as {subnet: 10.0.4.0/24}, or null to remove it")
    if unknown_keys := [key for key in fields if key not in _FIELDS]:
        raise unknown("key", unknown_keys[0], _FIELDS)
    given = {key: one_line(value, option=key) for key, value in fields.items() if value is not None}
    if "subnet" not in {**had, **given}:
        raise BerthError("a new network needs a subnet, such as 10.0.4.0/24")
    own = parse_subnet(given.get("subnet") or had.get("subnet", ""), had=had.get("subnet", ""))
    network = {**had, "subnet": str(own), "nat": flag(given.get("nat", had.get("nat", True)), option="nat")}
    if "routed" in given:
        network["routed"] = flag(given["routed"], option="routed")
    if network.get("routed") and not network["nat"]:
        raise BerthError("an isolated bridge cannot be routed; set routed: false, or nat: true")
    if "dhcp_range" in given:
        network["dhcp_range"] = parse_pool(given["dhcp_range"], own)
    elif had and parse_subnet(had["subnet"]).network != own.network:
        network.pop("dhcp_range", None)
    if "domain" in given:
        network["domain"] = parse_domain(given["domain"])
    return network


def _leases(name: str) -> str:
    return f"/var/lib/misc/dnsmasq.{name}.leases"


def _dnsmasq(bridge: Bridge, pool: str | None) -> tuple[str, ...]:
    words = [
        "dnsmasq", "--conf-file=/dev/null", f"--pid-file={bridge.pid_file}", "--strict-order", "--bind-interfaces",
        "--except-interface=lo", f"--interface={bridge.name}", "--no-hosts", f"--addn-hosts={bridge.hosts_file}",
        f"--dhcp-range={parse_pool(pool, bridge.address)}", f"--dhcp-lease-max={most_leases(bridge.address)}",
        f"--dhcp-leasefile={_leases(bridge.name)}", "--dhcp-authoritative", "--dhcp-no-override", "--no-ping",
    ]  # fmt: skip
    if bridge.domain:
        words += [f"--domain={bridge.domain}", f"--local=/{bridge.domain}/"]
    if not bridge.nat:
        # Forward no DNS query, and offer no default route, which would replace a container's real default route.
        words += ["--no-resolv", "--dhcp-option=option:router"]
    return tuple(words)
