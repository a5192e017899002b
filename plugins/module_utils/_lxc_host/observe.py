"""Reads the host into Facts."""

from __future__ import annotations

import ipaddress
import json
import os
import pwd
import re
import socket
import struct
from contextlib import suppress
from typing import Iterator, Sequence

from .._formats.lxc_config import LxcConfig
from .._host import paths, systemd
from .._host.bridges import dnsmasq_arguments, host_bridges, host_links
from .._host.commands import output_of, run, which
from .._host.files import list_directory, read_text
from .._lxc.configs import parse_config
from .._lxc.network_service.install import current, read_installed
from .._lxc.observe.host import Host
from .._network import settings
from .._network.conntrack import Flow, read_flows
from .._network.firewall import read_firewalls
from . import bridge, kernel, lxc_net, lxcfs, networks, users
from .dns_port import read_dns_servers
from .model import Address, Facts, KernelLimit, LxcNet, Request, Route, User
from .plan import BOOT_UNIT

_EDITED = (
    bridge.DEFAULT_CONFIG, lxc_net.DNSMASQ_FILE, lxc_net.NAMES_FILE, settings.FILE, kernel.FILE,
    users.SUBUID, users.SUBGID, users.USERNET,
)  # fmt: skip
_LEARNED_FROM_A_ROUTER = 0x40000


def observe(request: Request) -> Facts:
    host = Host()
    installed = not host.lxc_missing
    stored = settings.parse_settings(read_text(settings.FILE))
    edited = (request.settings_file, *_EDITED, *map(networks.unit_file, stored.networks))
    texts = {path: read_text(path) for path in edited}
    up = paths.exists(lxc_net.UP_FILE)
    may_move = installed and bool(request.bridge.bridge or request.bridge.subnet or request.networks)
    units = [lxc_net.UNIT, BOOT_UNIT, lxcfs.UNIT, *map(networks.unit_of, stored.networks)]
    shown = dict(zip(units, systemd.show(units, ["UnitFileState", "ActiveState"])))
    states = {unit: shown[unit].get("UnitFileState") for unit in units}
    stopped = [unit for unit in units if states[unit] and shown[unit].get("ActiveState") in ("inactive", "failed")]
    additional = settings.bridges_of(stored, settings.STOCK)
    variables = settings.lxc_net_variables(request.settings_file)
    undecided = [each.name for each in additional if each.nat and each.routed is None]
    flows = _flows([*undecided, *([variables["LXC_BRIDGE"]] if stored.routed is None else [])])
    return Facts(
        lxc_installed=installed,
        lxc_net=LxcNet(variables, up, tuple(dnsmasq_arguments())),
        files={path: text for path, text in texts.items() if text is not None},
        disabled_units=frozenset(unit for unit in units if installed and states[unit] == "disabled"),
        masked_units=frozenset(unit for unit in units if installed and states[unit] == "masked"),
        stopped_units=frozenset(stopped),
        in_container=paths.exists("/run/systemd/container"),
        links=tuple(host_links()),
        addresses=_addresses() if flows else {},
        bridges={name: len(list_directory(f"/sys/class/net/{name}/brif")) for name in host_bridges()},
        routes=tuple(_routes()),
        peers=dict(_peers()),
        flows=flows,
        dns_servers=read_dns_servers(),
        default_config=parse_config(texts[bridge.DEFAULT_CONFIG] or ""),
        forwards=read_text("/proc/sys/net/ipv4/ip_forward") != "0\n",
        has_ipv6=read_text("/proc/sys/net/ipv6/conf/default/disable_ipv6") == "0\n",
        advertised_links=tuple(_advertised_links()),
        settings=stored,
        dnsmasqs={each.name: tuple(dnsmasq_arguments(each.pid_file)) for each in additional},
        firewalls=read_firewalls() if installed and not os.geteuid() else None,
        service=read_installed(),
        wanted_service=current(),
        container_configs=_container_configs(host) if may_move else {},
        users=tuple(_users(request.users)),
        kernel_limits=dict(_kernel_limits()),
    )


def _flows(bridges: Sequence[str]) -> tuple[Flow, ...] | None:
    """The host's connections, if containers run on one of these bridges. Only root can read them."""
    if os.geteuid() or not any(list_directory(f"/sys/class/net/{name}/brif") for name in bridges):
        return ()
    try:
        return tuple(read_flows(socket.AF_UNSPEC))
    except OSError:
        return None


def _addresses() -> dict[str, tuple[Address, ...]]:
    return {
        link["ifname"]: tuple(ipaddress.ip_interface((each["local"], each["prefixlen"])) for each in link["addr_info"])
        for link in json.loads(output_of(["ip", "-json", "address", "show"]))
    }


def _advertised_links() -> Iterator[str]:
    for row in map(str.split, (read_text("/proc/net/ipv6_route") or "").splitlines()):
        learned_default = row[1] == "00" and int(row[8], 16) & _LEARNED_FROM_A_ROUTER
        if learned_default and read_text(f"/proc/sys/net/ipv6/conf/{row[9]}/accept_ra") == "1\n":
            yield row[9]


def _routes() -> Iterator[Route]:
    for row in _route_table():
        target, mask = _unpacked(row[1]), _unpacked(row[7])
        yield Route(row[0], ipaddress.IPv4Network(f"{target}/{mask}", strict=False), bool(int(row[2], 16)))


def _peers() -> Iterator[tuple[ipaddress.IPv4Address, str]]:
    """Addresses that the host needs but no route names. This SSH session's client may be behind the default route."""
    established = r"^ *\d+: \w+:\w{4} (?:0{16}FFFF0000)?(\w{8}):\w{4} 01 "
    for table in ("tcp", "tcp6"):
        for packed in re.findall(established, read_text(f"/proc/net/{table}") or "", re.MULTILINE):
            yield _unpacked(packed), "with which it has a connection"
    yield from ((_unpacked(row[2]), "its gateway") for row in _route_table() if int(row[2], 16))


def _route_table() -> list[list[str]]:
    return [line.split() for line in (read_text("/proc/net/route") or "").splitlines()[1:]]


def _unpacked(digits: str) -> ipaddress.IPv4Address:
    return ipaddress.IPv4Address(struct.pack("=I", int(digits, 16)))


def _container_configs(host: Host) -> dict[str, LxcConfig]:
    texts = {name: read_text(f"{host.default_path}/{name}/config") for name in list_directory(host.default_path)}
    return {name: parse_config(text) for name, text in texts.items() if text and not name.startswith(".")}


def _users(names: tuple[str, ...]) -> Iterator[User]:
    for name in names:
        with suppress(KeyError):
            entry = pwd.getpwnam(name)
            lingers = paths.exists(f"/var/lib/systemd/linger/{name}")
            yield User(name, entry.pw_uid, lingers, dict(_private_directories(entry)))


def _private_directories(user: pwd.struct_passwd) -> Iterator[tuple[str, str]]:
    home = paths.decode(os.fsencode(user.pw_dir))
    for directory in (home, f"{home}/.local", f"{home}/.local/share"):
        found = paths.status(directory, follow_links=False) if paths.is_directory(directory) else None
        if found and found.st_uid == user.pw_uid and not found.st_mode & 0o001:
            yield directory, run(["getfacl", "--numeric", "--", directory]).stdout if which("getfacl") else ""


def _kernel_limits() -> Iterator[tuple[str, KernelLimit]]:
    for key in kernel.FLOORS:
        text = read_text(kernel.path_of(key))
        if text is not None:
            yield key, KernelLimit(int(text), os.access(kernel.path_of(key), os.W_OK))
