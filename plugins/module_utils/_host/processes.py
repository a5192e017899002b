"""Reads processes from /proc. A process that exits meanwhile gives an empty result, never an error."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Collection

from .paths import decode


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    state: str
    parent: int
    started: int  # clock ticks since boot: together with the pid, identifies the process uniquely


def all_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def read_proc(pid: int, name: str) -> str:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return decode(file.read())
    except OSError:
        return ""


def process(pid: int) -> Process | None:
    head, _parenthesis, tail = read_proc(pid, "stat").rpartition(")")
    fields = tail.split()
    if not fields:
        return None
    return Process(pid, head.partition("(")[2], fields[0], int(fields[1]), int(fields[19]))


def live_process(pid: int) -> Process | None:
    """The process, unless it has ended or is a zombie."""
    found = process(pid)
    return found if found and found.state != "Z" else None


def command_line(pid: int) -> list[str]:
    text = read_proc(pid, "cmdline").rstrip("\0")
    return text.split("\0") if text else []


def sockets_of(pid: int, *, strict: bool = False) -> set[int]:
    """The inodes of a process's sockets. If access is denied, returns none, or with `strict` raises PermissionError."""
    inodes = set()
    gone = (FileNotFoundError, ProcessLookupError)
    with suppress(*gone) if strict else suppress(OSError):
        for fd in os.listdir(f"/proc/{pid}/fd"):
            with suppress(*gone):
                target = os.readlink(f"/proc/{pid}/fd/{fd}")
                if target.startswith("socket:["):
                    inodes.add(int(target[8:-1]))
    return inodes


def cgroups_of(pid: int) -> dict[str, str]:
    """Controllers as the kernel lists them ("" for cgroup v2) -> path."""
    rows = (line.split(":", 2) for line in read_proc(pid, "cgroup").split("\n") if line)
    return {row[1]: row[2] for row in rows}


def find_daemons(names: Collection[str]) -> dict[str, int]:
    """Program name -> its oldest process. Rootless daemons and daemons inside containers are ignored.

    Connecting to a daemon's socket instead could start the daemon.
    """
    named = [each for each in map(live_process, all_pids()) if each and each.name in names]
    newest_first = sorted(named, key=lambda each: (each.started, each.pid), reverse=True)
    return {each.name: each.pid for each in newest_first if _belongs_to_the_host(read_proc(each.pid, "status"))}


def _belongs_to_the_host(status: str) -> bool:
    return "\nUid:\t0\t" in status and not re.search(r"^NSpid:\t\d+\t", status, re.MULTILINE)
