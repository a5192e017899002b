"""Plans the edits that make a guest keep its static addresses. By default, guests run DHCP and drop them."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from typing import Dict, Iterable, Mapping, NamedTuple, Optional, Sequence, Tuple

from ...errors import ContainerError
from . import networkd
from .statics import Resolver, StaticNic

Files = Dict[str, str]
Changes = Dict[str, Tuple[Optional[str], Optional[str]]]  # a path -> its text before and after; None for no file

_IFUPDOWN = ("/etc/network/interfaces", "/etc/network/interfaces.d/*")
_UDHCPC = ("/etc/udhcpc/default.script", "/usr/share/udhcpc/default.script")
_RCS, _RESOLV_CONF = "/etc/init.d/rcS", "/etc/resolv.conf"
_NETWORK_MANAGER = "/etc/NetworkManager/conf.d"
_UNSUPPORTED = ("netifd", "wickedd", "connmand", "dhcpcd")

OURS = (*networkd.OURS, f"{_NETWORK_MANAGER}/90-berth-*.conf")
MARKED = (*_IFUPDOWN, *_UDHCPC, _RCS)  # the guest's own files, in which single lines are replaced
FILES = (*networkd.FILES, OURS[-1], *MARKED, _RESOLV_CONF)
PROGRAMS = ("networkctl", "NetworkManager", *_UNSUPPORTED)
PLACES = (networkd.DIRECTORY, _NETWORK_MANAGER, _RESOLV_CONF)


class Guest(NamedTuple):
    """What a guest's network depends on."""

    files: Mapping[str, str]  # the FILES that belong to the guest, and are not bind-mounted from the host
    programs: frozenset[str]  # the PROGRAMS that the guest has
    foreign: frozenset[str] = frozenset()  # the PLACES that are bind-mounted, or link to a generated file


def plan_changes(guest: Guest, statics: Sequence[StaticNic], macs: Mapping[str, str], resolver: Resolver) -> Changes:
    """Reverts earlier edits, and plans the edits for these addresses. Raises if the guest would still drop them."""
    ours = _matching(guest.files, OURS)
    files = {path: _unmarked(text) for path, text in guest.files.items() if path not in ours}
    # No glob or path character can be in a name that a task gave.
    handled = [_keep(nic, files, guest, macs, resolver) for nic in statics if re.fullmatch(r"[\w.@+-]+", nic.name)]
    unsupported = guest.programs.intersection(_UNSUPPORTED)
    if unsupported and statics and not any(handled):
        raise ContainerError(
            f"{min(unsupported)} manages the container's network and would drop the address, and this module cannot "
            "configure that program; set the address inside the container, or reserve it on the DHCP server"
        )
    if resolver.servers and any(nic.ipv4 for nic in statics) and _RESOLV_CONF not in guest.foreign:
        files[_RESOLV_CONF] = _with_resolver(files.get(_RESOLV_CONF, ""), resolver)
    pairs = {path: (guest.files.get(path), files.get(path)) for path in sorted({*guest.files, *files})}
    return {path: (before, after) for path, (before, after) in pairs.items() if before != after}


def _keep(nic: StaticNic, files: Files, guest: Guest, macs: Mapping[str, str], resolver: Resolver) -> bool:
    """Edits the files for one interface. Returns whether the files show which program manages the interface."""
    handled = "networkctl" in guest.programs and networkd.DIRECTORY not in guest.foreign
    if handled:
        files.update(networkd.files_for(nic, macs.get(nic.name, ""), files, resolver))
    if not nic.ipv4:  # the guest keeps managing its own IPv4
        return _override(files, _UDHCPC, r"([ \t]*ip) (addr flush.*)", r"\1 -4 \2") or handled
    if "NetworkManager" in guest.programs and _NETWORK_MANAGER not in guest.foreign:
        text = f"[device-berth-{nic.name}]\nmatch-device=interface-name:{nic.name}\nmanaged=0\n"
        files[f"{_NETWORK_MANAGER}/90-berth-{nic.name}.conf"], handled = text, True
    stanza = rf"[ \t]*iface[ \t]+{re.escape(nic.name)}[ \t]+"
    _override(files, _IFUPDOWN, rf"({stanza}inet[ \t]+)dhcp(.*)", r"\1manual\2")
    handled |= any(re.search(f"^{stanza}", files[path], re.MULTILINE) for path in _matching(files, _IFUPDOWN))
    return (nic.name == "eth0" and _override(files, [_RCS], "/bin/udhcpc", ":")) or handled


def _override(files: Files, patterns: Sequence[str], line: str, replacement: str) -> bool:
    """Replaces each matching line, and keeps the old line above as a marked comment. Returns whether any matched."""
    found = False
    for path in _matching(files, patterns):
        files[path], count = re.subn(f"^{line}$", rf"#berth:\g<0>\n{replacement}", files[path], flags=re.MULTILINE)
        found |= count > 0
    return found


def _unmarked(text: str) -> str:
    return re.sub(r"^#berth:(.*)\n.*", r"\1", text, flags=re.MULTILINE)


def _matching(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    return [path for path in paths if any(fnmatchcase(path, pattern) for pattern in patterns)]


def _with_resolver(text: str, resolver: Resolver) -> str:
    """Adds what DHCP would have given, unless the guest has name servers of its own."""
    servers = re.findall(r"^nameserver[ \t]+(\S+)", text, re.MULTILINE)
    lines = [] if servers else [f"nameserver {server}\n" for server in resolver.servers]
    if resolver.domain and set(servers) <= set(resolver.servers) and not re.search(r"(?m)^(search|domain)\s", text):
        lines.append(f"search {resolver.domain}\n")
    return text + ("\n" if lines and text and not text.endswith("\n") else "") + "".join(lines)
