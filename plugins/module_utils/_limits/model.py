"""The limits that are compared, and whoever sets them."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Union

from .._cgroups.limit_files import normal

# Bytes, CPUs or tasks; a cpuset is its text.
Value = Union[float, str]
Values = Mapping[str, Value]

UNLIMITED = float("inf")
PROPERTIES = {
    "memory": "MemoryMax",
    "memory_high": "MemoryHigh",
    "cpus": "CPUQuota",
    "cpuset": "AllowedCPUs",
    "pids": "TasksMax",
}
ENFORCED, NOT_ENFORCED, WILL_REVERT = "enforced", "not_enforced", "will_revert"
UNSUPPORTED, UNKNOWN = "unsupported", "unknown"
VERDICTS = (NOT_ENFORCED, WILL_REVERT, UNSUPPORTED, UNKNOWN, ENFORCED)  # worst first
_PAGE = os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class Unit:
    name: str
    limits: Values  # each that systemd has a setting for
    drop_ins: tuple[str, ...] = ()


@dataclass(frozen=True)
class Subject:
    """A unit or a container."""

    kind: str
    owner: str
    intended: Values  # only the limits that the owner's own settings name
    kernel: Values  # a limit whose file is missing is left out
    setter: Callable[[str, Value], str]  # how this owner is given a limit
    unit: Unit | None = None  # the unit whose cgroup this is
    ignored: Mapping[str, str] = field(default_factory=dict)  # limit -> why the setting for it has no effect


@dataclass(frozen=True)
class Finding:
    kind: str
    owner: str
    limit: str
    verdict: str
    reason: str = ""
    cure: str = ""
    intended: Value | None = None
    systemd: Value | None = None
    kernel: Value | None = None

    def described(self) -> dict[str, Any]:
        return {key: plain(value) for key, value in vars(self).items()}


def plain(value: Value | None) -> Value | None:
    """As results and commands write it."""
    if not isinstance(value, float):
        return value
    return "max" if value == UNLIMITED else int(value) if value.is_integer() else round(value, 5)


def same(limit: str, one: Value, other: Value) -> bool:
    if one == other or UNLIMITED in (one, other):
        return one == other
    if isinstance(one, str) or isinstance(other, str):
        return normal("cpuset.cpus", str(one)) == normal("cpuset.cpus", str(other))
    if limit == "cpus":
        return round(abs(one - other), 6) < 0.01  # systemd keeps whole percents, so runtimes round up for it
    return limit.startswith("memory") and abs(one - other) < _PAGE
