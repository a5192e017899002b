"""Decides whether the bridge is ours to set up, and does it without cutting a container off."""

from __future__ import annotations

import ipaddress
import os
import socket
import struct
from contextlib import suppress
from dataclasses import replace
from typing import Mapping

from .._host import systemd
from .._host.bridges import dnsmasq_arguments, fallback_bridge
from .._host.commands import output_of, run
from .._host.errors import BerthError, describe
from .._host.files import list_directory, read_text
from .._lxc.features.network.nics import field_of, read_nics, write_nics
from .._lxc.observe.containers import defined_in
from .._lxc.observe.host import Host
from .changes import Change, Changes, write_file
from .lxc_net import DNSMASQ_FILE, DNSMASQ_TEXT, STOCK, Request, has_block, plan_variables, with_block

_UNIT = "lxc-net.service"
_DEFAULT_CONFIG = "/etc/lxc/default.conf"
_CUTS_OFF = ("LXC_BRIDGE", "LXC_ADDR", "LXC_NETMASK")
_OF_RUNTIMES = ("docker", "br-", "cni", "podman", "lxdbr", "incusbr")


def plan_bridge(changes: Changes, request: Request, host: Host, path: str) -> str:
    """Returns the bridge that containers will use. `path` is lxc-net's settings file."""
    text = read_text(path) or ""
    current = _variables(path)
    up = os.path.exists("/run/lxc/network_up")
    in_use = has_block(text) and current["USE_LXC_BRIDGE"] == "true"
    name = request.bridge or current["LXC_BRIDGE"]
    foreign = name in host.links and not (name == current["LXC_BRIDGE"] and (up or in_use))

    if foreign:
        if replace(request, bridge=None) != Request():
            raise BerthError(f"{name} exists and is not lxc-net's, so its subnet, DHCP and domain cannot be set here")
        if name not in host.bridges:
            raise BerthError(f"bridge: {name} exists and is not a bridge; choose another name")
        if host.lxc_missing:  # the package would start lxc-net, which takes over a bridge of its name
            changes.write(path, text, with_block(text, {"USE_LXC_BRIDGE": "false"}))
    elif request == Request() and not in_use and (up or (not host.lxc_missing and _usable_bridge(host))):
        return name if up else _usable_bridge(host)
    else:
        _plan_lxc_net(changes, host, path, text, current, plan_variables(request, current), up=up)
    if request.bridge and not host.lxc_missing:
        _plan_default_link(changes, host, name)
    return name


def _plan_lxc_net(
    changes: Changes, host: Host, path: str, text: str, current: Mapping[str, str], wanted: dict[str, str], *, up: bool
) -> None:
    bridge = current["LXC_BRIDGE"]
    attached = list_directory(f"/sys/class/net/{bridge}/brif") if up else []
    moves = any(current[name] != wanted[name] for name in _CUTS_OFF)
    if attached and moves:
        raise BerthError(
            f"another name or subnet would cut off the {len(attached)} running containers on {bridge}; stop them first"
        )
    stranded = _containers_on(bridge, host, renamed=bridge != wanted["LXC_BRIDGE"]) if moves and up else []
    if stranded:
        changes.warnings.append(f"{', '.join(stranded)} still name the old bridge or subnet; give them a new network")
    if moves or not up:
        _refuse_overlap(ipaddress.IPv4Network(wanted["LXC_NETWORK"]), bridge)
    if wanted["LXC_DHCP_CONFILE"] == DNSMASQ_FILE and read_text(DNSMASQ_FILE) is None:
        changes.write(DNSMASQ_FILE, "", DNSMASQ_TEXT)
    settled = has_block(text) and all(current[name] == value for name, value in wanted.items())
    new_text = text if settled else with_block(text, wanted)
    in_force = up and not moves and _dhcp_in_force(wanted)
    if host.lxc_missing or in_force or attached:
        changes.write(path, text, new_text)
        if attached and not in_force:
            changes.warnings.append(
                f"the DHCP settings of {bridge} wait for a boot, or a run with no container on it; "
                "'systemctl restart lxc-net' applies them now and pauses the containers' traffic for a moment"
            )
    else:
        summary = f"{'restart' if up else 'start'} lxc-net for {wanted['LXC_BRIDGE']}"
        changes.planned.append(
            Change(summary, lambda: _switch(path, text, new_text, wanted, was_up=up), path, text, new_text)
        )
    if not host.lxc_missing and systemd.show([_UNIT], ["UnitFileState"])[0].get("UnitFileState") == "disabled":
        changes.do("start lxc-net at boot", lambda: systemd.systemctl("enable", _UNIT))


def _containers_on(bridge: str, host: Host, *, renamed: bool) -> list[str]:
    names = []
    for location in defined_in(host.default_path):
        nics = read_nics(host.read_config(location.file("config")) or host.parse("")).values()
        if any(field_of(nic, "link") == bridge and (renamed or "ipv4.address" in nic) for nic in nics):
            names.append(location.name)
    return names


def _switch(path: str, old: str, new: str, wanted: Mapping[str, str], *, was_up: bool) -> None:
    # It finds what to take down in its settings, so it must stop before they change.
    systemd.systemctl("stop", _UNIT)
    try:
        write_file(path, new)
        systemd.start(_UNIT)
        if not _dhcp_in_force(wanted):
            raise BerthError("it ran no dnsmasq")
    except (BerthError, OSError) as error:
        cause = describe(error) if isinstance(error, OSError) else _last_log() or error
        raise BerthError(
            f"lxc-net did not bring up {wanted['LXC_BRIDGE']}, and {_go_back(path, old, was_up=was_up)}: {cause}"
        ) from None


def _last_log() -> str:
    with suppress(BerthError):
        return run(["journalctl", f"--unit={_UNIT}", "--lines=12", "--output=cat", "--no-pager"]).stdout.strip()
    return ""


def _go_back(path: str, old: str, *, was_up: bool) -> str:
    try:
        with suppress(BerthError):
            systemd.systemctl("stop", _UNIT)
        if (read_text(path) or "") != old:  # on a full disk it was never replaced, and cannot be written
            write_file(path, old)
        if was_up:
            systemd.start(_UNIT)
    except (BerthError, OSError) as error:
        return f"is down, as going back to its old settings failed too ({describe(error)})"
    return "has its old settings again"


def _dhcp_in_force(wanted: Mapping[str, str]) -> bool:
    argv = dnsmasq_arguments()
    domain = argv[argv.index("-s") + 1] if "-s" in argv else ""
    expected = {wanted["LXC_DHCP_RANGE"], f"--conf-file={wanted['LXC_DHCP_CONFILE']}"}
    return expected <= set(argv) and domain == wanted["LXC_DOMAIN"]


def _variables(path: str) -> dict[str, str]:
    """As lxc-net gets them: by sourcing the file, and the one beside it that sources it."""
    shown = "".join(f' "${name}"' for name in STOCK)
    script = f'for file; do [ ! -f "$file" ] || . "$file" >/dev/null; done; printf "%s\\0"{shown}'
    text = output_of(["/bin/sh", "-c", script, "sh", os.path.join(os.path.dirname(path), "lxc"), path], env=STOCK)
    return dict(zip(STOCK, text.split("\0")))


def _usable_bridge(host: Host) -> str:
    own = [name for name in host.bridges if not name.startswith(_OF_RUNTIMES)]
    linked = [field_of(nic, "link") for nic in read_nics(host.default_config).values()]
    return next((name for name in linked if name in host.links), fallback_bridge(own) or "".join(own[:1]))


def _refuse_overlap(subnet: ipaddress.IPv4Network, bridge: str) -> None:
    for row in (line.split() for line in (read_text("/proc/net/route") or "").splitlines()[1:]):
        target, mask = (socket.inet_ntoa(struct.pack("=I", int(row[column], 16))) for column in (1, 7))
        route = ipaddress.IPv4Network(f"{target}/{mask}", strict=False)
        # A wider route through a gateway, such as 10.0.0.0/8, is only a way out.
        if row[0] != bridge and route.overlaps(subnet) and (not int(row[2], 16) or route.prefixlen >= subnet.prefixlen):
            raise BerthError(
                f"the subnet {subnet} overlaps the host's route to {route} on {row[0]}; choose another subnet"
            )


def _plan_default_link(changes: Changes, host: Host, bridge: str) -> None:
    config = host.parse(read_text(_DEFAULT_CONFIG) or "")
    nics = read_nics(config)
    kind = field_of(nics.get(0, {}), "type")
    if kind in ("", "empty", "veth"):
        nics[0] = {**(nics[0] if kind == "veth" else {"type": ("veth",), "flags": ("up",)}), "link": (bridge,)}
        changes.write(_DEFAULT_CONFIG, config.text, write_nics(config, nics).text)
