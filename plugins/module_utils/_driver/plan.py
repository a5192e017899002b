"""Decides what a switch edits and restarts. Pure."""

from __future__ import annotations

from typing import Collection

from .._host.errors import option_name
from .._host.wording import listed
from .._runtimes.config import DEFAULT, Config
from .._runtimes.installation import CRI_DOCKER
from .._runtimes.node import ObservedNode
from .._runtimes.workloads import Workload
from .model import EDITABLE, RESTART_ORDER, Draft, Plan, Request, Selection
from .refusals import check_draft, check_host, check_involved, check_named, why_no_driver


def select(node: ObservedNode, request: Request) -> Selection:
    """The components to switch. Raises if the host or a component rules out a switch."""
    check_host(node, request)
    check_named(node, request)
    components = node.components
    chosen = [name for name in EDITABLE if name in (request.components or EDITABLE) and name in components]
    check_involved(node, request, chosen)
    selected = [name for name in chosen if not why_no_driver(components[name], request)]
    # containerd without CRI is normal beside Docker, and not worth a warning unless it was asked for.
    skipped = [name for name in chosen if name not in selected and (request.components or "docker" not in selected)]
    warnings = [f"{name} is left alone: {components[name].config.not_applicable}" for name in skipped]
    if not chosen:
        warnings.append("there is nothing to switch: none of Docker, containerd and kubelet was found")
    if "kubelet" in selected and not node.runtime:
        warnings.append(f"only kubelet is switched: its runtime, {node.runtime_name}, was not found")
    if "containerd" in selected and _only_serves_docker(node, request):
        selected.remove("containerd")
        if components["containerd"].config.driver != request.driver:
            warnings.append(
                "containerd is left alone, as nothing uses its CRI; "
                f"to switch it, name it in {option_name('components')}"
            )
    if "containerd" in selected:
        warnings += _exclusion_warnings(components["containerd"].config, request)
    return Selection(selected, warnings)


def plan_switch(
    node: ObservedNode, request: Request, selection: Selection, draft: Draft, due: Collection[str] = ()
) -> Plan:
    """The steps that apply the draft. `due` are services that an interrupted switch may have left stopped."""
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


def stale_pods(node: ObservedNode, request: Request) -> list[Workload]:
    """The pods that were created under another driver."""
    excluded, allowed = request.exclude_handlers, {request.driver, None}
    return [pod for pod in node.pods if node.kubelet and node.kubelet.drivers_of(pod, excluded) - allowed]


def pods_created_since(node: ObservedNode, moment: float) -> list[Workload]:
    return [pod for pod in node.pods if pod.created_at >= int(moment)]


def _only_serves_docker(node: ObservedNode, request: Request) -> bool:
    """Whether a running containerd can skip its restart, because neither Docker nor anything else uses its CRI.

    If its config sets a driver, that is meant to match Docker's, so containerd is still switched along with Docker.
    """
    containerd, docker = node.runtimes["containerd"], node.runtimes.get("docker")
    named = request.components or request.enable_cri or {"containerd", "kubelet"} & set(request.require)
    if named or not docker or node.kubelet or not containerd.client or containerd.workloads:
        return False
    return containerd.config.source == DEFAULT or {docker.configured, docker.live} <= {request.driver, None}


def _exclusion_warnings(config: Config, request: Request) -> list[str]:
    warnings = []
    for name in request.exclude_handlers:
        if name not in config.handlers and name not in config.other_handlers:
            known = listed([*config.handlers, *config.other_handlers])
            warnings.append(f"{option_name('exclude_handlers')}: containerd has no handler {name}, only {known}")
        elif config.handlers.get(name, request.driver) != request.driver:
            warnings.append(
                f"containerd's handler {name} stays on {config.handlers[name]}, so for its pods the runtime "
                f"disagrees with a kubelet on {request.driver}, and the host is not consistent"
            )
    return warnings


def _runtime_restarts(
    node: ObservedNode, driver: str, selected: list[str], after: dict[str, Config], due: Collection[str]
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


def _containers_to_restart(node: ObservedNode, driver: str, selected: list[str], restarts: set[str]) -> list[Workload]:
    if "docker" in restarts:
        return node.containers
    if "docker" in selected:
        return [each for each in node.containers if each.placement and each.placement.runtime_driver != driver]
    return []


def _kubelet_restarts(
    node: ObservedNode, driver: str | None, restarts: set[str], due: Collection[str], loses_pods: bool
) -> bool:
    kubelet = node.components["kubelet"]
    if not kubelet.service.wanted:
        return "kubelet" in due
    if not (node.runtime and (node.runtime.service.pid or node.runtime_name in restarts)):
        return False  # kubelet cannot start without its runtime, and reads its files when it does start
    dependencies = {
        node.runtime_name,
        *(name for name in restarts if node.service(name).unit in kubelet.service.bound_to),
    }
    if node.runtime_name == "docker":
        dependencies.add(CRI_DOCKER)
    differs = driver is not None and kubelet.live != driver if kubelet.service.pid else "kubelet" in due
    return differs or loses_pods or bool(dependencies & restarts)
