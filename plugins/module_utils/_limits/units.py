"""The limits of the system manager's units."""

from __future__ import annotations

import os
import re
from functools import partial
from typing import Iterator, Mapping, Sequence

from .._host import systemd
from .._host.files import list_directory, read_text
from .._host.paths import is_directory
from .kernel import Cgroups, Kernel
from .model import UNLIMITED, Subject, UnitLimits, Value, Values

_TYPES = (".slice", ".service", ".scope", ".socket", ".mount", ".swap")
_NEWER_MEMORY = ("MemoryMax", "MemoryHigh", "MemorySwapMax")
_LIMITS = (*_NEWER_MEMORY, "MemoryLimit", "CPUQuotaPerSecUSec", "AllowedCPUs", "TasksMax")
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600}


def find_units(kernel: Kernel, defaults: Sequence[Value]) -> dict[str, UnitLimits]:
    """The units that have a cgroup, by its path. Asking systemd for all its units would take several times as long."""
    if not systemd.is_running():
        return {}
    names = list(_unit_directories(kernel.tracking.mount_point)) if kernel.tracking else []
    shown = systemd.show(names, ("ControlGroup", "DropInPaths", *_LIMITS))
    units = {}
    for each in (each for each in shown if each.get("ControlGroup")):
        limits, drop_ins = parse_limits(each), tuple(each.get("DropInPaths", "").split())
        units[each["ControlGroup"]] = UnitLimits(each["Id"], limits, drop_ins, limits["pids"] in defaults[:1])
    return units


def parse_limits(properties: Mapping[str, str]) -> dict[str, Value]:
    def number(name: str) -> float:
        text = properties.get(name, "")
        return int(text) if text.isdigit() and int(text) < 2**62 else UNLIMITED

    # systemd falls back on the old MemoryLimit only while none of the newer settings is set.
    newer = any(number(name) != UNLIMITED for name in _NEWER_MEMORY)
    quota = re.findall(r"([0-9.]+)(us|ms|s|min|h)\b", properties.get("CPUQuotaPerSecUSec", ""))
    return {
        "memory": number("MemoryMax" if newer else "MemoryLimit"),
        "memory_high": number("MemoryHigh"),
        "swap": number("MemorySwapMax"),
        "cpus": sum(float(amount) * _SECONDS[unit] for amount, unit in quota) or UNLIMITED,
        "cpuset": ",".join(properties.get("AllowedCPUs", "").split()) or UNLIMITED,
        "pids": number("TasksMax"),
    }


def unit_subjects(units: Mapping[str, UnitLimits], reserved: Mapping[str, Values], kernel: Kernel) -> Iterator[Subject]:
    """The units, and the cgroups of kubelet's reservations, which need not be units."""
    for path in {**units, **reserved}:
        cgroups, unit = kernel.everywhere(path), units.get(path)
        live = kernel.parse(kernel.read(cgroups))
        if unit and not (kernel.tracking and is_directory(kernel.tracking.directory(path) or "")):
            continue  # the unit has just stopped
        kind, owner = ("unit", unit.name) if unit else ("kubernetes", path)
        setter = partial(_setter, kernel, cgroups)
        yield Subject(kind, owner, reserved.get(path, {}), live, setter, unit, cgroups=cgroups)


def _setter(kernel: Kernel, cgroups: Cgroups, limit: str, value: Value) -> str:
    """For a limit that systemd does not write."""
    return kernel.shell_writes(cgroups, {limit: value})


def default_tasks() -> tuple[Value, ...]:
    """DefaultTasksMax, and its values early in the boot: the default is 15% of pid_max, which sysctl raises later."""
    text = systemd.systemctl("show", "--property=DefaultTasksMax", "--value").strip() if systemd.is_running() else ""
    pid_max_at_boot = max(32768, 1024 * os.sysconf("SC_NPROCESSORS_CONF"))
    return (int(text), (pid_max_at_boot - 1) * 15 // 100, pid_max_at_boot * 15 // 100) if text.isdigit() else ()


def has_stock_user_tasks(unit: UnitLimits) -> bool:
    """Whether the unit is a user slice that still has the TasksMax that systemd ships."""
    if not re.fullmatch(r"user-[0-9]+\.slice", unit.name):
        return False
    setters = [path for path in unit.drop_ins if re.search(r"^\s*TasksMax\s*=", read_text(path) or "", re.MULTILINE)]
    return bool(setters) and setters[-1].endswith("/lib/systemd/system/user-.slice.d/10-defaults.conf")


def _unit_directories(directory: str) -> Iterator[str]:
    """The names of the units' cgroups. Only slices are searched: other units own the cgroups below them."""
    for leaf in list_directory(directory):
        name = leaf[1:] if leaf.startswith("_") else leaf  # systemd's escape for a name like a kernel file's
        if name.endswith(_TYPES) and re.fullmatch(r"[\w:.\\-]+(@[\w:.\\@-]+)?\.\w+", name, re.ASCII):
            yield name
            if name.endswith(".slice"):
                yield from _unit_directories(f"{directory}/{leaf}")
