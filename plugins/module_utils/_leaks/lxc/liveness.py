"""Which LXC containers are alive, in any lxcpath and whoever started them. Reads only /proc."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Callable, Iterable, Mapping

from ..._host.errors import BerthError
from ..._host.processes import all_pids, cgroups_of, live_process, process, read_proc, sockets_of
from ..._lxc.location import Location
from ..._lxc.observe.sockets import is_hashed, sockets_seen_by
from ..boundaries import inner_inits, namespace

_TITLE = "[lxc monitor] "
_MONITOR_PROGRAMS = ("lxc-start", "lxc-execute")


@dataclass(frozen=True)
class ProcessFacts:
    """One process."""

    pid: int
    parent: int
    cgroups: frozenset[str]
    is_monitor: bool = False  # by its title or program; some monitors have neither
    title_names: tuple[str, ...] = ()
    is_init: bool = False  # of a PID namespace below ours


@dataclass
class Living:
    settled: dict[str, str] = field(default_factory=dict)  # cgroup of a monitor or an init -> the container's name
    unsettled: set[str] = field(default_factory=set)  # starting or stopping, so may own any cgroup of that name
    nameless: int = 0  # unsettled too, and with a path so long that the socket shows only its hash


def names_of(sockets: Mapping[int, Location]) -> dict[int, str | None]:
    return {inode: None if is_hashed(spelling) else spelling.name for inode, spelling in sockets.items()}


def title_names(title: str) -> tuple[str, ...]:
    """The names that a title `[lxc monitor] LXCPATH NAME` may hold: both parts can have spaces."""
    words = title[len(_TITLE) :].rstrip("\0").split(" ") if title.startswith(_TITLE) else []
    endings = (" ".join(words[start:]) for start in range(len(words) - 1, 0, -1))
    return tuple(name for name in endings if "/" not in name)


def find_living(
    sockets: Mapping[int, str | None],
    processes: Mapping[int, ProcessFacts],
    *,
    sockets_of: Callable[[int], Iterable[int]],
    in_payload: Callable[[ProcessFacts], bool],
) -> Living:
    """Classifies the containers. Once its init has left the monitor's cgroup, a container is settled."""
    living = Living()
    waiting = dict(sockets)
    explained = set()
    for child in processes.values():
        monitor = processes.get(child.parent)
        if not monitor or child.cgroups == monitor.cgroups:
            continue
        # One sign alone also matches a monitor's hook, or a command that a caller of liblxc has attached.
        if monitor.is_monitor + child.is_init + in_payload(child) < 2:
            continue
        held = [inode for inode in sockets_of(monitor.pid) if inode in sockets]
        if len(held) == 1:
            name = sockets[held[0]] or next(iter(monitor.title_names), f"of monitor {monitor.pid}")
            living.settled.update(dict.fromkeys(child.cgroups | monitor.cgroups, name))
            waiting.pop(held[0], None)
            explained.add(monitor.pid)
    for seen in processes.values():
        if seen.title_names and seen.pid not in explained and not _is_nested(seen):
            living.unsettled.update(seen.title_names)
            for inode in sockets_of(seen.pid):
                if inode in waiting and waiting[inode] is None:
                    waiting[inode] = seen.title_names[0]
    living.unsettled.update(filter(None, waiting.values()))
    living.nameless = sum(name is None for name in waiting.values())
    return living


def observe_living(in_payload: Callable[[ProcessFacts], bool]) -> Living:
    processes = _see_processes()
    return find_living(names_of(_all_sockets(processes)), processes, sockets_of=sockets_of, in_payload=in_payload)


def command_sockets() -> set[int]:
    """The inodes of LXC's command sockets in our network namespace: a quick way to notice a start."""
    return set(sockets_seen_by(os.getpid()) or ())


def _see_processes() -> dict[int, ProcessFacts]:
    inits = inner_inits()
    seen = {}
    for pid in all_pids():
        running = live_process(pid)
        if not running:
            continue
        names = title_names(read_proc(pid, "cmdline"))
        is_monitor = bool(names) or running.name in _MONITOR_PROGRAMS
        seen[pid] = ProcessFacts(
            pid, running.parent, frozenset(cgroups_of(pid).values()), is_monitor, names, pid in inits
        )
    return seen


def why_immovable(pid: int) -> str | None:
    running = process(pid)
    if not running:
        return None
    if running.name in _MONITOR_PROGRAMS or title_names(read_proc(pid, "cmdline")):
        return "the process is an LXC monitor"
    try:
        held = sockets_of(pid, strict=True)
    except PermissionError:
        return "the process's open files cannot be read, so it may be an LXC monitor"
    if held.intersection(sockets_seen_by(pid) or ()):
        return "the process is starting or monitoring a container"
    return None


def _is_nested(seen: ProcessFacts) -> bool:
    """Whether the process runs in a container, and so creates its cgroups outside the search."""
    return any("/lxc.payload" in path for path in seen.cgroups) and not _we_are_nested()


def _we_are_nested() -> bool:
    return "/lxc.payload" in read_proc(1, "cgroup")


def _all_sockets(processes: Mapping[int, ProcessFacts]) -> dict[int, Location]:
    """The command sockets of every network namespace, as each has abstract sockets of its own."""
    sockets = sockets_seen_by(os.getpid())
    if sockets is None:
        raise BerthError("/proc/net/unix cannot be read, so the live containers cannot be determined")
    done = {namespace(os.getpid(), "net")}
    for seen in processes.values():
        network = namespace(seen.pid, "net")
        if (network and network in done) or _is_nested(seen):
            continue
        more = sockets_seen_by(seen.pid)
        if more is not None:
            sockets.update(more)
            done.add(network)
    return sockets
