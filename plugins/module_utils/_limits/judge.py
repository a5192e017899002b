"""Compares the intended limits with systemd's and the kernel's. Pure."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection, Iterator

from .._cgroups.limit_files import cpus_of
from .fixes import fix_for
from .model import CONTROLLERS, PROPERTIES, UNLIMITED, LimitFinding, Subject, Value, plain, same, systemd_writes

_REPAIRABLE = ("kernel_differs", "systemd_not_told", "written_directly")


def judge(subject: Subject, *, offered: Collection[str], unified: bool, cpus: str = "") -> list[LimitFinding]:
    """One finding for each limit that the owner, systemd or the kernel has. `cpus` lists all CPUs of the host."""
    found = list(_compare_all(subject, offered, unified, cpus))
    return [replace(finding, cure=fix_for(finding, found, subject, unified=unified)) for finding in found]


def _compare_all(subject: Subject, offered: Collection[str], unified: bool, cpus: str) -> Iterator[LimitFinding]:
    for limit in PROPERTIES:
        setting = subject.unit.limits.get(limit) if subject.unit else None
        intended = subject.intended.get(limit, UNLIMITED if setting is None else setting)
        kernel = _kernel_value(subject, limit, unified)
        if intended == UNLIMITED and _limits_nothing(limit, kernel, unified, cpus):
            continue
        written = systemd_writes(limit, unified=unified)
        # kubelet passes its cpuset to systemd and also writes the file, so the limit is enforced.
        in_force = limit == "cpuset" and kernel is not None and same(limit, intended, kernel)
        setting_alone = limit not in subject.intended and intended != UNLIMITED and not in_force
        if not written and (setting_alone or limit == "memory_high"):
            code, reason = "needs_v2", f"systemd ignores {PROPERTIES[limit]} on cgroup v1"
        elif limit not in offered:
            lacks = "swap accounting" if limit == "swap" else f"{CONTROLLERS[limit]} controller"
            code, reason = "no_controller", f"this host has no {lacks}"
        else:
            setting = setting if written else None
            code, reason = _compare(subject, limit, intended, setting, kernel)
        repairable = code in _REPAIRABLE and (subject.defines(limit) or kernel == UNLIMITED)
        yield LimitFinding(
            code,
            subject.owner,
            reason,
            kind=subject.kind,
            limit=limit,
            intended=intended,
            systemd=setting,
            kernel=kernel,
            repairable=repairable,
        )


def _kernel_value(subject: Subject, limit: str, unified: bool) -> Value | None:
    """On cgroup v1, swap is the total minus the intended memory, so that a wrong memory limit is one finding."""
    value = subject.kernel.get(limit)
    if limit != "swap" or unified or value is None or value == UNLIMITED or "memory" not in subject.intended:
        return value
    memory, intended = float(subject.kernel["memory"]), float(subject.intended["memory"])
    return value if same("memory", memory, intended) else max(0, float(value) + memory - intended)


def _limits_nothing(limit: str, kernel: Value | None, unified: bool, cpus: str) -> bool:
    if kernel in (None, UNLIMITED):
        return True
    # On cgroup v1 a cpuset is always filled in.
    return limit == "cpuset" and (not unified or (bool(cpus) and cpus_of(str(kernel)) >= cpus_of(cpus)))


def _compare(
    subject: Subject, limit: str, intended: Value, setting: Value | None, kernel: Value | None
) -> tuple[str, str]:
    """The code and the reason."""
    if limit in subject.ignored:
        return "ignored_key", subject.ignored[limit]
    if kernel is None:
        return "controller_off", f"the {CONTROLLERS[limit]} controller is not enabled for the cgroup"
    if same(limit, intended, kernel):
        if subject.unit is None or setting is None or same(limit, setting, kernel):
            return "enforced", ""
        rewrite = f"when it next rewrites {subject.unit.name}"
        return "systemd_not_told", f"systemd does not know this limit, and will write {plain(setting)} {rewrite}"
    # The kernel does not let systemd empty the cpuset of a cgroup that has processes.
    rewritten = (limit, setting) != ("cpuset", UNLIMITED)
    if kernel != UNLIMITED and rewritten and setting is not None and same(limit, setting, intended):
        reverts = f"systemd will restore {plain(setting)}"
        return "written_directly", f"the limit was written directly to the cgroup, and {reverts}"
    if intended == UNLIMITED:
        return "only_in_cgroup", "the limit is set only in the cgroup, so a restart loses it"
    held = "no limit" if kernel == UNLIMITED else f"{plain(kernel)} instead"
    return "kernel_differs", f"the kernel has {held}"
