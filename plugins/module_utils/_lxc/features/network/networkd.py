"""The files that make systemd-networkd keep a static address, with the guest's routes, DNS and other settings."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase
from typing import List, Mapping, Tuple

from .statics import Resolver, StaticNic

DIRECTORY = "/etc/systemd/network"
OURS = (f"{DIRECTORY}/0[05]-berth-*.network", f"{DIRECTORY}/*.network.d/berth.conf")
NETPLAN = "/etc/netplan/*.yaml"
FILES = (f"{DIRECTORY}/*.network", f"{DIRECTORY}/*.network.d/*.conf", NETPLAN)

Section = Tuple[str, List[Tuple[str, str]]]

_HEADER = "# Written by berth.containers from the container's LXC config.\n"


def files_for(nic: StaticNic, mac: str, files: Mapping[str, str], resolver: Resolver) -> dict[str, str]:
    """networkd uses only the first file that matches an interface, with that file's drop-ins."""
    candidates = sorted(path for path in files if path.endswith(".network") and posixpath.dirname(path) == DIRECTORY)
    own = next((path for path in candidates if _matches(_sections(files[path]), nic.name, mac)), "")
    netplan = "\n".join(text for path, text in files.items() if path.startswith("/etc/netplan/"))
    generated = f"{DIRECTORY}/10-netplan-{nic.name}.network"
    by_netplan = bool(re.search(rf"(?m)^\s+{re.escape(nic.name)}:", netplan)) and (not own or generated < own)
    if not nic.ipv4:
        path = generated if by_netplan else own
        return {f"{path}.d/berth.conf": "[Network]\nKeepConfiguration=static\n"} if path else {}
    if by_netplan and re.search(r"(?m)^\s+dhcp4:\s*(true|yes)", netplan):
        return {f"{generated}.d/berth.conf": _HEADER + _text(_static(nic, [], resolver))}

    drop_ins = [each for path in sorted(files) if path.startswith(f"{own}.d/") for each in _sections(files[path])]
    sections = _sections(files.get(own, "")) + drop_ins
    kept, static = _without_conflicts(sections, nic), _static(nic, sections, resolver)
    # A drop-in can only add, and it adds to every interface that the file matches.
    if _values(sections, "Match", "Name") == [nic.name] and kept == sections and not _uses(drop_ins, "DHCP"):
        return {f"{own}.d/berth.conf": _HEADER + _text(static)}
    path = f"{DIRECTORY}/{'00' if own and own < f'{DIRECTORY}/06' else '05'}-berth-{nic.name}.network"
    origin = f"# It takes the place of {own}, and repeats its other settings.\n" if own else ""
    copy: list[Section] = [("Match", [("Name", nic.name)]), *(each for each in kept if each[0] != "Match")]
    return {path: _HEADER + origin + _text(copy + static)}


def _static(nic: StaticNic, own: list[Section], resolver: Resolver) -> list[Section]:
    # KeepConfiguration spares the routes that LXC made for a gateway of "auto" or "dev".
    network = [("DHCP", "no"), ("KeepConfiguration", "yes"), *(("Address", each) for each in nic.ipv4 + nic.ipv6)]
    if _uses(own, "DHCP") or not _uses(own, "DNS"):
        network += [("DNS", server) for server in resolver.servers]
        network += [("Domains", resolver.domain)] if resolver.domain else []
    gateways = (gateway for gateway in nic.gateways if gateway not in ("auto", "dev"))
    return [("Network", network), *(("Route", [("Gateway", each), ("GatewayOnLink", "yes")]) for each in gateways)]


def _without_conflicts(sections: list[Section], nic: StaticNic) -> list[Section]:
    """Omits the guest's addresses and default routes of each IP family for which the LXC config sets them."""
    addresses = {":" in value for value in nic.ipv4 + nic.ipv6}
    gateways = {":" in value for value in nic.gateways}

    def conflicts(key: str, value: str) -> bool:
        return (":" in value) in {"Address": addresses, "Gateway": gateways}.get(key, ())

    kept: list[Section] = []
    for name, settings in sections:
        rest = [setting for setting in settings if not conflicts(*setting)]
        is_default = name == "Route" and dict(settings).get("Destination", "/0").endswith("/0")
        if name == "Network":
            kept.append((name, rest))
        elif rest == settings or not (name == "Address" or is_default):
            kept.append((name, settings))
    return kept


def _matches(sections: list[Section], name: str, mac: str) -> bool:
    names, macs, types = (_values(sections, "Match", key) for key in ("Name", "MACAddress", "Type"))
    named = any(fnmatchcase(name, pattern.lstrip("!")) for pattern in names)
    return (
        bool(names or macs or types)
        and (not names or named != names[0].startswith("!"))
        and (not macs or mac.lower() in map(str.lower, macs))
        and (not types or "ether" in types)
    )


def _uses(sections: list[Section], key: str) -> bool:
    return _values(sections, "Network", key)[-1:] not in ([], ["no"], ["false"])


def _values(sections: list[Section], section: str, key: str) -> list[str]:
    found = (value for name, settings in sections if name == section for each, value in settings if each == key)
    return " ".join(found).split()


def _sections(text: str) -> list[Section]:
    sections: list[Section] = []
    lines = (line.strip() for line in text.lstrip("\ufeff").splitlines())
    for line in "\n".join(each for each in lines if not each.startswith(("#", ";"))).replace("\\\n", " ").split("\n"):
        key, equals, value = line.partition("=")
        if line.startswith("["):
            sections.append((line[1:-1], []))
        elif equals and sections:
            sections[-1][1].append((key.strip(), value.strip()))
    return sections


def _text(sections: list[Section]) -> str:
    return "".join(f"[{name}]\n" + "".join(f"{key}={value}\n" for key, value in rows) for name, rows in sections)
