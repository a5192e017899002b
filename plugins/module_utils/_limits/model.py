"""The limits that are compared, and whoever sets them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Union

from .._cgroups.limit_files import PAGE_SIZE, normal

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
# Programs judge by a finding's code, so it never changes. The module's documentation lists them.
CODES = {
    "enforced": ENFORCED,
    "kernel_differs": NOT_ENFORCED,
    "controller_off": NOT_ENFORCED,
    "ignored_key": NOT_ENFORCED,
    "outside_pod": NOT_ENFORCED,
    "systemd_not_told": WILL_REVERT,
    "written_directly": WILL_REVERT,
    "only_in_cgroup": WILL_REVERT,
    "needs_v2": UNSUPPORTED,
    "no_controller": UNSUPPORTED,
    "daemon_silent": UNKNOWN,
    "limits_untold": UNKNOWN,
    "outside_cgroup": UNKNOWN,
    "config_unreadable": UNKNOWN,
}
VERDICTS = (NOT_ENFORCED, WILL_REVERT, UNSUPPORTED, UNKNOWN, ENFORCED)  # worst first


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
    code: str
    reason: str = ""
    cure: str = ""
    intended: Value | None = None
    systemd: Value | None = None
    kernel: Value | None = None

    @property
    def verdict(self) -> str:
        return CODES[self.code]

    def described(self) -> dict[str, Any]:
        return {"verdict": self.verdict, **{key: plain(value) for key, value in vars(self).items()}}


def plain(value: Value | None) -> Value | None:
    """The value as results and commands write it."""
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
    return limit.startswith("memory") and abs(one - other) < PAGE_SIZE
