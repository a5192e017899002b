"""Decides what a switch edits and restarts. It is pure: all that it needs is in its arguments."""

from __future__ import annotations

from typing import Collection

from .._host.errors import BerthError
from .._runtimes.config import Config
from .._runtimes.findings import listed
from .._runtimes.installation import CRI_DOCKER
from .._runtimes.node import Node
from .._runtimes.workloads import Workload
from .model import EDITABLE, RESTART_ORDER, Draft, Plan, Request, Selection
from .refusals import check_draft, check_host, check_involved


def select(node: Node, request: Request) -> Selection:
    """The components to switch. Raises if the host or one of them rules a switch out."""
    check_host(node, request)
    components = node.components
    if request.components is not None and not request.components:
        raise BerthError("components is empty; name at least one, or omit it for all that are installed")
    absent = [name for name in request.components or () if name not in components]
    if absent:
        raise BerthError(f"components: {listed(absent)} is not installed (no program, unit or configuration file)")
    chosen = [name for name in EDITABLE if name in (request.components or EDITABLE) and name in components]
    check_involved(node, chosen)
    selected = [name for name in chosen if not components[name].config.not_applicable]
    # containerd without CRI is normal beside Docker, and not worth a warning unless it was asked for.
    skipped = [name for name in chosen if name not in selected and (request.components or "docker" not in selected)]
    warnings = [f"{name} is left alone: {components[name].config.not_applicable}" for name in skipped]
    if not chosen:
        warnings.append("there is nothing to switch: none of Docker, containerd and kubelet was found")
    return Selection(selected, warnings)


def plan_switch(node: Node, request: Request, selection: Selection, draft: Draft, due: Collection[str] = ()) -> Plan:
    """The steps that put the draft in force. `due` are services that an interrupted switch may have left stopped."""
    selected, warnings = selection.names, selection.warnings + draft.warnings
    after = {name: draft.edited.get(name, component.config) for name, component in node.components.items()}
    check_draft(node, request, selected, draft, after)
    if node.installation.offline:
        return Plan(draft.edits, warnings, [name for name in draft.edited if node.service(name).pid])
    due = {*due, *(name for name in draft.edited if node.service(name).wanted)}
    restarts = _runtime_restarts(node, request.driver, selected, after, due)
    pods: list[Workload] = []
    if node.runtime_name and {"kubelet", node.runtime_name} & {*selected, *restarts}:
        switched = bool({"kubelet", node.runtime_name} & set(selected))
        if node.runtime_name == "docker" and "docker" in restarts:
            pods = node.pods
        elif switched:
            pods = stale_pods(node, request)
        if _kubelet_restarts(node, request.driver if switched else None, restarts, due, bool(pods)):
            restarts.add("kubelet")
    containers = _containers_to_restart(node, request.driver, selected, restarts)
    return Plan(draft.edits, warnings, [name for name in RESTART_ORDER if name in restarts], pods, containers)


def stale_pods(node: Node, request: Request) -> list[Workload]:
    """The pods that were made under another driver."""
    excluded, allowed = request.exclude_handlers, {request.driver, None}
    return [pod for pod in node.pods if node.kubelet and node.kubelet.drivers_of(pod, excluded) - allowed]


def pods_made_since(node: Node, moment: float) -> list[Workload]:
    return [pod for pod in node.pods if pod.created_at >= int(moment)]


def _runtime_restarts(
    node: Node, driver: str, selected: list[str], after: dict[str, Config], due: Collection[str]
) -> set[str]:
    restarts = {
        name
        for name, runtime in node.runtimes.items()
        if name in selected and (runtime.deviation(after[name]) if runtime.service.pid else name in due)
    }
    docker, shim = node.runtimes.get("docker"), node.service(CRI_DOCKER)
    if docker and docker.service.pid and "containerd" in restarts and "containerd.service" in docker.service.bound_to:
        restarts.add("docker")
    # cri-dockerd remembers the driver that Docker had when it started.
    outdated = "docker" in restarts or (docker and "docker" in selected and docker.answer not in (None, driver))
    if outdated if shim.pid else CRI_DOCKER in due:
        restarts.add(CRI_DOCKER)
    return restarts


def _containers_to_restart(node: Node, driver: str, selected: list[str], restarts: set[str]) -> list[Workload]:
    if "docker" in restarts:
        return node.containers
    if "docker" in selected:
        return [each for each in node.containers if each.placement and each.placement.runtime_driver != driver]
    return []


def _kubelet_restarts(
    node: Node, driver: str | None, restarts: set[str], due: Collection[str], loses_pods: bool
) -> bool:
    kubelet = node.components["kubelet"]
    if not kubelet.service.wanted:
        return "kubelet" in due
    if not (node.runtime and (node.runtime.service.pid or node.runtime_name in restarts)):
        return False  # it cannot come up without its runtime, and reads its files when it does
    beneath = {node.runtime_name, *(name for name in restarts if node.service(name).unit in kubelet.service.bound_to)}
    if node.runtime_name == "docker":
        beneath.add(CRI_DOCKER)
    differs = driver is not None and kubelet.live != driver if kubelet.service.pid else "kubelet" in due
    return differs or loses_pods or bool(beneath & restarts)
