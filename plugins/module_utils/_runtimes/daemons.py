"""Finds the host's own daemons in /proc, which starts none of them as touching a socket can."""

from __future__ import annotations

import re
from typing import Collection

from .._host.processes import all_pids, read_proc


def find_daemons(names: Collection[str]) -> dict[str, int]:
    """Program name -> its oldest process. Rootless daemons and those inside containers do not count."""
    found: dict[str, tuple[int, int]] = {}
    for pid in all_pids():
        head, _parenthesis, tail = read_proc(pid, "stat").rpartition(")")
        name = head.partition("(")[2]
        if name in names and _belongs_to_the_host(read_proc(pid, "status")):
            candidate = (int(tail.split()[19]), pid)
            found[name] = min(found.get(name, candidate), candidate)
    return {name: pid for name, (_started, pid) in found.items()}


def _belongs_to_the_host(status: str) -> bool:
    return "\nUid:\t0\t" in status and not re.search(r"^(State:\tZ|NSpid:\t\d+\t)", status, re.MULTILINE)
