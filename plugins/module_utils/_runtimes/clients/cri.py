"""The part of the Container Runtime Interface that this collection needs."""

from __future__ import annotations

import json
from typing import Any, Collection

from ..._host import paths
from ..._host.processes import find_daemons
from ..workloads import POD_GRACE, POD_SOURCE, Workload, grace_period, pod_kind
from . import grpc

SOCKETS = {
    "containerd": "/run/containerd/containerd.sock",
    "crio": "/run/crio/crio.sock",
    "cri-dockerd": "/run/cri-dockerd.sock",
}
_NODE_NAMESPACE = 2
_STATES = {0: "created", 1: "running", 2: "exited"}


class Sandbox:
    def __init__(self, item: grpc.Message) -> None:
        metadata = item.child(2)
        self.id = item.text(1)
        self.name = metadata.text(1)
        self.uid = metadata.text(2)
        self.namespace = metadata.text(3)
        self.ready = item.number(3) == 0
        self.created_at = item.number(4) / 1e9  # seconds since the epoch, like all times in this file
        self.labels = item.mapping(5)
        self.annotations = item.mapping(6)
        self.handler = item.text(7)


class CriContainer:
    def __init__(self, item: grpc.Message) -> None:
        self.id = item.text(1)
        self.sandbox_id = item.text(2)
        self.name = item.child(3).text(1)
        self.image = item.child(4).text(1)
        self.state = _STATES.get(item.number(6), "unknown")
        self.created_at = item.number(7) / 1e9
        self.labels = item.mapping(8)
        self.annotations = item.mapping(9)


class ContainerStatus:
    def __init__(self, answer: grpc.Message) -> None:
        status = answer.child(1)
        self.state = _STATES.get(status.number(3), "unknown")
        self.started_at = status.number(5) / 1e9  # 0 if the container never ran
        self.finished_at = status.number(6) / 1e9
        self.image = status.child(8).text(1)
        self.info: dict[str, Any] = _details(answer).get("info", {})  # the runtime's own, such as pid and runtimeSpec


class Cri:
    """A client of one runtime. Every failure is a grpc.RpcError, with the code UNIMPLEMENTED where CRI is off."""

    def __init__(self, endpoint: str, *, timeout: float = 30) -> None:
        self.path = endpoint[len("unix://") :] if endpoint.startswith("unix://") else endpoint
        self._timeout = timeout
        self._api = ""

    def with_timeout(self, timeout: float) -> Cri:
        return Cri(self.path, timeout=timeout)

    def workloads(self) -> list[Workload]:
        return [
            Workload(
                kind=pod_kind(box.annotations.get(POD_SOURCE)),
                name=f"{box.namespace}/{box.name}",
                id=box.id,
                running=box.ready,
                created_at=box.created_at,
                handler=box.handler,
            )
            for box in self.sandboxes()
        ]

    def running_in(self, pod_ids: Collection[str]) -> dict[str, int]:
        return {
            container.id: grace_period(container.annotations.get(POD_GRACE))
            for container in self.containers()
            if container.sandbox_id in pod_ids and container.state == "running"
        }

    def remove_pod(self, pod_id: str) -> None:
        self._call_unless(grpc.NOT_FOUND, "StopPodSandbox", pod_id)  # kills what still runs in the pod
        self._call_unless(grpc.NOT_FOUND, "RemovePodSandbox", pod_id)

    def version(self) -> tuple[str, str]:
        """The runtime's name and version."""
        answer = self._call("Version")
        return answer.text(2), answer.text(3)

    def status(self) -> dict[str, Any]:
        """The runtime's verbose status. containerd reports its active configuration as `config`."""
        return _details(self._call("Status", True))

    def network_ready(self) -> bool:
        conditions = self._call("Status").child(1).children(1)
        return all(condition.number(2) for condition in conditions if condition.text(1) == "NetworkReady")

    def cgroup_driver(self) -> str | None:
        """The driver that the runtime reports to kubelet. None if the runtime is too old to report it."""
        answer = self._call_unless(grpc.UNIMPLEMENTED, "RuntimeConfig")
        if answer is None or not answer.has(1):
            return None
        return "cgroupfs" if answer.child(1).number(1) else "systemd"

    def sandboxes(self) -> list[Sandbox]:
        return [Sandbox(item) for item in self._call("ListPodSandbox").children(1)]

    def on_host_network(self, pod_id: str) -> bool:
        answer = self._call_unless(grpc.NOT_FOUND, "PodSandboxStatus", pod_id)
        return answer is not None and answer.child(1).child(6).child(1).child(2).number(1) == _NODE_NAMESPACE

    def containers(self) -> list[CriContainer]:
        return [CriContainer(item) for item in self._call("ListContainers").children(1)]

    def container_status(self, container_id: str) -> ContainerStatus | None:
        """The container's status; None if the container is gone."""
        answer = self._call_unless(grpc.NOT_FOUND, "ContainerStatus", container_id, True)
        return None if answer is None else ContainerStatus(answer)

    def stop_container(self, container_id: str, *, grace: int) -> None:
        self._call_unless(grpc.NOT_FOUND, "StopContainer", container_id, grace)

    def remove_container(self, container_id: str) -> None:
        """Removes the container. The runtime first kills a container that is running."""
        self._call_unless(grpc.NOT_FOUND, "RemoveContainer", container_id)

    def _call(self, method: str, *fields: str | int) -> grpc.Message:
        if not self._api:
            try:
                self._send("v1", "Version")
                self._api = "v1"
            except grpc.RpcError as error:
                if error.code != grpc.UNIMPLEMENTED:
                    raise
                self._send("v1alpha2", "Version")  # containerd before 1.6; the messages are the same
                self._api = "v1alpha2"
        return self._send(self._api, method, *fields)

    def _call_unless(self, code: int, method: str, *fields: str | int) -> grpc.Message | None:
        try:
            return self._call(method, *fields)
        except grpc.RpcError as error:
            if error.code != code or not self._api:
                raise
            return None

    def _send(self, api: str, method: str, *fields: str | int) -> grpc.Message:
        name = f"/runtime.{api}.RuntimeService/{method}"
        return grpc.call(self.path, name, grpc.request(*fields), timeout=self._timeout)


def running_runtimes(*, timeout: float = 30, names: Collection[str] = ("containerd", "crio")) -> dict[str, Cri]:
    """Program name -> client, for each runtime that runs and has its usual socket.

    cri-dockerd is left out by default, because Docker's own API lists the same containers.
    """
    running = find_daemons(names)
    return {
        name: Cri(path, timeout=timeout) for name, path in SOCKETS.items() if name in running and paths.exists(path)
    }


def _details(answer: grpc.Message) -> dict[str, Any]:
    details = {}
    for key, text in answer.mapping(2).items():
        try:
            details[key] = json.loads(text)
        except ValueError:
            details[key] = text
    return details
