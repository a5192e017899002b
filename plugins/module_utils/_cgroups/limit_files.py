"""The files that hold a cgroup's limits on v1 and v2, and which of them this host has."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Mapping, Sequence

from .._host.errors import BerthError
from .._host.files import read_text
from .._host.paths import exists
from .._host.quantities import parse_size
from .hierarchies import Hierarchy, cgroup_mode

MAX = "max"
PERIOD = 100_000  # microseconds
PAGE_SIZE = os.sysconf("SC_PAGE_SIZE")
V1_MEMORY, V1_TOTAL = "memory.limit_in_bytes", "memory.memsw.limit_in_bytes"
V2_FILES = {
    "memory": ("memory.max",),
    "swap": ("memory.swap.max",),
    "cpus": ("cpu.max",),
    "cpu_weight": ("cpu.weight",),
    "cpuset": ("cpuset.cpus",),
    "pids": ("pids.max",),
}
V1_FILES = {
    **V2_FILES,
    "memory": (V1_MEMORY,),
    "swap": (V1_TOTAL,),
    "cpus": ("cpu.cfs_period_us", "cpu.cfs_quota_us"),
    "cpu_weight": ("cpu.shares",),
}
_UNLIMITED = {
    V1_MEMORY: "-1",
    V1_TOTAL: "-1",
    "cpu.cfs_period_us": str(PERIOD),
    "cpu.cfs_quota_us": "-1",
    "cpu.shares": "1024",
    "cpu.max": f"max {PERIOD}",
    "cpu.weight": "100",
}


@dataclass(frozen=True)
class CgroupSupport:
    unified: bool  # false on v1 and hybrid hosts, where LXC honours only lxc.cgroup.*
    enforceable: frozenset[str]  # names of limits
    cpus: str  # the online CPUs, such as 0-7

    @property
    def prefix(self) -> str:
        return "lxc.cgroup2." if self.unified else "lxc.cgroup."

    @property
    def files(self) -> Mapping[str, tuple[str, ...]]:
        return V2_FILES if self.unified else V1_FILES


def cgroup_support(hierarchies: Sequence[Hierarchy]) -> CgroupSupport:
    """Which limits the user who runs the module can set."""
    uid, cpus = os.geteuid(), (read_text("/sys/devices/system/cpu/online") or "").strip()
    if cgroup_mode(hierarchies) != "v2":
        # Only root can write to a v1 cgroup. The root cgroup has every file but pids.max.
        mounted = {name: hierarchy_of(hierarchies, files[-1]) for name, files in V1_FILES.items() if not uid}
        found = (n for n, h in mounted.items() if h and (n == "pids" or exists(f"{h.mount_point}/{V1_FILES[n][-1]}")))
        return CgroupSupport(False, frozenset(found), cpus)
    base = "/sys/fs/cgroup" + (f"/user.slice/user-{uid}.slice/user@{uid}.service" if uid else "")
    controllers = (read_text(f"{base}/cgroup.controllers") or "").split()
    names = {name for name, files in V2_FILES.items() if files[0].partition(".")[0] in controllers}
    # Swap accounting can be off. The root cgroup has no memory files, so look one level down.
    for sample in (base, f"{base}/init.scope", f"{base}/system.slice"):
        if exists(f"{sample}/memory.max") and not exists(f"{sample}/memory.swap.max"):
            names.discard("swap")
    return CgroupSupport(True, frozenset(names), cpus)


def hierarchy_of(hierarchies: Sequence[Hierarchy], file: str) -> Hierarchy | None:
    """The hierarchy whose cgroups have this file."""
    controller = "" if cgroup_mode(hierarchies) == "v2" else file.partition(".")[0]
    return next((hierarchy for hierarchy in hierarchies if controller in hierarchy.controllers.split(",")), None)


def unlimited(file: str, support: CgroupSupport) -> str:
    """The value that removes the file's limit."""
    return support.cpus if file == "cpuset.cpus" else _UNLIMITED.get(file, MAX)


def normal(file: str, value: str) -> object:
    """A normalized value: equal for two spellings of a limit, and for a size rounded to whole pages."""
    if file.startswith("memory.") and value:
        size = size_of(value)
        return size if size == float("inf") else size // PAGE_SIZE
    return cpus_of(value) if file == "cpuset.cpus" else value


def size_of(text: str) -> float:
    """The bytes that a memory file allows; infinite for no limit."""
    try:
        size = parse_size(text, option="")
    except BerthError:
        return float("inf")
    return size if size < 2**62 else float("inf")


def cpus_of(text: str) -> frozenset[int]:
    """The CPUs of a list such as 0-3,8; empty if the text is not such a list."""
    if not re.fullmatch(r"[0-9]{1,4}(-[0-9]{1,4})?(,[0-9]{1,4}(-[0-9]{1,4})?)*", text):
        return frozenset()
    spans = [range(int(part.partition("-")[0]), int(part.rpartition("-")[2]) + 1) for part in text.split(",")]
    return frozenset(cpu for span in spans for cpu in span) if all(spans) else frozenset()
