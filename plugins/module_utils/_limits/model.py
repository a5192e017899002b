"""The limits that are compared, and their owners."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Union

from .._cgroups.limit_files import PAGE_SIZE, normal
from .._host.codes import LIMITS
from .._host.findings import Finding

# Bytes, CPUs or tasks; a cpuset is its text. Swap is swap alone, also where a file holds memory plus swap.
Value = Union[float, str]
Values = Mapping[str, Value]

KINDS = ["unit", "lxc", "docker", "kubernetes"]
UNLIMITED = float("inf")
PROPERTIES = {
    "memory": "MemoryMax",
    "memory_high": "MemoryHigh",
    "swap": "MemorySwapMax",
    "cpus": "CPUQuota",
    "cpuset": "AllowedCPUs",
    "pids": "TasksMax",
}
CONTROLLERS = {
    **dict.fromkeys(("memory", "memory_high", "swap"), "memory"),
    "cpus": "cpu",
    "cpuset": "cpuset",
    "pids": "pids",
}
ENFORCED, NOT_ENFORCED, WILL_REVERT = "enforced", "not_enforced", "will_revert"
UNSUPPORTED, UNKNOWN = "unsupported", "unknown"
VERDICTS = (NOT_ENFORCED, WILL_REVERT, UNSUPPORTED, UNKNOWN, ENFORCED)  # worst first


@dataclass(frozen=True)
class UnitLimits:
    name: str
    limits: Values  # each limit that systemd has a setting for
    drop_ins: tuple[str, ...] = ()
    default_tasks: bool = False  # the unit's TasksMax is systemd's default


@dataclass(frozen=True)
class Subject:
    """A unit or a container."""

    kind: str
    owner: str
    intended: Values  # only the limits that the owner's own settings name
    kernel: Values  # a limit whose file is missing is left out
    setter: Callable[[str, Value], str]  # gives the owner's own command to set a limit
    unit: UnitLimits | None = None  # the unit whose cgroup this is
    ignored: Mapping[str, str] = field(default_factory=dict)  # limit -> why the setting for it has no effect
    cgroups: Mapping[str, str] = field(default_factory=dict)  # the cgroup's path in each hierarchy

    def defines(self, limit: str) -> bool:
        """Whether the owner's settings, or its unit's, ask for this limit."""
        if limit in self.intended or self.unit is None:
            return limit in self.intended
        is_default = limit == "pids" and self.unit.default_tasks
        return self.unit.limits.get(limit, UNLIMITED) != UNLIMITED and not is_default

    def with_total(self, values: Values, *, unified: bool) -> dict[str, Value]:
        """The values to write. On cgroup v1 one file holds memory plus swap, so swap is written with memory."""
        together = not unified and "memory" in values and "swap" in self.intended and "swap" in self.kernel
        return {"swap": self.intended["swap"], **values} if together else dict(values)


@dataclass(frozen=True)
class LimitFinding(Finding):
    """A finding with the values that were compared. The subject is the limit's owner."""

    kind: str = ""
    limit: str = "all"
    intended: Value | None = None
    systemd: Value | None = None
    kernel: Value | None = None
    repairable: bool = False  # by writing the intended value

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind, self.subject, self.limit

    @property
    def verdict(self) -> str:
        return LIMITS[self.code].verdict

    def described(self) -> dict[str, Any]:
        values = {side: plain(getattr(self, side)) for side in ("intended", "systemd", "kernel")}
        return {"owner": self.subject, **self.describe("verdict", "kind", "limit", "repairable"), **values}


def plain(value: Value | None) -> Value | None:
    """The value as shown in results and commands."""
    if not isinstance(value, float):
        return value
    return "max" if value == UNLIMITED else int(value) if value.is_integer() else round(value, 5)


def systemd_writes(limit: str, *, unified: bool) -> bool:
    """Whether systemd writes this limit's file, and so overwrites what anyone else wrote."""
    return unified or limit in ("memory", "cpus", "pids")


def same(limit: str, one: Value, other: Value) -> bool:
    if one == other or UNLIMITED in (one, other):
        return one == other
    if isinstance(one, str) or isinstance(other, str):
        return normal("cpuset.cpus", str(one)) == normal("cpuset.cpus", str(other))
    if limit == "cpus":
        return round(abs(one - other), 6) < 0.01  # systemd keeps whole percents, so runtimes round up for it
    return CONTROLLERS[limit] == "memory" and abs(one - other) < PAGE_SIZE
