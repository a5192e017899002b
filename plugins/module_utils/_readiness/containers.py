"""Asks Docker and the CRI runtimes for the names and the mounts of their running containers."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._host.errors import BerthError
from .._runtimes.clients import grpc
from .._runtimes.clients.cri import Cri, running_runtimes
from .._runtimes.clients.docker_api import Docker, running_docker
from .._runtimes.workloads import NAME_LABELS

_TIMEOUT = 20


@dataclass
class Containers:
    names: dict[str, str] = field(default_factory=dict)  # by id
    mounts: dict[str, list[str]] = field(default_factory=dict)  # by name
    unread: dict[str, str] = field(default_factory=dict)

    def add(self, container_id: str, name: str, labels: dict[str, str], sources: list[str]) -> None:
        name = "/".join(labels[key] for key in NAME_LABELS) if labels.keys() >= {*NAME_LABELS} else name
        self.names[container_id], self.mounts[name] = name, sources


def running_containers() -> Containers:
    found = Containers()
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
    return found


def _ask_docker(docker: Docker, found: Containers) -> None:
    for each in docker.containers():
        sources = [mount.get("Source") or "" for mount in each.get("Mounts") or ()]
        found.add(each["Id"], (each.get("Names") or [each["Id"]])[0].lstrip("/"), each.get("Labels") or {}, sources)


def _ask_cri(cri: Cri, found: Containers) -> None:
    for each in cri.containers():
        status = cri.container_status(each.id) if each.state == "running" else None
        if status:
            mounts = (status.info.get("runtimeSpec") or {}).get("mounts") or ()
            found.add(each.id, each.name, each.labels, [mount.get("source") or "" for mount in mounts])
            if "runtimeSpec" not in status.info:
                found.unread[found.names[each.id]] = "the runtime does not report the container's mounts"
