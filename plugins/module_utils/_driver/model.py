"""What a switch is asked for, what is read for it, and what it plans."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from .._changes.tree import Edit
from .._runtimes.config import Config
from .._runtimes.installation import CRI_DOCKER
from .._runtimes.workloads import Workload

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
    edited: Mapping[str, Config]  # each component whose files change -> what they say afterwards
    warnings: list[str]


@dataclass(frozen=True)
class Plan:
    edits: list[Edit] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    restarts: list[str] = field(default_factory=list)  # what it takes to put the files in force, in order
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
    """What the host says against a plan."""

    foreign_parents: Sequence[str] = ()  # containers whose cgroup-parent the systemd driver rejects
    rejections: Mapping[str, str] = field(default_factory=dict)  # daemon -> why it would reject its present files
    stuck_pods: Sequence[str] = ()  # whose network cannot be released
    unwritable: Mapping[str, str] = field(default_factory=dict)  # file -> why it cannot be replaced
    lost: Sequence[str] = ()  # containers that Docker would remove as it stops them
