"""Removes the pods of the old driver, and starts Docker's containers again."""

from __future__ import annotations

from contextlib import suppress
from typing import Sequence

from .._host.errors import BerthError
from .._runtimes.clients.docker_api import Docker, DockerError
from .._runtimes.placement import placed
from .._runtimes.workloads import Client, Workload


def remove_pods(client: Client, pods: Sequence[Workload]) -> None:
    """Removes those on the host's network last: releasing another's address may need the CNI agent or API server."""
    last = {pod.id for pod in pods if client.on_host_network(pod.id)}
    for group in filter(None, ({pod.id for pod in pods} - last, last)):
        _stop_together(client, client.running_in(group))
        for pod_id in sorted(group):
            client.remove_pod(pod_id)


def revive_containers(docker: Docker, ids: Sequence[str], driver: str | None) -> list[str]:
    """Starts those that the daemon's restart stopped, and restarts those that live-restore kept in the old place."""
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


def _left_stopped(docker: Docker, container_id: str) -> bool:
    """Whether it exists and stays down. Docker answers alike for one that --rm removes and one with no network."""
    details = docker.inspect(container_id)
    if details is None or details["HostConfig"].get("AutoRemove"):
        return False
    return details["State"]["Status"] in ("created", "exited")


def _stop_together(client: Client, graces: dict[str, int]) -> None:
    """Stops containers gracefully, and ignores failures: the removal that follows reports those that matter."""
    from concurrent.futures import ThreadPoolExecutor  # a run with nothing to do should not pay for it

    with ThreadPoolExecutor(32) as pool:
        for future in [pool.submit(client.stop_container, one, grace=grace) for one, grace in graces.items()]:
            with suppress(BerthError):
                future.result()
