"""Removes the pods of the old driver."""

from __future__ import annotations

from contextlib import suppress
from typing import Sequence

from .._host.errors import BerthError
from .._runtimes.workloads import Client, Workload


def remove_pods(client: Client, pods: Sequence[Workload]) -> None:
    """Removes host-network pods last: releasing another pod's address may need the CNI agent or the API server."""
    last = {pod.id for pod in pods if client.on_host_network(pod.id)}
    for group in filter(None, ({pod.id for pod in pods} - last, last)):
        _stop_together(client, client.running_in(group))
        for pod_id in sorted(group):
            client.remove_pod(pod_id)


def _stop_together(client: Client, graces: dict[str, int]) -> None:
    """Stops containers gracefully, and ignores failures: the removal that follows reports any that matter."""
    from concurrent.futures import ThreadPoolExecutor  # a run with nothing to do should not pay for it

    with ThreadPoolExecutor(32) as pool:
        for future in [pool.submit(client.stop_container, each, grace=grace) for each, grace in graces.items()]:
            with suppress(BerthError):
                future.result()
