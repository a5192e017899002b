"""Drains, waits for and uncordons a node. The entry of cluster_node."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field
from typing import Any, Mapping

from .._host import progress
from .._host.errors import BerthError
from .info import read_node, read_pods
from .kubectl import REQUEST_TIMEOUT, Kubectl, KubectlError
from .model import ClusterNode
from .readiness import wait_for_node


@dataclass(frozen=True)
class Request:
    name: str
    state: str
    timeout: float
    force: bool = False
    delete_emptydir_data: bool = False
    replaced_containers: Mapping[str, str] = field(default_factory=dict)


def manage_node(kubectl: Kubectl, request: Request, *, check_mode: bool) -> dict[str, Any]:
    if request.timeout <= 0:
        raise BerthError("timeout: must be more than 0")  # to kubectl, 0 means for ever
    if request.state == "ready":
        if not check_mode:
            progress.begin(request.name, "wait until it is ready")
            wait_for_node(kubectl, request.name, request.replaced_containers, timeout=request.timeout)
        return {"changed": False}
    node = read_node(kubectl, request.name)
    if node is None:
        raise BerthError(f"the cluster has no node {request.name}")
    if request.state == "drained":
        return _drain(kubectl, node, request, check_mode=check_mode)
    if node.cordoned and not check_mode:
        kubectl.run("uncordon", node.name)
    return _result(node, cordoned=False, evicted=[])


def _drain(kubectl: Kubectl, node: ClusterNode, request: Request, *, check_mode: bool) -> dict[str, Any]:
    before = read_pods(kubectl, node.name)
    words = [
        "--ignore-daemonsets",
        f"--timeout={math.ceil(request.timeout)}s",
        f"--force={request.force}",
        f"--delete-emptydir-data={request.delete_emptydir_data}",
        f"--dry-run={'client' if check_mode else 'none'}",
    ]
    progress.begin(node.name, f"evict {sum(pod.evictable for pod in before)} pods")
    try:
        kubectl.run("drain", node.name, *words, timeout=request.timeout + REQUEST_TIMEOUT)
        left = [pod for pod in before if not pod.evictable] if check_mode else read_pods(kubectl, node.name)
    except KubectlError as error:
        if not check_mode and not node.cordoned:
            _uncordon_after_failure(kubectl, node, error)
        raise BerthError(str(error), changed=not check_mode) from None
    progress.end(node.name, "drained")
    result = _result(node, cordoned=True, evicted=[pod.name for pod in before if pod.evictable])
    # A replacement pod may appear at any moment, under a new name.
    returning = sorted({pod.successors for pod in (*before, *left) if pod.evictable and pod.successors})
    return {**result, "pods": [asdict(pod) for pod in left], "returning": returning}


def _uncordon_after_failure(kubectl: Kubectl, node: ClusterNode, cause: KubectlError) -> None:
    """Uncordon a node whose drain failed: kubectl leaves it cordoned."""
    try:
        kubectl.run("uncordon", node.name)
    except KubectlError as error:
        raise BerthError(f"{cause}. The node may still be cordoned: {error}", changed=True) from None


def _result(node: ClusterNode, *, cordoned: bool, evicted: list[str]) -> dict[str, Any]:
    return {
        "changed": node.cordoned != cordoned or bool(evicted),
        "was_cordoned": node.cordoned,
        "diff": {"before": {"cordoned": node.cordoned, "pods": evicted}, "after": {"cordoned": cordoned, "pods": []}},
    }
