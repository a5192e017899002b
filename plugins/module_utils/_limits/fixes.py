"""Builds the command that fixes a finding and leaves the owner's other limits unchanged. Pure."""

from __future__ import annotations

import shlex
from typing import Sequence

from .model import (
    CONTROLLERS,
    PROPERTIES,
    UNLIMITED,
    WILL_REVERT,
    LimitFinding,
    Subject,
    Value,
    Values,
    plain,
    same,
    systemd_writes,
)

_V1_SUBSTITUTES = {"memory_high": ", or use MemoryMax instead", "cpuset": ", or use CPUAffinity instead"}


def fix_for(finding: LimitFinding, findings: Sequence[LimitFinding], subject: Subject, *, unified: bool) -> str:
    """The fix for one of the owner's `findings`."""
    controller = CONTROLLERS[finding.limit]
    if finding.code == "enforced":
        return ""
    if finding.code == "needs_v2":
        return f"boot with systemd.unified_cgroup_hierarchy=1{_V1_SUBSTITUTES.get(finding.limit, '')}"
    if finding.code == "no_controller":
        wanted = "swapaccount=1" if finding.limit == "swap" else f"cgroup_enable={controller}"
        return f"boot with {wanted} and no cgroup_disable={controller}; in a container, delegate the controller"
    command = _command(finding, findings, subject, unified)
    if finding.code == "controller_off":
        return f"remove {controller} from DisableControllers= in the parent slices, then: {command}"
    return command


def set_property(unit: str, values: Values, *, persistent: bool = False) -> list[str]:
    """The arguments of systemctl. A scope does not outlive its processes, so its settings are never persistent."""
    runtime = [] if persistent and not unit.endswith(".scope") else ["--runtime"]
    settings = (f"{PROPERTIES[limit]}={_property_text(limit, value)}" for limit, value in values.items())
    return ["set-property", *runtime, *(["--"] if unit.startswith("-") else []), unit, *settings]


def wanted_value(finding: LimitFinding, subject: Subject) -> Value:
    """The value in the owner's definition or, if that has none, the value in the kernel."""
    undefined = not subject.defines(finding.limit) and finding.kernel not in (None, UNLIMITED)
    value = finding.kernel if undefined else finding.intended
    return UNLIMITED if value is None else value


def _command(finding: LimitFinding, findings: Sequence[LimitFinding], subject: Subject, unified: bool) -> str:
    limit, value = finding.limit, wanted_value(finding, subject)
    if subject.unit is None:
        return subject.setter(limit, value)
    # Any change to a unit makes systemd rewrite all its files, which would lose the limits that it does not know.
    values = {each.limit: wanted_value(each, subject) for each in findings if _only_the_kernel_has(each, subject)}
    # The runtime's own setting outlives the scope. On cgroup v1 only the runtime sets memory and swap together.
    by_runtime = subject.kind != "unit" and not subject.defines(limit) and limit != "memory_high"
    with_swap = limit == "memory" and not unified and "swap" in subject.intended
    if by_runtime or with_swap or not systemd_writes(limit, unified=unified):
        values.pop(limit, None)
        first = [_systemctl(subject.unit.name, values, persistent=False)] if values else []
        return " && ".join([*first, subject.setter(limit, value)])
    values = {limit: value, **values}
    return _systemctl(subject.unit.name, values, persistent=not all(map(subject.defines, values)))


def _only_the_kernel_has(finding: LimitFinding, subject: Subject) -> bool:
    """Whether the kernel has the wanted value, and systemd would write another."""
    if finding.verdict != WILL_REVERT or finding.systemd is None or finding.kernel is None:
        return False
    return same(finding.limit, wanted_value(finding, subject), finding.kernel)


def _systemctl(unit: str, values: Values, *, persistent: bool) -> str:
    return shlex.join(["systemctl", *set_property(unit, values, persistent=persistent)])


def _property_text(limit: str, value: Value) -> str:
    return f"{max(1, round(float(value) * 100))}%" if limit == "cpus" else str(plain(value))
