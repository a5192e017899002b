"""The facts about a host or an image that are known before any runtime's config is read."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Dict, Optional, Tuple

from .._changes.tree import Tree
from .._host.errors import BerthError
from .launch import Launch

Releases = Dict[str, Optional[Tuple[int, ...]]]

CRI_DOCKER = "cri-docker"  # a service with no driver of its own
_DISTRIBUTIONS = {
    "k3s": ("/var/lib/rancher/k3s/", "/run/k3s/"),
    "RKE2": ("/var/lib/rancher/rke2/",),
    "k0s": ("/var/lib/k0s/", "/run/k0s/"),
    "MicroK8s": ("/var/snap/microk8s/",),
}


@dataclass(frozen=True)
class Service:
    unit: str
    pid: int = 0
    managed: bool = False  # systemd runs the daemon, or has tried to
    bound_to: frozenset[str] = frozenset()  # units whose restart also restarts this unit
    stopping: bool = False
    locked: bool = False  # the unit is masked, or refuses a manual start or stop
    failure: str = ""  # how the unit fails, unless it was stopped on purpose

    @property
    def wanted(self) -> bool:
        """Whether the daemon is running, or should be running but has failed."""
        return bool(self.pid) or self.managed


@dataclass(frozen=True)
class Installation:
    tree: Tree
    services: dict[str, Service]  # of every runtime, installed or not
    offline: bool = False  # no program may be run or asked
    has_systemd: bool = True  # systemd is running, or the image would boot systemd
    cgroup_mode: str | None = None
    command_lines: dict[str, list[str]] = field(default_factory=dict)  # of the daemons that run
    releases: Releases = field(default_factory=dict)  # a cache, filled on demand

    def refuse_generated(self, name: str, launch: Launch) -> None:
        """Raises if a Kubernetes distribution writes this program's configuration."""
        named = " ".join(filter(None, [launch.path("config", "c"), launch.value("container-runtime-endpoint")]))
        for distribution, directories in _DISTRIBUTIONS.items():
            embedded = name in ("kubelet", "containerd") and not launch.files and self.tree.exists(directories[0])
            if embedded or any(directory in named for directory in directories):
                raise BerthError(
                    f"{distribution} rewrites the configuration of its {name} at each start, which would undo "
                    f"an edit; set the driver in {distribution}'s own options or template"
                )


def parse_release(text: str) -> tuple[int, ...] | None:
    match = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, match.groups())) if match else None
