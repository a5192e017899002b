"""Sets intent, systemd and the kernel side by side. Pure."""

from __future__ import annotations

import shlex
from typing import Collection, Iterator

from .model import (
    PROPERTIES,
    UNLIMITED,
    Finding,
    Subject,
    Value,
    plain,
    same,
)

_CONTROLLERS = {"memory": "memory", "memory_high": "memory", "cpus": "cpu", "cpuset": "cpuset", "pids": "pids"}
_BOOT_V2 = "boot with systemd.unified_cgroup_hierarchy=1"


def set_property(unit: str, limit: str, value: Value) -> str:
    text = f"{max(1, round(float(value) * 100))}%" if limit == "cpus" and value != UNLIMITED else plain(value)
    # A scope does not outlive its processes, so its setting should not either.
    runtime = ["--runtime"] if unit.endswith(".scope") else []
    setting = f"{PROPERTIES[limit]}={'' if value == UNLIMITED else text}"
    return shlex.join(["systemctl", "set-property", *runtime, unit, setting])


def judge(subject: Subject, *, offered: Collection[str], unified: bool) -> Iterator[Finding]:
    """One finding for each limit that any of the three has."""
    for limit in PROPERTIES:
        setting = subject.unit.limits.get(limit) if subject.unit else None
        intended = subject.intended.get(limit, UNLIMITED if setting is None else setting)
        kernel = subject.kernel.get(limit)
        v1_cpuset = limit == "cpuset" and not unified  # always filled in, and never written by systemd
        if intended == UNLIMITED and (kernel in (None, UNLIMITED) or v1_cpuset):
            continue
        # kubelet tells systemd its cpuset and writes the file as well, which then holds.
        left_to_systemd = limit not in subject.intended and (kernel is None or not same(limit, intended, kernel))
        if not unified and (limit == "memory_high" or (v1_cpuset and left_to_systemd)):
            cure = f"{_BOOT_V2}, or use {'CPUAffinity' if v1_cpuset else 'MemoryMax'} instead"
            outcome = "needs_v2", f"systemd ignores {PROPERTIES[limit]} on cgroup v1", cure
        elif limit not in offered:
            name = _CONTROLLERS[limit]
            cure = f"boot with cgroup_enable={name} and no cgroup_disable={name}; in a container, have it delegated"
            outcome = "no_controller", f"this host has no {name} controller", cure
        else:
            setting = None if v1_cpuset else setting
            outcome = _compare(subject, limit, intended, setting, kernel)
        yield Finding(subject.kind, subject.owner, limit, *outcome, intended, setting, kernel)


def _compare(
    subject: Subject, limit: str, intended: Value, setting: Value | None, kernel: Value | None
) -> tuple[str, str, str]:
    """The code, its reason and the cure."""
    if limit in subject.ignored:
        return "ignored_key", subject.ignored[limit], subject.setter(limit, intended)
    if kernel is None:
        name = _CONTROLLERS[limit]
        cure = f"take {name} out of DisableControllers= in the slices above it, then: {subject.setter(limit, intended)}"
        return "controller_off", f"the {name} controller is not enabled for its cgroup", cure
    if same(limit, intended, kernel):
        if subject.unit is None or setting is None or same(limit, setting, kernel):
            return "enforced", "", ""
        reason = f"systemd was not told, and will write {plain(setting)} when it next rewrites {subject.unit.name}"
        return "systemd_not_told", reason, set_property(subject.unit.name, limit, intended)
    if kernel != UNLIMITED and setting is not None and same(limit, setting, intended):
        reason = f"it was written straight into the cgroup, and systemd will put {plain(setting)} back"
        return "written_directly", reason, subject.setter(limit, kernel)
    if intended == UNLIMITED:
        return "only_in_cgroup", "it is set only in the cgroup, so a restart loses it", subject.setter(limit, kernel)
    held = "no limit" if kernel == UNLIMITED else f"{plain(kernel)} instead"
    return "kernel_differs", f"the kernel has {held}", subject.setter(limit, intended)
