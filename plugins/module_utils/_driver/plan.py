"""Decides what a switch edits and restarts, or why it is refused. It changes nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Collection, Iterable, Sequence

from .._changes.tree import Edit
from .._host.errors import BerthError
from .._runtimes.config import Config
from .._runtimes.containerd.config import ContainerdConfig
from .._runtimes.findings import listed
from .._runtimes.node import CRI_DOCKER, Node
from .._runtimes.workloads import CONTAINER, Workload
from . import eks

EDITABLE = ("containerd", "docker", "kubelet")
RESTART_ORDER = ("containerd", "docker", CRI_DOCKER, "kubelet")


@dataclass(frozen=True)
class Request:
    driver: str
    components: Sequence[str] | None = None
    exclude_handlers: Sequence[str] = ()
    restart_services: bool = True
    allow_disruption: bool = False
    allowed_pods: Sequence[str] = ()
    offline: bool = False
    root: str = "/"
    timeout: float = 180


@dataclass
class Plan:
    selected: list[str]
    edits: list[Edit]
    warnings: list[str]
    restarts: list[str] = field(default_factory=list)  # what it takes to put the files in force, in order
    pods: list[Workload] = field(default_factory=list)  # to remove
    containers: list[Workload] = field(default_factory=list)  # to restart

    @property
    def disturbed(self) -> list[Workload]:
        return [item for item in self.pods + self.containers if item.running]

    @property
    def touches_services(self) -> bool:
        return bool(self.restarts or self.pods or self.containers)


def plan_switch(node: Node, request: Request, due: Collection[str] = ()) -> Plan:
    """`due` are the services that an interrupted switch may have left stopped."""
    selected, warnings = _select(node, request)
    installation, edited = node.installation, []
    after = {name: component.config for name, component in node.components.items()}
    for name in selected:
        earlier = dict(installation.tree.edits)
        # Two programs may share an environment file, in which an edit moves the other's flags.
        config = (installation.config(name) if earlier else None) or after[name]
        warnings += config.switch(request.driver, request.exclude_handlers)
        if installation.tree.edits != earlier:
            edited.append(name)
            after[name] = _read_back(node, name, request)
    if installation.offline:
        eks.switch_templates(installation, selected, request.driver, request.exclude_handlers)
    _refuse_mismatch(node, request, selected, after)
    plan = Plan(selected, list(installation.tree.edits.values()), warnings)
    if {"containerd", "kubelet"} & set(selected):
        plan.warnings += eks.boot_warnings(installation, request.driver)
    if installation.offline:
        plan.restarts = [name for name in edited if node.service(name).pid]
    else:
        _plan_restarts(plan, node, request, after, {*due, *(name for name in edited if node.service(name).wanted)})
    return plan


def stale_pods(node: Node, request: Request) -> list[Workload]:
    return [pod for pod in node.pods if node.drivers_of(pod, request.exclude_handlers) - {request.driver, None}]


def refuse_disruption(workloads: Iterable[Workload], request: Request, what: str = "") -> None:
    blocking = [
        f"{'container' if item.kind == CONTAINER else 'pod'} {item.name}"
        for item in workloads
        if item.running
        and not request.allow_disruption
        and (item.kind == CONTAINER or not any(fnmatchcase(item.name, glob) for glob in request.allowed_pods))
    ]
    if blocking:
        raise BerthError(
            f"{what or f'switching to {request.driver}'} would restart what is running here: {listed(blocking)}. "
            "Stop or drain them first, or set allow_disruption"
        )


def _select(node: Node, request: Request) -> tuple[list[str], list[str]]:
    if request.components is not None and not request.components:
        raise BerthError("components is empty; name at least one, or omit it for all that are installed")
    absent = [name for name in request.components or () if name not in node.components]
    if absent:
        raise BerthError(f"components: {listed(absent)} is not installed (no program, unit or configuration file)")
    wanted = EDITABLE if request.components is None else request.components
    chosen = [name for name in EDITABLE if name in wanted and name in node.components]
    involved = {*chosen, *(("kubelet", node.runtime_name) if {"kubelet", node.runtime_name} & set(chosen) else ())}
    kubelet = node.components.get("kubelet")
    if kubelet and not node.runtime_name and ("containerd" in chosen or kubelet.config.launch.files):
        involved.add("kubelet")  # if its files cannot be read, it may use any runtime
    for name, component in node.components.items():
        if name in involved and (component.config.refusal or component.silence):
            raise BerthError(component.config.refusal or component.silence)
    if node.runtime and node.runtime_name in involved and node.runtime.config.not_applicable:
        raise BerthError(f"kubelet uses {node.runtime_name}, but {node.runtime.config.not_applicable}; mend that first")
    selected = [name for name in chosen if not node.components[name].config.not_applicable]
    # containerd without CRI is normal beside Docker, and not worth a warning unless it was asked for.
    skipped = [name for name in chosen if name not in selected and (request.components or "docker" not in selected)]
    warnings = [f"{name} is left alone: {node.components[name].config.not_applicable}" for name in skipped]
    warnings += [] if chosen else ["there is nothing to switch: none of Docker, containerd and kubelet was found"]
    return selected, warnings


def _read_back(node: Node, name: str, request: Request) -> Config:
    config = node.installation.config(name)
    if config is None:
        raise BerthError(f"{name} was removed while its files were being read; run again")
    drivers = {config.driver}
    if isinstance(config, ContainerdConfig):
        drivers = {driver for handler, driver in config.handlers.items() if handler not in request.exclude_handlers}
    if config.refusal or drivers - {request.driver}:
        raise BerthError(
            f"{name}'s files cannot be edited safely: afterwards {config.refusal or f'{config.source} would decide'}. "
            f"Set {request.driver} by hand"
        )
    return config


def _refuse_mismatch(node: Node, request: Request, selected: list[str], after: dict[str, Config]) -> None:
    name, runtime = node.runtime_name, node.runtime
    if not name or not {"kubelet", name} & set(selected):
        return
    if runtime is None:
        if name not in (*EDITABLE, "crio") and node.components["kubelet"].config.driver != request.driver:
            raise BerthError(f"kubelet uses the runtime at {name}, whose driver is unknown; switch both by hand")
        return
    theirs = after[name].driver
    if name not in selected and request.restart_services and runtime.live not in (None, request.driver):
        theirs = runtime.live
    ours = theirs if node.follows_runtime and "kubelet" not in selected else after["kubelet"].driver
    if ours != theirs:
        if name == "crio":
            cure = f"CRI-O is never edited: set its cgroup_manager to {request.driver} and restart it first"
        elif {"kubelet", name} <= set(selected):
            cure = "take its default handler out of exclude_handlers"
        else:
            cure = f"name both kubelet and {name} in components"
        ours, theirs = (driver or "an unknown driver" for driver in (ours, theirs))
        raise BerthError(f"this would leave kubelet on {ours} and {name} on {theirs}; {cure}")


def _plan_restarts(plan: Plan, node: Node, request: Request, after: dict[str, Config], due: set[str]) -> None:
    restarts = {name for name in plan.selected if name != "kubelet" and _differs(node, name, after[name], due)}
    docker = node.components.get("docker")
    if docker and docker.service.pid and "containerd" in restarts and "containerd.service" in docker.service.bound_to:
        restarts.add("docker")
    if "docker" in restarts:
        plan.containers = node.containers
    elif "docker" in plan.selected:
        plan.containers = [c for c in node.containers if c.placement and c.placement.runtime_driver != request.driver]
    cached = docker and "docker" in plan.selected and docker.answer not in (None, request.driver)
    if (node.cri_docker.pid and ("docker" in restarts or cached)) or (CRI_DOCKER in due and not node.cri_docker.pid):
        restarts.add(CRI_DOCKER)
    if node.runtime_name and {"kubelet", node.runtime_name} & {*plan.selected, *restarts}:
        own = {"kubelet", node.runtime_name} & set(plan.selected)
        plan.pods = node.pods if node.runtime_name == "docker" and "docker" in restarts else []
        plan.pods = plan.pods or (stale_pods(node, request) if own else [])
        if _kubelet_restarts(node, request.driver if own else None, restarts, due, bool(plan.pods)):
            restarts.add("kubelet")
    plan.restarts = [name for name in RESTART_ORDER if name in restarts]


def _differs(node: Node, name: str, config: Config, due: set[str]) -> bool:
    component = node.components[name]
    if not component.service.pid:
        return name in due
    if isinstance(config, ContainerdConfig):
        return any(component.live_handlers.get(handler) != driver for handler, driver in config.handlers.items())
    return component.live != config.driver


def _kubelet_restarts(node: Node, driver: str | None, restarts: set[str], due: set[str], loses_pods: bool) -> bool:
    kubelet = node.components["kubelet"]
    if not kubelet.service.wanted:
        return "kubelet" in due
    if not (node.runtime and (node.runtime.service.pid or node.runtime_name in restarts)):
        return False  # it cannot come up without its runtime, and reads its files when it does
    beneath = {node.runtime_name, *([CRI_DOCKER] if node.runtime_name == "docker" else [])}
    beneath |= {name for name in restarts if node.service(name).unit in kubelet.service.bound_to}
    differs = driver is not None and kubelet.live != driver if kubelet.service.pid else "kubelet" in due
    return differs or loses_pods or bool(beneath & restarts)
