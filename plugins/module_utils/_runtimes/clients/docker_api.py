"""Docker's HTTP API on its Unix socket."""

from __future__ import annotations

import json
import socket
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any, Collection, Iterable, Iterator
from urllib.parse import urlencode

from ..._host.errors import BerthError
from ..._host.files import read_text
from ..._host.paths import encode
from ..._host.processes import command_line, find_daemons, live_process
from ..workloads import CONTAINER, POD_GRACE, POD_SOURCE, Workload, grace_period, pod_kind

DEFAULT_SOCKET = "/run/docker.sock"
ENDED = ("exited", "dead")  # states of a container
POD_MEMBER = "io.kubernetes.docker.type"  # a label of every container of a pod
_JSON = {"Content-Type": "application/json"}
_SANDBOX = "io.kubernetes.sandbox.id"
_ORCHESTRATED = ("com.docker.swarm.task.id", "com.hashicorp.nomad.alloc_id")


class DockerError(BerthError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status  # 0 if no answer came


class Docker:
    """A client of one daemon process. Calls fail after that process ends, as a connection would start a new one."""

    def __init__(self, path: str, pid: int, *, timeout: float = 30) -> None:
        self.path = path
        self.pid = pid
        self._timeout = timeout

    def with_timeout(self, timeout: float) -> Docker:
        return Docker(self.path, self.pid, timeout=timeout)

    def workloads(self) -> list[Workload]:
        """The running containers, oldest first. The containers of a pod count as one workload."""
        return list(filter(None, map(_workload, reversed(self.containers()))))

    def network_ready(self) -> bool:
        return True  # kubelet releases a pod's address later, from its checkpoints

    def on_host_network(self, pod_id: str) -> bool:
        details = self.inspect(pod_id)
        return details is not None and details["HostConfig"].get("NetworkMode") == "host"

    def running_in(self, pod_ids: Collection[str]) -> dict[str, int]:
        labelled = {item["Id"]: item.get("Labels") or {} for item in self.containers()}
        return {
            container_id: grace_period(labels.get(f"annotation.{POD_GRACE}"))
            for container_id, labels in labelled.items()
            if labels.get(_SANDBOX) in pod_ids
        }

    def stop_container(self, container_id: str, *, grace: int) -> None:
        self.request("POST", f"/containers/{container_id}/stop", t=grace)

    def remove_pod(self, pod_id: str) -> None:
        filters = json.dumps({"label": [f"{_SANDBOX}={pod_id}"]})
        members = self.request("GET", "/containers/json", all=1, filters=filters)
        for container_id in [*(item["Id"] for item in members), pod_id]:
            self.request_unless_gone("DELETE", f"/containers/{container_id}", force=1, v=1)

    def info(self) -> dict[str, Any]:
        return dict(self.request("GET", "/info"))

    def containers(self, *, stopped_too: bool = False) -> list[dict[str, Any]]:
        return list(self.request("GET", "/containers/json", all=int(stopped_too)))

    def inspect(self, container_id: str) -> dict[str, Any] | None:
        """The container's details; None if the container is gone."""
        details = self.request_unless_gone("GET", f"/containers/{container_id}/json")
        return None if details is None else dict(details)

    def inspect_each(self, listed: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """The details of each container of a listing, except the containers that are gone."""
        return filter(None, (self.inspect(item["Id"]) for item in listed))

    def request_unless_gone(self, method: str, resource: str, **arguments: object) -> Any:
        """Like `request`, but returns None if the resource does not exist."""
        try:
            return self.request(method, resource, **arguments)
        except DockerError as error:
            if error.status == 404:
                return None
            raise

    def request(self, method: str, resource: str, content: object = None, **query: object) -> Any:
        """The decoded answer, or None if it has no body."""
        what = f"Docker ({method} {resource} on {self.path})"
        if not live_process(self.pid):
            raise DockerError(f"{what} has stopped")
        try:
            with closing(HTTPConnection("localhost")) as connection:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.settimeout(self._timeout)
                connection.sock.connect(encode(self.path))
                payload = None if content is None else json.dumps(content)
                connection.request(method, f"{resource}?{urlencode(query)}", payload, _JSON if payload else {})
                response = connection.getresponse()
                body = response.read()
            if response.status < 400:
                return json.loads(body) if body else None
        except PermissionError:
            raise PermissionError(13, "Permission denied", self.path) from None
        except socket.timeout:
            raise DockerError(f"{what} gave no answer within {self._timeout:g} s") from None
        except (OSError, HTTPException, ValueError) as error:
            raise DockerError(f"{what} failed: {error}") from None
        reason = body.decode("utf-8", "replace")
        with suppress(ValueError, LookupError, TypeError):
            reason = json.loads(body)["message"]
        raise DockerError(f"{what} refused: {reason.strip()}", response.status)


def running_docker(*, timeout: float = 30) -> Docker | None:
    """A client of the host's Docker daemon; None if the daemon is stopped. Never starts the daemon."""
    pid = find_daemons(["dockerd"]).get("dockerd")
    return None if pid is None else Docker(socket_of(pid), pid, timeout=timeout)


def socket_of(pid: int) -> str:
    words = [part for word in command_line(pid) for part in word.split("=", 1)]
    flags = list(zip(words, words[1:]))
    hosts = [value for flag, value in flags if flag in ("-H", "--host")]
    with suppress(ValueError, AttributeError, TypeError):  # the file may have been broken since the daemon read it
        text = read_text(dict(flags).get("--config-file", "/etc/docker/daemon.json")) or "{}"
        hosts += json.loads(text.lstrip("\ufeff")).get("hosts", [])
    return next((host[len("unix://") :] for host in hosts if host.startswith("unix:///")), DEFAULT_SOCKET)


def _workload(item: dict[str, Any]) -> Workload | None:
    """The container or pod that an entry of the listing represents; None for a container inside a pod."""
    labels = item.get("Labels") or {}
    if POD_MEMBER not in labels:
        name = min(item.get("Names") or [item["Id"]], key=lambda name: name.count("/")).lstrip("/")
        orchestrated = any(label in labels for label in _ORCHESTRATED)
        paused = item.get("State") == "paused"
        return Workload(CONTAINER, name, item["Id"], True, item["Created"], orchestrated=orchestrated, paused=paused)
    if labels[POD_MEMBER] != "podsandbox":
        return None
    name = f"{labels.get('io.kubernetes.pod.namespace')}/{labels.get('io.kubernetes.pod.name')}"
    return Workload(pod_kind(labels.get(f"annotation.{POD_SOURCE}")), name, item["Id"], True, item["Created"])
