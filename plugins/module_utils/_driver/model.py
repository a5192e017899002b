"""The request, the facts, the plan and the journal of a cgroup driver switch."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Mapping, Sequence

from .._changes.journal import Journal
from .._changes.tree import Edit
from .._host.errors import BerthError
from .._host.quantities import parse_duration
from .._host.stored import optional
from .._runtimes.config import Config
from .._runtimes.installation import CRI_DOCKER
from .._runtimes.workloads import Workload

STATE = "/var/lib/berth/cgroup-driver"
EDITABLE = ("containerd", "docker", "kubelet")
RESTART_ORDER = ("containerd", "docker", CRI_DOCKER, "kubelet")


@dataclass(frozen=True)
class Request:
    driver: str
    components: Sequence[str] | None = None
    require: Sequence[str] = ()
    enable_cri: bool = False
    exclude_handlers: Sequence[str] = ()
    restart_services: bool = True
    allow_disruption: bool = False
    allowed_pods: Sequence[str] = ()
    offline: bool = False
    root: str = "/"
    timeout: float = 180


@dataclass(frozen=True)
class Selection:
    names: list[str]  # of the components to switch
    warnings: list[str]


@dataclass(frozen=True)
class Draft:
    """The edits to the selected components, made in memory."""

    edits: list[Edit]
    edited: Mapping[str, Config]  # each component whose files change -> its config afterwards
    warnings: list[str]


@dataclass(frozen=True)
class Plan:
    edits: list[Edit] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    restarts: list[str] = field(default_factory=list)  # the services to restart, in order
    pods: list[Workload] = field(default_factory=list)  # to remove
    containers: list[Workload] = field(default_factory=list)  # to restart

    @property
    def disturbed(self) -> list[Workload]:
        return [item for item in self.pods + self.containers if item.running]

    @property
    def touches_services(self) -> bool:
        return bool(self.restarts or self.pods or self.containers)


@dataclass(frozen=True)
class Obstacles:
    """Conditions on the host that may block a plan."""

    foreign_parents: Sequence[str] = ()  # containers whose cgroup-parent the systemd driver rejects
    rejections: Mapping[str, str] = field(default_factory=dict)  # daemon -> why it would reject its present files
    stuck_pods: Sequence[str] = ()  # pods whose network cannot be released
    unwritable: Mapping[str, str] = field(default_factory=dict)  # file -> why it cannot be replaced
    lost: Sequence[str] = ()  # containers that Docker would remove when it stops them


@dataclass
class DriverJournal(Journal):
    directory: ClassVar[str] = STATE

    containers: list[str] = field(default_factory=list)  # Docker containers that must run again
    static_pods: list[str] = field(default_factory=list)  # static pods that must run again
    removed_pods: list[str] = field(default_factory=list)
    dependants: tuple[str, ...] = optional(())  # active units that systemd stops along with the services
    paused: tuple[str, ...] = optional(())  # the `containers` that must be paused again
    policies: Mapping[str, Mapping[str, Any]] | None = optional(None)  # suspended restart policies


def request_options(params: Mapping[str, Any]) -> dict[str, Any]:
    """The module options that were given, as the fields of a request to switch the driver or the mode."""
    timeout = parse_duration(params["timeout"], option="timeout")
    if timeout < 10:
        raise BerthError("timeout: must be at least 10 s, so that a daemon's health can be checked", option="timeout")
    return {name: value for name, value in {**params, "timeout": timeout}.items() if value is not None}
