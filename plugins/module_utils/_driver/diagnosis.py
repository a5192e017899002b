"""Says whether a host's drivers agree, and what is wrong."""

from __future__ import annotations

import os
from typing import Any, Collection, Iterable

from .._runtimes.config import CGROUPFS, SYSTEMD
from .._runtimes.containerd.config import ContainerdConfig
from .._runtimes.findings import WARNING, Finding, listed
from .._runtimes.kubelet.config import KubeletConfig
from .._runtimes.node import Node

REPORT_KEYS = ("components", "consistent", "problems", "findings")
_SYMPTOMS = {
    (SYSTEMD, CGROUPFS): "pods run outside their own cgroup and are recreated again and again",
    (CGROUPFS, SYSTEMD): "no pod can start",
}


def report(node: Node, excluded: Collection[str] = ()) -> dict[str, Any]:
    """The part of a result that describes the host. Remarks come after faults."""
    found = [*_component_findings(node, excluded), *_kubelet_findings(node), *_misplaced(node, excluded)]
    findings = sorted({each.reason: each for each in found}.values(), key=lambda each: each.severity == WARNING)
    return {
        "components": {name: _describe(node, name) for name in node.components},
        "consistent": all(each.severity == WARNING for each in findings),
        "problems": [each.reason for each in findings],
        "findings": [each.describe() for each in findings],
    }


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


def _component_findings(node: Node, excluded: Collection[str]) -> Iterable[Finding]:
    for name, component in node.components.items():
        config, configured = component.config, node.configured(name)
        if config.refusal:
            yield Finding("unreadable", name, config.refusal)
        if component.silence:
            yield Finding("silent", name, component.silence)
        yield from (Finding("suspect_config", name, remark) for remark in config.remarks)
        decisive = configured is None and not config.not_applicable
        yield from (Finding("invalid_driver" if decisive else "suspect_config", name, text) for text in config.invalid)
        if config.refusal or config.not_applicable:
            continue
        if configured and component.live and configured != component.live:
            reason = f"{name} is configured for {configured} but runs with {component.live}: it needs a restart"
            yield Finding("restart_due", name, reason)
        if not isinstance(config, ContainerdConfig):
            continue
        yield from (Finding("cri_broken", name, fault) for fault in config.faults)
        if component.service.pid and not (component.live or component.silence or config.faults):
            reason = "containerd does not serve CRI as its files now describe: it needs a restart"
            yield Finding("restart_due", name, reason)
        for handler, driver in config.handlers.items():
            setting = f"containerd's handler {handler} is set to {driver}"
            if handler not in excluded and driver != configured:
                yield Finding("handler_mismatch", name, f"{setting}, but {config.leading} to {configured}")
            elif handler != config.leading and component.live and component.live_handlers.get(handler) != driver:
                yield Finding("restart_due", name, f"{setting}, which is not in force: it needs a restart")


def _kubelet_findings(node: Node) -> Iterable[Finding]:
    runtime, name = node.runtime, node.runtime_name
    if runtime is None:
        return
    if runtime.config.not_applicable:
        yield Finding("cri_disabled", name, f"kubelet uses {name}, but {runtime.config.not_applicable}")
    pairs = {
        "is configured for": (node.configured("kubelet"), node.configured(name)),
        "runs with": (node.components["kubelet"].live, runtime.live),
    }
    for verb, (ours, theirs) in pairs.items():
        if ours and theirs and ours != theirs:
            symptom = _SYMPTOMS.get((ours, theirs)) if name == "containerd" else None
            reason = f"kubelet {verb} {ours} but {name} {verb} {theirs}: {symptom or 'kubelet or its pods fail'}"
            yield Finding("driver_mismatch", "kubelet", reason)
    if runtime.answer and runtime.live and runtime.answer != runtime.live:
        yield Finding("driver_mismatch", name, f"{name} runs with {runtime.live} but tells kubelet {runtime.answer}")


def _misplaced(node: Node, excluded: Collection[str]) -> Iterable[Finding]:
    if node.containers:
        live = node.components["docker"].live
        names = [one.name for one in node.containers if one.placement and one.placement.runtime_driver != live]
        if names:
            reason = f"Docker runs with {live}, but these containers still sit in the other's cgroups: {listed(names)}"
            yield Finding("misplaced", "docker", reason)
    if node.runtime:
        in_force = {node.runtime.live, node.components["kubelet"].live, *node.runtime.live_handlers.values()}
        names = [pod.name for pod in node.pods if pod.placement and node.drivers_of(pod, excluded) - in_force]
        if names:
            reason = f"these pods still sit in the cgroups of a driver that is no longer in force: {listed(names)}"
            yield Finding("misplaced", node.runtime_name, reason)
