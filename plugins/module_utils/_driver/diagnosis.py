"""Says whether a host's drivers agree, and what is wrong."""

from __future__ import annotations

import os
from typing import Any, Collection, Iterable

from .._runtimes.config import CGROUPFS, SYSTEMD
from .._runtimes.containerd.config import ContainerdConfig
from .._runtimes.kubelet.config import KubeletConfig
from .._runtimes.node import Node

_SYMPTOMS = {
    (SYSTEMD, CGROUPFS): "pods run outside their own cgroup and are recreated again and again",
    (CGROUPFS, SYSTEMD): "no pod can start",
}


def report(node: Node, excluded: Collection[str] = ()) -> dict[str, Any]:
    faults = [*_component_faults(node, excluded), *_kubelet_faults(node), *_misplaced(node, excluded)]
    remarks = [problem for component in node.components.values() for problem in component.config.problems]
    return {
        "components": {name: _describe(node, name) for name in node.components},
        "consistent": not faults,
        "problems": list(dict.fromkeys(faults + remarks)),
    }


def listed(names: Iterable[str], limit: int = 20) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:limit]) + (f" and {len(unique) - limit} more" if len(unique) > limit else "")


def _describe(node: Node, name: str) -> dict[str, Any]:
    component = node.components[name]
    config = component.config
    entry: dict[str, Any] = {
        "configured": node.configured(name),
        "live": component.live,
        "source": config.source,
        "running": bool(component.service.pid),
        "not_applicable": config.not_applicable or None,
        "refused": config.refusal or None,
    }
    if isinstance(config, ContainerdConfig) and not config.not_applicable:
        entry["handlers"] = {
            handler: {"configured": driver, "live": component.live_handlers.get(handler)}
            for handler, driver in config.handlers.items()
        }
    if isinstance(config, KubeletConfig) and not config.not_applicable:
        if node.follows_runtime and config.driver != entry["configured"]:
            entry["source"] = f"{node.runtime_name}'s answer over CRI, which overrides {config.source}"
        entry["runtime"] = node.runtime_name
        entry["in_cluster"] = bool(config.launch.value("kubeconfig"))
        entry["node_name"] = (config.launch.value("hostname-override") or os.uname().nodename).strip().lower()
    return entry


def _component_faults(node: Node, excluded: Collection[str]) -> Iterable[str]:
    for name, component in node.components.items():
        config, configured = component.config, node.configured(name)
        yield from filter(None, (config.refusal, component.silence))
        if config.refusal or config.not_applicable:
            continue
        if configured is None and config.source != "default":
            yield from config.problems
        if configured and component.live and configured != component.live:
            yield f"{name} is configured for {configured} but runs with {component.live}: it needs a restart"
        if not isinstance(config, ContainerdConfig):
            continue
        yield from config.faults
        if component.service.pid and not (component.live or component.silence or config.faults):
            yield "containerd does not serve CRI as its files now describe: it needs a restart"
        for handler, driver in config.handlers.items():
            live = component.live_handlers.get(handler)
            if handler not in excluded and driver != configured:
                yield f"containerd's handler {handler} is set to {driver}, but {config.leading} to {configured}"
            elif handler != config.leading and component.live and live != driver:
                yield f"containerd's handler {handler} is set to {driver}, which is not in force: it needs a restart"


def _kubelet_faults(node: Node) -> Iterable[str]:
    runtime, name = node.runtime, node.runtime_name
    if runtime is None:
        return
    if runtime.config.not_applicable:
        yield f"kubelet uses {name}, but {runtime.config.not_applicable}"
    pairs = {
        "is configured for": (node.configured("kubelet"), node.configured(name)),
        "runs with": (node.components["kubelet"].live, runtime.live),
    }
    for verb, (ours, theirs) in pairs.items():
        if ours and theirs and ours != theirs:
            symptom = _SYMPTOMS.get((ours, theirs)) if name == "containerd" else None
            yield f"kubelet {verb} {ours} but {name} {verb} {theirs}: {symptom or 'kubelet or its pods fail'}"
    if runtime.answer and runtime.live and runtime.answer != runtime.live:
        yield f"{name} runs with {runtime.live} but tells kubelet {runtime.answer}"


def _misplaced(node: Node, excluded: Collection[str]) -> Iterable[str]:
    if node.containers:
        live = node.components["docker"].live
        names = [one.name for one in node.containers if one.placement and one.placement.runtime_driver != live]
        if names:
            yield f"Docker runs with {live}, but these containers still sit in the other's cgroups: {listed(names)}"
    if node.runtime:
        in_force = {node.runtime.live, node.components["kubelet"].live, *node.runtime.live_handlers.values()}
        names = [pod.name for pod in node.pods if pod.placement and node.drivers_of(pod, excluded) - in_force]
        if names:
            yield f"these pods still sit in the cgroups of a driver that is no longer in force: {listed(names)}"
