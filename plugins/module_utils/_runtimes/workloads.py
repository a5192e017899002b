"""The pods and containers that a switch would disturb, and their removal."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Callable, Sequence

from .._host.errors import BerthError
from .clients.cri import Cri
from .clients.docker_api import Docker, DockerError
from .placement import Placement, placements

POD, STATIC_POD, CONTAINER = "pod", "static_pod", "container"
LONGEST_GRACE = 30
_DOCKER_TYPE = "io.kubernetes.docker.type"
_SOURCE = "kubernetes.io/config.source"
_GRACE = "io.kubernetes.pod.terminationGracePeriod"
_ORCHESTRATED = ("com.docker.swarm.task.id", "com.hashicorp.nomad.alloc_id")


@dataclass(frozen=True)
class Workload:
    kind: str
    name: str  # namespace/name for a pod
    id: str  # of the sandbox for a pod
    running: bool
    created_at: float
    handler: str = ""
    orchestrated: bool = False  # something else replaces it when it stops
    placement: Placement | None = None


def cri_pods(cri: Cri) -> list[Workload]:
    return _placed([
        Workload(
            _pod_kind(box.annotations.get(_SOURCE)), f"{box.namespace}/{box.name}", box.id, box.ready, box.created_at,
            box.handler,
        )
        for box in cri.sandboxes()
    ])  # fmt: skip


def docker_workloads(docker: Docker) -> list[Workload]:
    """Its running containers, oldest first; those of a pod count as one."""
    found = []
    for item in reversed(docker.containers()):
        labels = item.get("Labels") or {}
        if _DOCKER_TYPE not in labels:
            name = min(item.get("Names") or [item["Id"]], key=lambda name: name.count("/")).lstrip("/")
            orchestrated = any(label in labels for label in _ORCHESTRATED)
            found.append(Workload(CONTAINER, name, item["Id"], True, item["Created"], orchestrated=orchestrated))
        elif labels[_DOCKER_TYPE] == "podsandbox":
            name = f"{labels.get('io.kubernetes.pod.namespace')}/{labels.get('io.kubernetes.pod.name')}"
            kind = _pod_kind(labels.get(f"annotation.{_SOURCE}"))
            found.append(Workload(kind, name, item["Id"], True, item["Created"]))
    return _placed(found)


def remove_pods(runtime: Cri | Docker, pods: Sequence[Workload]) -> None:
    """Pods on the host's network go last: releasing another's address may need the CNI agent or the API server."""
    if isinstance(runtime, Docker):
        _remove_docker_pods(runtime, {pod.id for pod in pods})
        return
    last = {pod.id for pod in pods if runtime.on_host_network(pod.id)}
    for group in ({pod.id for pod in pods} - last, last):
        _together([
            partial(runtime.stop_container, container.id, grace=_grace(container.annotations.get(_GRACE)))
            for container in runtime.containers()
            if container.sandbox_id in group and container.state == "running"
        ])  # fmt: skip
        for sandbox_id in sorted(group):
            runtime.stop_sandbox(sandbox_id)
            runtime.remove_sandbox(sandbox_id)


def revive_containers(docker: Docker, ids: Sequence[str], driver: str | None) -> list[str]:
    """Starts those that the daemon's restart stopped, and restarts those that live-restore kept in the old place."""
    running = {item.id: item for item in docker_workloads(docker)}
    failures = []
    for container_id in ids:
        placement = running[container_id].placement if container_id in running else None
        try:
            if container_id not in running:
                docker.request("POST", f"/containers/{container_id}/start")
            elif placement and placement.runtime_driver != driver:
                docker.request("POST", f"/containers/{container_id}/restart")
        except DockerError as error:
            if error.status not in (404, 409) or _left_stopped(docker, container_id):
                failures.append(str(error))
    return failures


def _left_stopped(docker: Docker, container_id: str) -> bool:
    """Docker answers alike for one that --rm removes and for one whose network is missing."""
    details = docker.inspect(container_id)
    if details is None or details["HostConfig"].get("AutoRemove"):
        return False
    return details["State"]["Status"] in ("created", "exited")


def _remove_docker_pods(docker: Docker, sandbox_ids: set[str]) -> None:
    """kubelet releases their addresses later, from its checkpoints."""
    members = {
        item["Id"]: _grace(labels.get(f"annotation.{_GRACE}"))
        for item in docker.containers(stopped_too=True)
        for labels in [item.get("Labels") or {}]
        if labels.get("io.kubernetes.sandbox.id") in sandbox_ids
    }
    _together([partial(docker.request, "POST", f"/containers/{one}/stop", t=grace) for one, grace in members.items()])
    for container_id in [*members, *sorted(sandbox_ids)]:
        try:
            docker.request("DELETE", f"/containers/{container_id}", force=1, v=1)
        except DockerError as error:
            if error.status != 404:
                raise


def _together(stops: Sequence[Callable[[], object]]) -> None:
    """A graceful stop is a courtesy: the removal that follows reports what really fails."""
    from concurrent.futures import ThreadPoolExecutor  # a run with nothing to do should not pay for it

    with ThreadPoolExecutor(32) as pool:
        for future in [pool.submit(stop) for stop in stops]:
            with suppress(BerthError):
                future.result()


def _grace(annotation: str | None) -> int:
    return min(int(annotation), LONGEST_GRACE) if annotation and annotation.isdecimal() else LONGEST_GRACE


def _pod_kind(source: str | None) -> str:
    return STATIC_POD if source in ("file", "http") else POD


def _placed(workloads: list[Workload]) -> list[Workload]:
    places = placements() if any(item.running for item in workloads) else {}
    return [replace(item, placement=places.get(item.id)) for item in workloads]
