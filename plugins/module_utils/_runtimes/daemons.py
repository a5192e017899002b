"""Finds the host's daemons in /proc. Connecting to a daemon's socket instead could start the daemon."""

from __future__ import annotations

import re
from typing import Collection

from .._host.processes import all_pids, live_process, read_proc


def find_daemons(names: Collection[str]) -> dict[str, int]:
    """Program name -> its oldest process. Rootless daemons and daemons inside containers are ignored."""
    named = [each for each in map(live_process, all_pids()) if each and each.name in names]
    newest_first = sorted(named, key=lambda each: (each.started, each.pid), reverse=True)
    return {each.name: each.pid for each in newest_first if _belongs_to_the_host(read_proc(each.pid, "status"))}


def _belongs_to_the_host(status: str) -> bool:
    return "\nUid:\t0\t" in status and not re.search(r"^NSpid:\t\d+\t", status, re.MULTILINE)
