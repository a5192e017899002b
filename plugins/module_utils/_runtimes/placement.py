"""Finds the cgroup driver of each running container from the cgroups of its processes."""

from __future__ import annotations

import os
import re
import time
from dataclasses import replace
from typing import NamedTuple

from .._host.processes import all_pids, live_process, process, read_proc
from .config import CGROUPFS, SYSTEMD
from .workloads import Placement, Workload

# The outermost id only: a container may run containers of its own.
_CONTAINER = re.compile(r"^[^:\n]*:[^:\n]*:([^\n]*?)(?<![0-9a-f])([0-9a-f]{64})(\.scope)?(?=/|$)", re.MULTILINE)
# The host's own kubelet only: a container may run a kubelet too.
_POD_TREE = re.compile(r"^[^:\n]*:[^:\n]*:(?:/system\.slice(?:/containerd\.service)?)?/kubepods(\.slice|-|/)", re.M)


class PodProcess(NamedTuple):
    pid: int
    name: str
    driver: str  # of the tree that the process is in


def pod_tree(cgroups: str) -> str | None:
    """The driver of kubelet's tree that a process is in, from the text of /proc/PID/cgroup."""
    match = _POD_TREE.search(cgroups)
    return None if match is None else CGROUPFS if match[1] == "/" else SYSTEMD


def pod_processes() -> list[PodProcess]:
    trees = ((pid, pod_tree(read_proc(pid, "cgroup"))) for pid in sorted(all_pids()))
    return [PodProcess(pid, found.name, driver) for pid, driver in trees if driver and (found := live_process(pid))]


def parse_placement(cgroups: str, pid: int) -> tuple[str, Placement] | None:
    """The container's id and placement, from the text of /proc/PID/cgroup."""
    match = _CONTAINER.search(cgroups)
    if not match or match.group(1).endswith("conmon-"):
        return None
    parent, container_id, scope = match.groups()
    in_slice = re.search(r"\.slice[/:][^/]*$", parent)
    return container_id, Placement(SYSTEMD if in_slice else CGROUPFS, SYSTEMD if scope else CGROUPFS, pid)


def placements() -> dict[str, Placement]:
    found = (parse_placement(read_proc(pid, "cgroup"), pid) for pid in sorted(all_pids(), reverse=True))
    return dict(filter(None, found))


def placed(workloads: list[Workload]) -> list[Workload]:
    """The workloads, each with the placement of its processes."""
    places = placements() if any(item.running for item in workloads) else {}
    return [replace(item, placement=places.get(item.id)) for item in workloads]


def started_at(pid: int) -> float:
    """When a process started, in seconds since the epoch; 0 if it has ended."""
    found = process(pid)
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    return booted + found.started / os.sysconf("SC_CLK_TCK") if found else 0
