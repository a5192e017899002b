"""The checks that refuse a switch before it changes anything. Pure, like the plan."""

from __future__ import annotations

from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Collection, Iterable, Mapping

from .._host.errors import BerthError, option_name
from .._host.wording import listed
from .._runtimes.config import SYSTEMD, Config
from .._runtimes.node import ObservedNode
from .._runtimes.runtime import Runtime
from .._runtimes.workloads import CONTAINER, Workload
from .model import EDITABLE, Draft, Obstacles, Plan, Request


def check_host(node: ObservedNode, request: Request) -> None:
    installation = node.installation
    if installation.offline and node.kubelet and node.kubelet.service.pid:
        raise BerthError(
            f"offline is for machine images, and kubelet is running here; stop it, or drop {option_name('offline')}",
            option="offline",
        )
    if installation.offline and not node.components:
        raise BerthError(
            f"there is no Docker, containerd or kubelet under {request.root}; root must be the top of an image in "
            "which they are installed"
        )
    if request.driver == SYSTEMD and not installation.has_systemd:
        if installation.offline:
            raise BerthError("the systemd driver needs systemd, and this image boots another init; use cgroupfs")
        raise BerthError(
            "the systemd driver needs systemd, which does not run on this host; "
            f"use cgroupfs, or {option_name('offline')} for an image"
        )


def check_named(node: ObservedNode, request: Request) -> None:
    """Raises unless the components and handlers that the options name exist."""
    if request.components is not None and not request.components:
        raise BerthError(
            "components is empty; name at least one, or omit it for all that are installed", option="components"
        )
    for option, names in (("components", request.components or ()), ("require", request.require)):
        absent = [name for name in names if name not in node.components]
        if absent:
            raise BerthError(
                f"{option}: {listed(absent)} is not installed (no program, unit or configuration file)", option=option
            )
    containerd = node.runtimes.get("containerd")
    if request.components and "containerd" not in request.components:
        if request.enable_cri and containerd and containerd.config.cri_disabled:
            raise BerthError(
                f"enable_cri would edit containerd, which {option_name('components')} leaves out; name it there",
                option="enable_cri",
            )
    elif containerd:
        _refuse_misspelt(containerd.config, request)


def why_no_driver(component: Runtime, request: Request) -> str:
    """Why the component has no driver to switch; empty if it has, or if the request enables its CRI."""
    return "" if request.enable_cri and component.config.cri_disabled else component.config.not_applicable


def check_involved(node: ObservedNode, request: Request, chosen: Collection[str]) -> None:
    """Raises unless the chosen components, and all that must agree with them, could be read and queried."""
    involved, pair = set(chosen), {"kubelet", node.runtime_name}
    if involved & pair:
        involved |= pair
    kubelet = node.kubelet
    if kubelet and not node.runtime_name:  # if kubelet's files cannot be read, it may use any runtime
        may_use_docker = kubelet.config.launch.files or kubelet.has_cri_dockerd
        if "containerd" in chosen or may_use_docker:
            involved.add("kubelet")
    for name, component in node.components.items():
        if name in involved and (component.config.refusal or component.probe_error):
            raise BerthError(component.config.refusal or component.probe_error)
    runtime, verb = node.runtime, "uses"
    if node.kubelet and node.kubelet.expected_runtime and node.installation.offline:
        runtime, verb = node.kubelet.expected_runtime, "will use"
    if runtime and involved & {"kubelet", runtime.name} and why_no_driver(runtime, request):
        fix = f"set {option_name('enable_cri')}" if runtime.config.cri_disabled else "fix that first"
        raise BerthError(f"kubelet {verb} {runtime.name}, but {runtime.config.not_applicable}; {fix}")


def check_draft(
    node: ObservedNode, request: Request, selected: Collection[str], draft: Draft, after: Mapping[str, Config]
) -> None:
    """Raises unless the edited files select the driver, and kubelet and its runtime agree afterwards."""
    for name, config in draft.edited.items():
        if config.refusal or config.cri_disabled or config.drivers(request.exclude_handlers) - {request.driver}:
            outcome = config.refusal or config.not_applicable or f"{config.source} would decide"
            raise BerthError(
                f"{name}'s files cannot be edited safely: afterwards {outcome}. Set {request.driver} by hand"
            )
    if node.runtime_name and {"kubelet", node.runtime_name} & set(selected):
        _refuse_mismatch(node, request, selected, after)
        errors = node.kubelet.cgroup_errors(request.driver) if node.kubelet else []
        if errors:
            raise BerthError(errors[0])
    prospect = node.kubelet.expected_runtime if node.kubelet else None
    if prospect and prospect.name in selected and after[prospect.name].driver != request.driver:
        raise BerthError(
            f"this would leave {prospect.name} on {after[prospect.name].driver} for a kubelet that joins with "
            f"{request.driver}; take its default handler out of {option_name('exclude_handlers')}"
        )


def check_plan(node: ObservedNode, request: Request, plan: Plan, obstacles: Obstacles) -> None:
    """Raises unless the plan is both allowed and possible."""
    if obstacles.unwritable:
        path, reason = next(iter(obstacles.unwritable.items()))
        raise BerthError(f"{path} cannot be written: {reason}")
    if obstacles.foreign_parents:
        raise BerthError(
            "the systemd driver would reject the cgroup-parent of these containers: "
            f"{listed(obstacles.foreign_parents)}. Remove them, or recreate them with a parent that ends in .slice"
        )
    if "docker" in plan.restarts and node.runtime_name != "docker":
        _refuse_foreign_pods(node.runtimes["docker"].workloads)
    if node.installation.offline or not request.restart_services:
        return
    refuse_disruption(plan.disturbed, request, lost=obstacles.lost)
    for name in plan.restarts:
        _check_restart(node, name, obstacles.rejections.get(name, ""))
    if obstacles.stuck_pods:
        raise BerthError(
            f"the CNI plugin is not ready, so these pods could be only partly removed: {listed(obstacles.stuck_pods)}"
        )


def refuse_disruption(
    workloads: Iterable[Workload], request: Request, what: str = "", *, lost: Collection[str] = ()
) -> None:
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
            f"Stop or drain them first, or set {option_name('allow_disruption')}"
            f"{f'. With that, {lost_containers_warning(lost)}' if lost else ''}"
        )


def lost_containers_warning(containers: Collection[str]) -> str:
    return f"these containers are lost, because Docker removes --rm containers when it stops: {listed(containers)}"


def _refuse_misspelt(config: Config, request: Request) -> None:
    """Raises if an excluded name looks like a typo for a handler. Other unknown names may exist on other hosts."""
    excluded = {config.default_handler, *request.exclude_handlers}
    for name in request.exclude_handlers:
        if name not in config.handlers and name not in config.other_handlers:
            switched = [each for each, driver in config.handlers.items() if driver != request.driver]
            if close := get_close_matches(name.lower(), set(switched) - excluded, n=1, cutoff=0.8):
                raise BerthError(
                    f"exclude_handlers: containerd has no handler {name}. Did you mean {close[0]}?",
                    option="exclude_handlers",
                )


def _refuse_mismatch(
    node: ObservedNode, request: Request, selected: Collection[str], after: Mapping[str, Config]
) -> None:
    name, runtime = node.runtime_name, node.runtime
    if runtime is None:
        if name not in (*EDITABLE, "crio") and node.components["kubelet"].config.driver != request.driver:
            raise BerthError(f"kubelet uses the runtime at {name}, whose driver is unknown; switch both by hand")
        return
    theirs = after[name].driver
    if name not in selected and request.restart_services and runtime.live not in (None, request.driver):
        theirs = runtime.live
    follows = node.kubelet and node.kubelet.follows_runtime
    ours = theirs if follows and "kubelet" not in selected else after["kubelet"].driver
    if ours != theirs:
        if name == "crio":
            steps = [*runtime.config.manual_steps(request.driver), "restart CRI-O"]
            fix = f"CRI-O is never edited: first {', then '.join(steps)}"
        elif {"kubelet", name} <= set(selected):
            fix = f"take its default handler out of {option_name('exclude_handlers')}"
        else:
            fix = f"name both kubelet and {name} in {option_name('components')}"
        ours, theirs = (driver or "an unknown driver" for driver in (ours, theirs))
        raise BerthError(f"this would leave kubelet on {ours} and {name} on {theirs}; {fix}")


def _refuse_foreign_pods(workloads: list[Workload]) -> None:
    pods = [item.name for item in workloads if item.kind != CONTAINER]
    if pods:
        raise BerthError(
            f"Docker runs pods of a kubelet that cannot be switched with it, such as k3s's: {listed(pods)}. "
            "Switch both by hand, or remove these pods if they are left over"
        )


def _check_restart(node: ObservedNode, name: str, rejection: str) -> None:
    """Raises if a running daemon would not start again, even after a rollback."""
    service, component = node.service(name), node.components.get(name)
    if service.pid and not service.managed:
        raise BerthError(
            f"{name} (process {service.pid}) does not run as {service.unit}, so it cannot be restarted; "
            "set restart_services to false and restart it yourself"
        )
    if service.locked:
        raise BerthError(f"{service.unit} is masked, or refuses a manual start or stop, so it cannot be restarted")
    if not (service.pid and component):
        return
    if component.probe_error:  # so its workloads are unknown
        raise BerthError(f"the switch would restart {name}, and {component.probe_error}")
    missing = component.config.launch.missing
    reason = f"{missing[0]} is missing" if missing else component.config.refusal or rejection
    if reason:
        raise BerthError(f"{name} would not start again, whatever its driver: {reason}")
