"""Pods and containers, and the methods for them that every client has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Protocol

POD, STATIC_POD, CONTAINER = "pod", "static_pod", "container"
LONGEST_GRACE = 30  # seconds
POD_SOURCE = "kubernetes.io/config.source"
POD_GRACE = "io.kubernetes.pod.terminationGracePeriod"
POD_UID, POD_NAME = "io.kubernetes.pod.uid", "io.kubernetes.pod.name"
NAME_LABELS = ("io.kubernetes.pod.namespace", POD_NAME, "io.kubernetes.container.name")  # NAMESPACE/POD/CONTAINER


@dataclass(frozen=True)
class Placement:
    parent_driver: str  # of whoever named the parent cgroup, which for a pod is kubelet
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
    orchestrated: bool = False  # something else replaces it when it stops
    paused: bool = False
    placement: Placement | None = None


class Client(Protocol):
    def with_timeout(self, timeout: float) -> Client:
        """The same client, with this many seconds for each answer."""

    def workloads(self) -> list[Workload]:
        """Its pods, and the running containers that belong to none."""

    def network_ready(self) -> bool:
        """Whether the network of a pod can be released now."""

    def on_host_network(self, pod_id: str) -> bool:
        """Whether the pod is known to have no network of its own."""

    def running_in(self, pod_ids: Collection[str]) -> dict[str, int]:
        """The id of each container that runs in these pods -> the seconds that it gets to stop."""

    def stop_container(self, container_id: str, *, grace: int) -> None:
        """Sends its stop signal, and kills it after `grace` seconds."""

    def remove_pod(self, pod_id: str) -> None:
        """Kills what still runs in it, and removes it. One that is gone is no error."""


def pod_kind(source: str | None) -> str:
    return STATIC_POD if source in ("file", "http") else POD


def grace_period(annotation: str | None) -> int:
    return min(int(annotation), LONGEST_GRACE) if annotation and annotation.isdecimal() else LONGEST_GRACE
