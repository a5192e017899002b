"""Finds running containers through /proc: a hundred times faster than lxc-ls, and works with a broken config."""

from __future__ import annotations

import ipaddress
import os
import re
from collections import defaultdict
from typing import Collection, Iterable

from ..._host.commands import run
from ..._host.files import read_text
from ..._host.processes import all_pids, command_line, process, read_proc, sockets_of
from ..location import Instance, Location
from .sockets import hashed, is_hashed, locations_named_by, sockets_seen_by


def find_instances(locations: Iterable[Location]) -> dict[str, Instance]:
    """The instances of the given containers that are running, by `Location.key`."""
    sockets = {spelling: inode for inode, spelling in (sockets_seen_by(os.getpid()) or {}).items()}
    spellings = {spelling.key: spelling for spelling in sockets if spelling.lxc_path.startswith("/")}
    any_hashed = any(map(is_hashed, sockets))
    running = {}
    for location in locations:
        if location.key in spellings:
            running[location.key] = spellings[location.key], sockets[spellings[location.key]]
        elif any_hashed and hashed(location) in sockets:
            running[location.key] = location, sockets[hashed(location)]
    holders = _socket_holders() if running else {}
    return {key: _instance(location, holders.get(inode, [])) for key, (location, inode) in running.items()}


def all_instances() -> list[Instance]:
    """Every container that runs, from any lxcpath."""
    holders = _socket_holders()
    sockets = sockets_seen_by(os.getpid()) or {}
    return [_instance(location, holders.get(inode, [])) for inode, location in sockets.items()]


def root_instances() -> list[Instance]:
    """Root's running containers, by directory. Runs no program on a socket's word, as any user can bind its name."""
    sockets = sockets_seen_by(os.getpid()) or {}
    holders = _socket_holders() if sockets else {}
    found = []
    for inode, spelling in sockets.items():
        monitors = list(filter(_is_roots, holders.get(inode, [])))
        location = _behind_hash(spelling, monitors) if is_hashed(spelling) else spelling
        if location.lxc_path.startswith("/"):
            found.append(_with_init(location, monitors))
    return sorted(filter(None, found), key=lambda instance: instance.location.directory)


def running_lxc_paths() -> set[str]:
    """The lxcpaths that containers run from."""
    return {each.lxc_path for each in (sockets_seen_by(os.getpid()) or {}).values() if each.lxc_path.startswith("/")}


def find_instance(location: Location) -> Instance | None:
    return find_instances([location]).get(location.key)


def is_alive(instance: Instance) -> bool:
    """Whether the instance's monitor is still the process that was observed."""
    return bool(instance.monitor) and _identity(instance.monitor) == instance.identity


def interfaces_of(pid: int) -> list[str]:
    return sorted(line.partition(":")[0].strip() for line in read_proc(pid, "net/dev").splitlines()[2:])


def ipv4_addresses_of(pid: int) -> tuple[str, ...]:
    """All IPv4 addresses in the process's network namespace."""
    found = re.findall(r"-- ([\d.]+)\n(?: +/\d+ .*\n)*? +/32 host LOCAL", read_proc(pid, "net/fib_trie"))
    return tuple(dict.fromkeys(found))


def addresses_of(pid: int, named: Collection[str] = ()) -> list[str]:
    """IPv4 first. A loopback or link-local address counts only if it is `named`, and comes last in its family."""
    is_global = {address: not address.startswith(("127.", "169.254.")) for address in ipv4_addresses_of(pid)}
    for row in map(str.split, read_proc(pid, "net/if_inet6").splitlines()):
        is_global[str(ipaddress.IPv6Address(int(row[0], 16)))] = row[3] == "00"
    found = (address for address in is_global if is_global[address] or address in named)
    return sorted(found, key=lambda address: (":" in address, not is_global[address]))


def listening(pid: int, protocol: str, port: int) -> bool:
    state = "0A" if protocol == "tcp" else "07"
    tables = read_proc(pid, f"net/{protocol}") + read_proc(pid, f"net/{protocol}6")
    return re.search(rf"^ *\d+: \w+:{port:04X} \w+:0000 {state} ", tables, re.MULTILINE) is not None


def _socket_holders() -> dict[int, list[int]]:
    holders = defaultdict(list)
    for pid in all_pids():
        program = read_proc(pid, "cmdline").partition("\0")[0]
        if program.startswith("[lxc monitor]") or program.endswith(("lxc-start", "lxc-execute")):
            for inode in sockets_of(pid):
                holders[inode].append(pid)
    return holders


def _behind_hash(spelling: Location, monitors: list[int]) -> Location:
    """The container that its monitor's command line names. The hash itself, if no reading of the line fits."""
    for monitor in monitors:
        default_path = run(["lxc-config", "lxc.lxcpath"]).stdout.strip()
        for location in locations_named_by(command_line(monitor), default_path):
            if hashed(location) == spelling:
                return location
    return spelling


def _is_roots(monitor: int) -> bool:
    # With one process id: the monitor of a nested container has two.
    return bool(re.search(r"^Uid:\t0\t0\t.*^NSpid:\t\d+$", read_proc(monitor, "status"), re.MULTILINE | re.DOTALL))


def _with_init(location: Location, holders: Iterable[int]) -> Instance | None:
    for monitor in holders:
        for child in read_proc(monitor, f"task/{monitor}/children").split():
            if re.search(r"^NSpid:\t.*\t1$", read_proc(int(child), "status"), re.MULTILINE):
                return Instance(location, monitor, int(child), _identity(monitor))
    return None


def _instance(location: Location, holders: list[int]) -> Instance:
    if found := _with_init(location, holders):
        return found
    # Started by another liblxc caller, or between two inits.
    answer = run(["lxc-info", "-P", location.lxc_path, "-n", location.name, "-pH"]).stdout.strip()
    init = process(int(answer)) if answer.isdigit() else None
    monitor = init.parent if init else max(holders, default=0)
    return Instance(location, monitor, init.pid if init else 0, _identity(monitor))


def _identity(pid: int) -> str:
    found = process(pid)
    if found is None or found.state == "Z":
        return ""
    return f"{(read_text('/proc/sys/kernel/random/boot_id') or '').strip()} {pid} {found.started}"
