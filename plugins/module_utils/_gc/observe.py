"""Reads the containers of every engine, and the pods that they may belong to."""

from __future__ import annotations

import time

from .._host.commands import which
from .._host.errors import BerthError
from .._runtimes.clients import grpc
from .._runtimes.clients.cri import running_runtimes
from .._runtimes.clients.docker_api import running_docker
from .._runtimes.kubelet.census import PodCensus, take_census
from .._runtimes.workloads import POD_UID
from .engines import cri_containers, docker_containers, from_docker, new_docker_containers
from .model import DOCKER, GONE, KUBERNETES, Container
from .plan import Policy, recheck
from .pods import Pods, observe_pods, pod_directories

_SECOND_READ_DELAY = 3  # seconds: a static pod whose manifest is being replaced is briefly gone


class Inventory:
    """The host's containers and pods. The pods are read last, so a new container is never seen without its pod."""

    def __init__(self, policy: Policy) -> None:
        self.containers: list[Container] = []
        self.problems: list[str] = []
        self._census: PodCensus | None = None
        self._pods: list[Pods] = []
        self._doubt = ""
        self._policy = policy
        self._docker = running_docker(timeout=60)
        self._list_docker(wanted=DOCKER in policy.engines)
        self._docker_ids = {each.id for each in self.containers}
        self._newcomers: list[Container] = []
        if KUBERNETES in policy.engines:
            self._list_pods()

    def pod_keep_reason(self, container: Container) -> str:
        return self._doubt or next(filter(None, (pods.keep_reason(container) for pods in self._pods)), "")

    def last_check(self, container: Container) -> str:
        """Checks again just before a removal: the container or its pod may have changed since the plan."""
        reason = self._pod_came_back(container) if container.engine == KUBERNETES else ""
        if reason or not self._docker or container.id not in self._docker_ids:
            return reason
        arrived = new_docker_containers(self._docker, self._docker_ids)
        self._newcomers += arrived
        self._docker_ids.update(each.id for each in arrived)
        details = self._docker.inspect(container.id)
        if details is None or details["State"]["Status"] == "removing":
            return GONE
        return recheck(container, from_docker(self._docker, details), self._newcomers, self._policy)

    def _pod_came_back(self, container: Container) -> str:
        """Why the pod may exist again: a static pod can return with its UID."""
        if not self._census or not self._census.is_current():
            return "kubelet stopped during the run"
        return "the pod exists again" if container.labels[POD_UID] in pod_directories(self._census) else ""

    def _list_docker(self, *, wanted: bool) -> None:
        try:
            if self._docker:
                self.containers += docker_containers(self._docker)
            elif wanted and which("dockerd"):
                raise BerthError("Docker is not running")
        except BerthError as error:
            self.problems.append(f"no Docker container was removed: {error}")

    def _list_pods(self) -> None:
        try:
            self._census = take_census()
        except BerthError as error:
            self._doubt = str(error)
        # Without a census nothing is removed, and the listing only reports what is kept.
        for cri in self._census.clients if self._census else running_runtimes(timeout=10).values():
            try:
                self.containers += list(cri_containers(cri))  # all or none
            except grpc.RpcError as error:
                self._doubt = self._doubt or ("" if error.code == grpc.UNIMPLEMENTED else str(error))
        ours = [each for each in self.containers if each.engine == KUBERNETES]
        try:
            if self._census and not self._doubt and ours:
                self._pods.append(observe_pods(self._census, ours))
                if not all(map(self.pod_keep_reason, ours)):
                    time.sleep(_SECOND_READ_DELAY)
                    self._pods.append(observe_pods(take_census(), ours))
        except BerthError as error:
            self._doubt = str(error)
        if self._doubt and (ours or which("kubelet")):
            self.problems.append(f"no pod container was removed: {self._doubt}")
