"""Pods and containers, and the interface that every runtime's client implements."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Protocol

POD, STATIC_POD, CONTAINER = "pod", "static_pod", "container"
MAX_GRACE = 30  # seconds
POD_SOURCE = "kubernetes.io/config.source"
POD_GRACE = "io.kubernetes.pod.terminationGracePeriod"
POD_UID, POD_NAME = "io.kubernetes.pod.uid", "io.kubernetes.pod.name"
NAME_LABELS = ("io.kubernetes.pod.namespace", POD_NAME, "io.kubernetes.container.name")  # NAMESPACE/POD/CONTAINER


@dataclass(frozen=True)
class Placement:
    parent_driver: str  # the driver that named the parent cgroup: for a pod, kubelet's
    runtime_driver: str
    pid: int


@dataclass(frozen=True)
class Workload:
    kind: str
    name: str  # namespace/name for a pod
    id: str  # of the sandbox for a pod
    running: bool
    created_at: float
    handler: str = ""
    orchestrated: bool = False  # an orchestrator replaces the container when it stops
    paused: bool = False
    placement: Placement | None = None


class Client(Protocol):
    def with_timeout(self, timeout: float) -> Client:
        """The same client, with this many seconds for each answer."""

    def workloads(self) -> list[Workload]:
        """The runtime's pods, and the running containers that belong to no pod."""

    def network_ready(self) -> bool:
        """Whether the network of a pod can be released now."""

    def on_host_network(self, pod_id: str) -> bool:
        """Whether the pod is known to have no network of its own."""

    def running_in(self, pod_ids: Collection[str]) -> dict[str, int]:
        """The id of each container that runs in these pods -> its grace period in seconds."""

    def stop_container(self, container_id: str, *, grace: int) -> None:
        """Sends the container's stop signal, and kills the container after `grace` seconds."""

    def remove_pod(self, pod_id: str) -> None:
        """Kills the pod's remaining processes, and removes the pod. A pod that is already gone is not an error."""


def pod_kind(source: str | None) -> str:
    return STATIC_POD if source in ("file", "http") else POD


def grace_period(annotation: str | None) -> int:
    return min(int(annotation), MAX_GRACE) if annotation and annotation.isdecimal() else MAX_GRACE
