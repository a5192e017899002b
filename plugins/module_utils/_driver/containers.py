"""Restores Docker's containers to their state before a switch: running, paused or stopped."""

from __future__ import annotations

from typing import Any, Collection, Iterator, Mapping, Sequence

from .._runtimes.clients.docker_api import POD_MEMBER, Docker, DockerError
from .._runtimes.placement import placed

# When the daemon starts, it starts every container with such a policy, even if someone had stopped the container.
_STARTED_WITH_THE_DAEMON = ("always", "on-failure")


def inspect_all(docker: Docker) -> Iterator[dict[str, Any]]:
    """The details of each container that belongs to no pod, including stopped containers."""
    listed = docker.containers(stopped_too=True)
    return docker.inspect_each(item for item in listed if POD_MEMBER not in (item.get("Labels") or {}))


def keeps_temporary_containers(info: Mapping[str, Any]) -> bool:
    """Whether --rm containers surely survive Docker's restart. Up to 24.0.7 they are removed despite live-restore."""
    major = str(info.get("ServerVersion")).partition(".")[0]
    return bool(info.get("LiveRestoreEnabled")) and major.isdigit() and int(major) >= 25


def policies_to_suspend(docker: Docker) -> dict[str, dict[str, Any]]:
    """The id of each stopped container that a restart of Docker would start -> its restart policy."""
    return {
        details["Id"]: policy
        for details in inspect_all(docker)
        for policy in [details["HostConfig"].get("RestartPolicy") or {}]
        if details["State"]["Status"] == "exited" and policy.get("Name") in _STARTED_WITH_THE_DAEMON
    }


def set_policies(docker: Docker, policies: Mapping[str, Mapping[str, Any]]) -> None:
    """Sets restart policies, which starts nothing. A container that has been removed is skipped."""
    for container_id, policy in policies.items():
        docker.request_unless_gone("POST", f"/containers/{container_id}/update", content={"RestartPolicy": policy})


def restart_containers(docker: Docker, ids: Sequence[str], driver: str | None) -> list[str]:
    """Starts the containers that Docker's restart stopped, and restarts any that live-restore kept in old cgroups."""
    running = {item.id: item for item in placed(docker.workloads())}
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


def pause_again(docker: Docker, ids: Collection[str]) -> None:
    for item in docker.workloads():
        if item.id in ids and not item.paused:
            docker.request("POST", f"/containers/{item.id}/pause")


def _left_stopped(docker: Docker, container_id: str) -> bool:
    """Whether the container exists and is stopped. Docker gives the same error for --rm and for a missing network."""
    details = docker.inspect(container_id)
    if details is None or details["HostConfig"].get("AutoRemove"):
        return False
    return details["State"]["Status"] in ("created", "exited")
