"""Where containers really sit, from the cgroups of their processes."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass

from .._host.processes import all_pids, process, read_proc
from .config import CGROUPFS, SYSTEMD

# The outermost id only: a container may run containers of its own.
_CONTAINER = re.compile(r"^[^:\n]*:[^:\n]*:([^\n]*?)(?<![0-9a-f])([0-9a-f]{64})(\.scope)?(?=/|$)", re.MULTILINE)


@dataclass(frozen=True)
class Placement:
    parent_driver: str  # of whoever named the parent cgroup, which for a pod is kubelet
    runtime_driver: str
    pid: int


def parse_placement(cgroups: str, pid: int) -> tuple[str, Placement] | None:
    """The container's id and its place, from the text of /proc/PID/cgroup."""
    match = _CONTAINER.search(cgroups)
    if not match or match.group(1).endswith("conmon-"):
        return None
    parent, container_id, scope = match.groups()
    in_slice = re.search(r"\.slice[/:][^/]*$", parent)
    return container_id, Placement(SYSTEMD if in_slice else CGROUPFS, SYSTEMD if scope else CGROUPFS, pid)


def placements() -> dict[str, Placement]:
    found = (parse_placement(read_proc(pid, "cgroup"), pid) for pid in sorted(all_pids(), reverse=True))
    return dict(filter(None, found))


def started_at(pid: int) -> float:
    """In seconds since the epoch; 0 if the process has ended."""
    found = process(pid)
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    return booted + found.started / os.sysconf("SC_CLK_TCK") if found else 0
