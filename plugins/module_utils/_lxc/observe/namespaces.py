"""Reads the interfaces in other network namespaces, such as the containers of Incus or Docker."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any, Collection, Iterator, Mapping, Sequence

from ..._host.commands import run
from ..._host.files import list_directory
from ..._host.processes import all_pids
from .instances import interfaces_of

Interface = Mapping[str, Any]  # as `ip -json -details address` lists it


def interfaces_in(namespace: str) -> list[Interface]:
    """Runs the host's own `ip` in the network namespace at this path. Empty if the namespace is gone."""
    done = run(["nsenter", f"--net={namespace}", "ip", "-json", "-details", "address"])
    return [] if done.rc else list(json.loads(done.stdout))


def foreign_addresses(known: Collection[int]) -> dict[tuple[str, str], str]:
    """Who has each IP and MAC address on each link of the host, apart from the namespaces of the `known` processes."""
    namespaces = list(_other_namespaces(known))
    on_host = interfaces_in(f"/proc/{os.getpid()}/ns/net") if namespaces else []
    return {each: user for path, user in namespaces for each in attached_addresses(interfaces_in(path), on_host)}


def attached_addresses(inside: Sequence[Interface], on_host: Sequence[Interface]) -> Iterator[tuple[str, str]]:
    """Each address in a namespace, with the host's bridge or link that the address is on."""
    by_index = {each["ifindex"]: each for each in on_host}
    for interface in inside:
        peer = by_index.get(interface.get("link_index"), {})
        if interface.get("linkinfo", {}).get("info_kind") in ("macvlan", "ipvlan"):
            link = peer.get("ifname")
        else:  # the two ends of a veth pair name each other
            link = peer.get("master") if peer.get("link_index") == interface["ifindex"] else None
        if link:
            addresses = (interface.get("address"), *(info["local"] for info in interface["addr_info"]))
            yield from ((link, address) for address in addresses if address)


def _other_namespaces(known: Collection[int]) -> Iterator[tuple[str, str]]:
    """The path of each namespace, and a description of its user."""
    seen = {_inode(f"/proc/{pid}/ns/net") for pid in (os.getpid(), *known)} | {0}
    for pid in sorted(all_pids()):
        path = f"/proc/{pid}/ns/net"
        if (inode := _inode(path)) not in seen:
            seen.add(inode)
            if interfaces_of(pid) != ["lo"]:
                yield path, f"a container of another program, whose process {pid} is on the same link"
    for name in list_directory("/run/netns"):
        if _inode(f"/run/netns/{name}") not in seen:
            yield f"/run/netns/{name}", f"the network namespace {name}"


def _inode(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_ino
    return 0
