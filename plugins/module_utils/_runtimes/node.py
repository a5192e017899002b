"""The observed runtimes of a host or an image. Nothing here reads the host again."""

from __future__ import annotations

from dataclasses import dataclass

from .installation import Installation, Service
from .kubelet.runtime import Kubelet
from .runtime import Runtime
from .workloads import CONTAINER, Workload


@dataclass(frozen=True)
class ObservedNode:
    installation: Installation
    runtimes: dict[str, Runtime]  # only the installed runtimes
    kubelet: Kubelet | None = None

    @property
    def components(self) -> dict[str, Runtime]:
        """Every component that has a driver: the runtimes, then kubelet."""
        return {**self.runtimes, "kubelet": self.kubelet} if self.kubelet else self.runtimes

    @property
    def runtime_name(self) -> str:
        """The name of kubelet's runtime, installed or not; empty if no kubelet is set up."""
        return self.kubelet.runtime_name if self.kubelet else ""

    @property
    def runtime(self) -> Runtime | None:
        """kubelet's runtime."""
        return self.runtimes.get(self.runtime_name)

    @property
    def pods(self) -> list[Workload]:
        return self.kubelet.pods if self.kubelet else []

    @property
    def containers(self) -> list[Workload]:
        """The running containers that belong to no pod."""
        return [item for runtime in self.runtimes.values() for item in runtime.workloads if item.kind == CONTAINER]

    def service(self, name: str) -> Service:
        return self.installation.services[name]
