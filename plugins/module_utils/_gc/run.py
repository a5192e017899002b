"""Observes, plans and removes."""

from __future__ import annotations

import os
import time
from typing import Any, Mapping

from .._host.commands import which
from .._host.errors import BerthError
from .._host.quantities import parse_duration
from .._runtimes.clients import grpc
from .._runtimes.clients.cri import running_runtimes
from .._runtimes.clients.docker_api import DockerError, running_docker
from .._runtimes.kubelet.census import Census, take_census
from .engines import GONE, cri_containers, docker_containers
from .model import DOCKER, KUBERNETES, POD_UID, Container
from .plan import Plan, Policy, age, lent_to, plan
from .pods import Pods, look, pod_directories

_SECOND_LOOK = 3  # seconds: a static pod whose manifest is being replaced is briefly gone


def read_policy(options: Mapping[str, Any]) -> Policy:
    if not options["engines"]:
        raise BerthError("engines is empty; name docker, kubernetes or both")
    if options["keep_last"] is None or options["keep_last"] < 0:
        raise BerthError(f"keep_last must be 0 or more, not {options['keep_last']}")
    labels = {}
    for key, value in (options["labels"] or {}).items():
        if isinstance(value, (list, dict)):
            raise BerthError(f"labels: {key} must have one value, or null for any")
        labels[str(key)] = None if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    min_age = parse_duration(options["min_age"], option="min_age")
    return Policy(options["engines"], min_age, options["keep_last"], options["exclude"] or (), labels)


class Node:
    """The containers are listed first and the pods second, so a new pod's container is never seen without its pod."""

    def __init__(self, policy: Policy) -> None:
        self.containers: list[Container] = []
        self.problems: list[str] = []
        self._census: Census | None = None
        self._looks: list[Pods] = []
        self._doubt = ""
        self._list_docker(wanted=DOCKER in policy.engines)
        if KUBERNETES in policy.engines:
            self._list_pods()

    def pod_objection(self, container: Container) -> str:
        return self._doubt or next(filter(None, (pods.objection(container) for pods in self._looks)), "")

    def last_objection(self, container: Container) -> str:
        """A static pod that is put back has the same UID."""
        if container.engine != KUBERNETES:
            return ""
        if not self._census or not self._census.is_current():
            return "kubelet stopped during the run"
        return "its pod came back" if container.labels[POD_UID] in pod_directories(self._census) else ""

    def _list_docker(self, *, wanted: bool) -> None:
        docker = running_docker(timeout=60)
        try:
            self.containers += docker_containers(docker) if docker else []
        except BerthError as error:
            self.problems.append(f"no container of Docker was removed: {error}")
        if wanted and not docker and which("dockerd"):
            self.problems.append("no container of Docker was removed: Docker is not running")

    def _list_pods(self) -> None:
        try:
            self._census = take_census()
        except BerthError as error:
            self._doubt = str(error)
        # Without a census nothing goes, and the listing only tells what is kept.
        usual = [cri for name, cri in running_runtimes(timeout=10).items() if name != "cri-dockerd"]
        for cri in self._census.clients if self._census else usual:
            try:
                self.containers += cri_containers(cri)
            except grpc.RpcError as error:
                self._doubt = self._doubt or ("" if error.code == grpc.UNIMPLEMENTED else str(error))
        ours = [each for each in self.containers if each.engine == KUBERNETES]
        try:
            if self._census and not self._doubt and ours:
                self._looks.append(look(self._census, ours))
                if not all(map(self.pod_objection, ours)):
                    time.sleep(_SECOND_LOOK)
                    self._looks.append(look(take_census(), ours))
        except BerthError as error:
            self._doubt = str(error)
        if self._doubt and (ours or which("kubelet")):
            self.problems.append(f"no container of a pod was removed: {self._doubt}")


def collect(policy: Policy, *, check_mode: bool) -> dict[str, Any]:
    if os.geteuid():
        raise BerthError("only root can tell which containers are still needed; run with become: true")
    node = Node(policy)
    now = time.time()
    decided = plan(node.containers, policy, now, node.pod_objection)
    spared, errors = ({}, []) if check_mode else _apply(decided, node)
    removed = [each for each in decided.remove if each.id not in spared]
    kept = decided.keep + [(each, spared[each.id]) for each in decided.remove if spared.get(each.id, GONE) != GONE]
    result: dict[str, Any] = {
        "changed": bool(removed),
        "removed": [_entry(each, _why_removed(each, now)) for each in removed],
        "kept": [_entry(*pair) for pair in kept],
        "summary": {"removed": len(removed), "kept": len(kept)},
        "problems": node.problems,
        "warnings": node.problems,
        "diff": {"before": "".join(f"{each.engine} {each.name} {each.id[:12]}\n" for each in removed), "after": ""},
    }
    if errors:
        result.update(failed=True, msg=f"not every container could be removed: {'; '.join(errors[:3])}")
    return result


def _apply(decided: Plan, node: Node) -> tuple[dict[str, str], list[str]]:
    """The reason for each container that was not removed after all, by id, and the errors."""
    spared: dict[str, str] = {}
    errors: list[str] = []
    silence = ""
    for container in decided.remove:
        try:
            reason = spared.get(container.id) or silence or node.last_objection(container) or container.remove()
        except BerthError as error:
            reason = str(error)
            errors.append(f"{container.name}: {error}")
            # A daemon that has stopped answering would cost a time-out for each container that is left.
            if _got_no_answer(error):
                silence = f"the run ended early: {error}"
        if reason:
            spared[container.id] = reason
        if reason not in ("", GONE):
            waiting = (each for each in decided.lenders[container.id] if each.created < container.created)
            spared.update({lender.id: lent_to(container) for lender in waiting})
    return spared, errors


def _got_no_answer(error: BerthError) -> bool:
    if isinstance(error, grpc.RpcError):
        return error.code in (grpc.UNAVAILABLE, grpc.DEADLINE_EXCEEDED)
    return isinstance(error, DockerError) and not error.status


def _why_removed(container: Container, now: float) -> str:
    exited = f"it exited {age(now - container.finished)} ago"
    return f"its pod is deleted, and {exited}" if container.engine == KUBERNETES else exited


def _entry(container: Container, reason: str) -> dict[str, str]:
    return {"engine": container.engine, "name": container.name, "id": container.id, "reason": reason}
