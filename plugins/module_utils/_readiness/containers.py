"""Asks Docker and the CRI runtimes for the names and the mounts of their running containers.

Podman has no daemon to ask, so only the names of its containers are found.
"""

from __future__ import annotations

from .._host.errors import BerthError
from .._runtimes.clients import grpc
from .._runtimes.clients.cri import Cri, running_runtimes
from .._runtimes.clients.docker_api import Docker, running_docker
from .._runtimes.supervisors import Supervised, find_supervised
from .._runtimes.workloads import NAME_LABELS
from .model import Workloads

_TIMEOUT = 20


def observe_containers(found: Workloads) -> None:
    try:
        if docker := running_docker(timeout=_TIMEOUT):
            _ask_docker(docker, found)
    except BerthError as error:
        found.unread["docker"] = f"the containers cannot be listed: {error}"
    for name, cri in running_runtimes(timeout=_TIMEOUT).items():
        try:
            _ask_cri(cri, found)
        except grpc.RpcError as error:
            if error.code != grpc.UNIMPLEMENTED:
                found.unread[name] = f"the containers cannot be listed: {error}"
    add_supervised(find_supervised(), found)


def add_supervised(supervised: Supervised, found: Workloads) -> None:
    for container_id, name in supervised.podman.items():
        found.names.setdefault(container_id, f"{name} (Podman)")
    for container_id, sandbox in supervised.sandboxes.items():
        found.sandboxed[found.names.get(container_id, container_id[:12])] = sandbox


def _ask_docker(docker: Docker, found: Workloads) -> None:
    for each in docker.containers():
        sources = [mount.get("Source") or "" for mount in each.get("Mounts") or ()]
        _add(found, each["Id"], (each.get("Names") or [each["Id"]])[0].lstrip("/"), each.get("Labels") or {}, sources)


def _ask_cri(cri: Cri, found: Workloads) -> None:
    for each in cri.containers():
        status = cri.container_status(each.id) if each.state == "running" else None
        if status:
            mounts = (status.info.get("runtimeSpec") or {}).get("mounts") or ()
            _add(found, each.id, each.name, each.labels, [mount.get("source") or "" for mount in mounts])
            found.names[each.sandbox_id] = found.names[each.id].rpartition("/")[0] or each.name  # the pod
            if "runtimeSpec" not in status.info:
                found.unread[found.names[each.id]] = "the runtime does not report the container's mounts"


def _add(found: Workloads, container_id: str, name: str, labels: dict[str, str], sources: list[str]) -> None:
    name = "/".join(labels[key] for key in NAME_LABELS) if labels.keys() >= {*NAME_LABELS} else name
    found.names[container_id], found.mounts[name] = name, sources
