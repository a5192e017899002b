"""LXC's command sockets. liblxc binds the socket before it creates any cgroup, and closes it after removing them."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from ..._host.paths import encode
from ..._host.processes import read_proc
from ..location import Location

# A listening abstract socket in /proc/net/unix. Old versions pad the name with zeros, which show as @.
_LISTENING = re.compile(r"^\S+ \S+ \S+ 00010000 \S+ \S+ +([0-9]+) @(.*)/([^/\n]+)/command@*$", re.MULTILINE)
_HASHED = "lxc"


def parse_sockets(table: str) -> dict[int, Location]:
    """Inode -> the container, as its socket spells it."""
    return {int(inode): Location(name, lxc_path) for inode, lxc_path, name in _LISTENING.findall(table)}


def sockets_seen_by(pid: int) -> dict[int, Location] | None:
    """The command sockets in the process's network namespace; None if the table cannot be read."""
    # Twice: the kernel hands out the table a page at a time, and can skip a line when another socket closes.
    first, second = read_proc(pid, "net/unix"), read_proc(pid, "net/unix")
    return parse_sockets(first + second) if first and second else None


def hashed(location: Location) -> Location:
    """How LXC spells a container whose path is too long for a socket's name (FNV-1a)."""
    value = 0xCBF29CE484222325
    for byte in encode(location.directory):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return Location(f"{value:016x}", _HASHED)


def locations_named_by(argv: Sequence[str], default_path: str) -> Iterator[Location]:
    """Every container that a monitor's title, or the arguments of lxc-start, could stand for."""
    title = " ".join(argv).partition("[lxc monitor] ")[2]
    for space in re.finditer(" ", title):
        yield Location(title[space.end() :], title[: space.start()])
    words = [] if title else [re.sub(r"^(--\w+=|-[nP])", "", word) for word in argv[1:]]
    paths = [*(word for word in words if word.startswith("/")), default_path]
    yield from (Location(name, path) for path in paths for name in words if name and "/" not in name)


def is_hashed(spelling: Location) -> bool:
    return spelling.lxc_path == _HASHED and re.fullmatch(r"[0-9a-f]{16}", spelling.name) is not None
