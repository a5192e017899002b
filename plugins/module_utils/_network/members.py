"""Root's running containers, with the addresses that they have now and the ports that their records publish."""

from __future__ import annotations

import ipaddress
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Iterator, NamedTuple

from .._host import stored
from .._host.errors import BerthError
from .._host.files import read_text
from .._host.processes import all_pids, read_proc, sockets_of
from .ports import Port, parse_port
from .settings import Bridge

# A container's command socket, listening, in /proc/net/unix.
_SOCKET = re.compile(r"^(?:\S+ ){3}00010000 \S+ \S+ +(\d+) @(/.*)/command@*$", re.MULTILINE)


class Member(NamedTuple):
    name: str
    addresses: tuple[str, ...]
    ports: tuple[Port, ...] = ()

    def address_on(self, bridge: Bridge) -> str:
        """Empty if it has none there. The host's own is no container's, whatever one claims."""
        own = bridge.address
        on_it = (each for each in map(ipaddress.IPv4Address, self.addresses) if each in own.network and each != own.ip)
        return str(next(on_it, ""))


@dataclass(frozen=True)
class _Record:
    ports: tuple[str, ...] = ()
    unknown: dict[str, Any] = field(default_factory=dict)


def read_members() -> list[Member]:
    # Twice: the kernel hands the table out a page at a time, and can skip a line when another socket closes.
    table = read_proc(os.getpid(), "net/unix") + read_proc(os.getpid(), "net/unix")
    folders = {int(inode): folder for inode, folder in _SOCKET.findall(table)}
    inits = {folders[inode]: init for inode, init in (_sockets_and_inits() if folders else ()) if inode in folders}
    return [Member(os.path.basename(folder), addresses_of(inits[folder]), ports_in(folder)) for folder in sorted(inits)]


def ports_in(folder: str) -> tuple[Port, ...]:
    """Those of the container in this folder. A record that cannot be read publishes nothing."""
    with suppress(BerthError, OSError):
        path = f"{folder}/berth.json"
        return tuple(map(parse_port, stored.load(_Record, read_text(path) or "", path=path, newest=1).ports))
    return ()


def _sockets_and_inits() -> Iterator[tuple[int, int]]:
    """Each socket that one of root's monitors holds, with that monitor's init. Anyone can bind a socket's name."""
    for pid in filter(_is_roots_monitor, all_pids()):
        for child in map(int, read_proc(pid, f"task/{pid}/children").split()):
            if re.search(r"^NSpid:\t.*\t1$", read_proc(child, "status"), re.MULTILINE):
                yield from ((inode, child) for inode in sockets_of(pid))


def _is_roots_monitor(pid: int) -> bool:
    program = read_proc(pid, "cmdline").partition("\0")[0]
    if not (program.startswith("[lxc monitor]") or program.endswith(("lxc-start", "lxc-execute"))):
        return False
    # With one process id: the monitor of a nested container has two.
    return bool(re.search(r"^Uid:\t0\t0\t.*^NSpid:\t\d+$", read_proc(pid, "status"), re.MULTILINE | re.DOTALL))


def addresses_of(pid: int) -> tuple[str, ...]:
    """The IPv4 addresses of the network that the process is in."""
    found = re.findall(r"-- ([\d.]+)\n(?: +/\d+ .*\n)*? +/32 host LOCAL", read_proc(pid, "net/fib_trie"))
    return tuple(dict.fromkeys(found))
