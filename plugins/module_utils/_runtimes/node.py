"""A host as it was observed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Collection

from .clients.cri import Cri
from .clients.docker_api import Docker
from .config import Config
from .containerd.config import ContainerdConfig
from .installation import Installation
from .workloads import CONTAINER, Workload

CRI_DOCKER = "cri-docker"


@dataclass(frozen=True)
class Service:
    unit: str
    pid: int = 0
    managed: bool = False  # systemd runs it, or has tried to
    bound_to: frozenset[str] = frozenset()  # units whose restart restarts this one
    stopping: bool = False

    @property
    def wanted(self) -> bool:
        """It runs, or has failed while it should."""
        return bool(self.pid) or self.managed


@dataclass
class Component:
    config: Config
    service: Service
    live: str | None = None
    live_handlers: dict[str, str | None] = field(default_factory=dict)
    answer: str | None = None  # what it tells kubelet to use
    silence: str = ""  # why a running daemon gave no answer
    client: Cri | Docker | None = None
    workloads: list[Workload] = field(default_factory=list)


@dataclass
class Node:
    installation: Installation
    components: dict[str, Component]
    cgroup_mode: str | None = None
    cri_docker: Service = field(default_factory=lambda: Service(f"{CRI_DOCKER}.service"))
    runtime_name: str = ""  # kubelet's
    follows_runtime: bool = False  # kubelet takes the runtime's answer over its own setting

    @property
    def runtime(self) -> Component | None:
        return self.components.get(self.runtime_name)

    @property
    def pods(self) -> list[Workload]:
        return [item for item in self.runtime.workloads if item.kind != CONTAINER] if self.runtime else []

    @property
    def containers(self) -> list[Workload]:
        docker = self.components.get("docker")
        return [item for item in docker.workloads if item.kind == CONTAINER] if docker else []

    def service(self, name: str) -> Service:
        return self.cri_docker if name == CRI_DOCKER else self.components[name].service

    def configured(self, name: str) -> str | None:
        config = self.components[name].config
        if config.not_applicable:
            return None
        return (
            self.runtime.config.driver if name == "kubelet" and self.follows_runtime and self.runtime else config.driver
        )

    def drivers_of(self, pod: Workload, excluded: Collection[str]) -> set[str | None]:
        """Those that made its cgroup. A sandbox keeps them for life; for a dead one they are inferred."""
        if self.runtime is None:
            return set()
        config, live = self.runtime.config, self.runtime.live
        drivers = {pod.placement.parent_driver if pod.placement else self.components["kubelet"].live}
        if isinstance(config, ContainerdConfig):
            handler = pod.handler or config.default_handler
            if handler in excluded or handler not in config.handlers:
                return drivers
            live = self.runtime.live_handlers.get(handler)
        return drivers | {pod.placement.runtime_driver if pod.placement else live}
