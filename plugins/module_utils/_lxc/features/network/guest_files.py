"""Plans the edits that make a guest keep its static addresses. By default, guests run DHCP and drop them."""

from __future__ import annotations

import re
from typing import Dict, Iterator, Mapping, NamedTuple, Optional, Sequence, Tuple

from ...errors import ContainerError
from . import guest_dns, ifupdown, networkd
from .guest_dns import RESOLV_CONF, RESOLVED_DIRECTORY
from .marks import added, matching, replaced, unmarked
from .statics import Resolver, StaticNic

Files = Dict[str, str]
Changes = Dict[str, Tuple[Optional[str], Optional[str]]]  # a path -> its text before and after; None for no file

_UDHCPC = ("/etc/udhcpc/default.script", "/usr/share/udhcpc/default.script")
_RCS, _DHCPCD_CONF = "/etc/init.d/rcS", "/etc/dhcpcd.conf"
_NETWORK_MANAGER = "/etc/NetworkManager/conf.d"
_UNSUPPORTED = {"netifd": "netifd", "wickedd": "wicked", "connmand": "connman"}  # a program -> its service

OURS = (*networkd.OURS, f"{_NETWORK_MANAGER}/90-berth-*.conf", guest_dns.RESOLVED_DROP_IN)
MARKED = (*ifupdown.FILES, *_UDHCPC, _RCS, _DHCPCD_CONF)  # the guest's own files, in which single lines are edited
FILES = (*networkd.FILES, f"{_NETWORK_MANAGER}/90-berth-*.conf", *guest_dns.RESOLVED_FILES, *MARKED, RESOLV_CONF)
PROGRAMS = ("systemctl", "networkctl", "NetworkManager", "dhcpcd", *_UNSUPPORTED)
PLACES = (networkd.DIRECTORY, _NETWORK_MANAGER, RESOLVED_DIRECTORY, RESOLV_CONF, _DHCPCD_CONF)
UNITS = "/etc/systemd/system"
ENABLED = tuple(f"{top}/*.wants/*.service" for top in (UNITS, "/lib/systemd/system", "/usr/lib/systemd/system"))


class Guest(NamedTuple):
    """What a guest's network depends on."""

    files: Mapping[str, str]  # the FILES that belong to the guest, and are not bind-mounted from the host
    programs: frozenset[str]  # the PROGRAMS that the guest has
    foreign: frozenset[str] = frozenset()  # the PLACES that are bind-mounted, or link to a generated file
    services: frozenset[str] = frozenset()  # the systemd services that are enabled and not masked
    links_to_resolved: bool = False  # resolv.conf is a link to a file of systemd-resolved
    new: bool = False  # the files are still those of the template, the image or the clone's source

    @property
    def has_resolved(self) -> bool:
        return "systemd-resolved" in self.services

    @property
    def has_networkd(self) -> bool:
        return "systemd-networkd" in self.services or bool(matching(self.files, [networkd.NETPLAN]))

    def may_run(self, program: str, service: str) -> bool:
        """Only under systemd is it known which of the installed programs are enabled."""
        return program in self.programs and (service in self.services or "systemctl" not in self.programs)


def plan_changes(guest: Guest, statics: Sequence[StaticNic], macs: Mapping[str, str], resolver: Resolver) -> Changes:
    """Reverts earlier edits, and plans the edits for these addresses. Raises if the guest would still drop them."""
    ours = matching(guest.files, OURS)
    files = {path: unmarked(text) for path, text in guest.files.items() if path not in ours}
    # No glob or path character can be in a name that a task gave.
    handled = [_keep(nic, files, guest, macs, resolver) for nic in statics if re.fullmatch(r"[\w.@+-]+", nic.name)]
    for program, service in _UNSUPPORTED.items() if statics else ():
        if guest.may_run(program, service) and (service in guest.services or not any(handled)):
            raise ContainerError(
                f"{program} manages the container's network and would drop the address, and this module cannot "
                "configure that program; set the address inside the container, or reserve it on the DHCP server"
            )
    if resolver.servers and any(nic.ipv4 for nic in statics):
        _set_dns(files, guest, resolver)
    pairs = {path: (guest.files.get(path), files.get(path)) for path in sorted({*guest.files, *files})}
    return {path: (before, after) for path, (before, after) in pairs.items() if before != after}


def dns_warnings(guest: Guest, changes: Changes, resolver: Resolver) -> Iterator[str]:
    """Why names will not resolve, when a container that exists gets its first static address."""
    if not resolver.servers or RESOLV_CONF in changes:
        return
    servers = guest_dns.name_servers(guest.files.get(RESOLV_CONF, ""))
    fix = f"'nameserver {resolver.servers[0]}'"
    if guest.links_to_resolved and not guest.has_resolved:
        yield (
            f"no name will resolve in the container: {RESOLV_CONF} links to systemd-resolved, which is not enabled; "
            f"enable that service, or replace the link by a file with {fix}"
        )
    elif resolver.knows_containers and servers and servers[0] not in resolver.servers and servers[0][:4] != "127.":
        yield (
            f"the container keeps the name server {servers[0]} in its {RESOLV_CONF}; to resolve the names of other "
            f"containers, put {fix} first in that file"
        )


def ignores_leased_dns(guest: Guest) -> bool:
    """networkd hands the name servers of a lease to systemd-resolved only, and never writes resolv.conf."""
    return guest.has_networkd and not guest.has_resolved


def with_leased_dns(guest: Guest, resolver: Resolver, *, is_clone: bool) -> str | None:
    """The resolv.conf for a new guest with DHCP; None to leave the file. A clone keeps servers that someone chose."""
    if not ignores_leased_dns(guest) or not _may_write_dns(guest):
        return None
    before = guest.files.get(RESOLV_CONF, "")
    after = guest_dns.with_resolver(before, resolver, new=not is_clone, has_resolved=False)
    return None if after == before else after


def _keep(nic: StaticNic, files: Files, guest: Guest, macs: Mapping[str, str], resolver: Resolver) -> bool:
    """Edits the files for one interface. Returns whether the files show which program manages the interface."""
    handled = "networkctl" in guest.programs and networkd.DIRECTORY not in guest.foreign
    if handled:
        files.update(networkd.files_for(nic, macs.get(nic.name, ""), files, resolver))
    for path in matching(files, ifupdown.FILES):
        files[path] = ifupdown.with_manual_stanzas(files[path], nic)
        handled |= ifupdown.has_stanza(files[path], nic.name)
    if not nic.ipv4:  # the guest keeps managing its own IPv4
        return _override(files, _UDHCPC, r"([ \t]*ip) (addr flush.*)", r"\1 -4 \2") or handled
    if "NetworkManager" in guest.programs and _NETWORK_MANAGER not in guest.foreign:
        text = f"[device-berth-{nic.name}]\nmatch-device=interface-name:{nic.name}\nmanaged=0\n"
        files[f"{_NETWORK_MANAGER}/90-berth-{nic.name}.conf"], handled = text, True
    _deny_dhcpcd(nic.name, files, guest)
    return (nic.name == "eth0" and _override(files, [_RCS], "/bin/udhcpc", ":")) or handled


def _deny_dhcpcd(name: str, files: Files, guest: Guest) -> None:
    if "dhcpcd" in guest.programs and f"dhcpcd@{name}" in guest.services:
        raise ContainerError(
            f"dhcpcd@{name}.service would replace the static address by a lease; disable that unit in the container"
        )
    if not guest.may_run("dhcpcd", "dhcpcd"):
        return
    if _DHCPCD_CONF in guest.foreign and _DHCPCD_CONF not in files:
        raise ContainerError(
            f"dhcpcd would replace the static address by a lease, and {_DHCPCD_CONF} is not the container's own "
            "file; disable dhcpcd in the container, or reserve the address on the DHCP server"
        )
    # At the top, because after an `interface` line the option would belong to that interface.
    files[_DHCPCD_CONF] = added(f"denyinterfaces {name}") + files.get(_DHCPCD_CONF, "")


def _may_write_dns(guest: Guest) -> bool:
    has_dead_link = guest.links_to_resolved and not guest.has_resolved
    return RESOLV_CONF not in guest.foreign or (guest.new and has_dead_link)


def _set_dns(files: Files, guest: Guest, resolver: Resolver) -> None:
    if _may_write_dns(guest):
        text = files.get(RESOLV_CONF, "")
        files[RESOLV_CONF] = guest_dns.with_resolver(text, resolver, new=guest.new, has_resolved=guest.has_resolved)
    if guest.has_resolved and RESOLVED_DIRECTORY not in guest.foreign:
        files.update(guest_dns.resolved_files(files, resolver, has_networkd=guest.has_networkd))


def _override(files: Files, patterns: Sequence[str], line: str, replacement: str) -> bool:
    """Replaces each matching line. Returns whether any line matched."""
    found = False
    for path in matching(files, patterns):
        files[path], count = re.subn(f"^{line}$", replaced(r"\g<0>", replacement), files[path], flags=re.MULTILINE)
        found |= count > 0
    return found
