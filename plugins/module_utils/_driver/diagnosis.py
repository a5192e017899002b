"""Reports whether a host's cgroup drivers agree, and what is wrong."""

from __future__ import annotations

from typing import Any, Iterator

from .._host.codes import DRIVERS, WARNING
from .._host.findings import Finding
from .._host.wording import listed
from .._runtimes.node import ObservedNode
from .._runtimes.observation import observe
from .._runtimes.runtime import Runtime

REPORT_KEYS = ("components", "consistent", "problems", "findings")


def driver_info(root: str) -> dict[str, Any]:
    """One run of runtime_cgroup_driver_info."""
    node = observe(root)
    return {"changed": False, "cgroup_mode": node.installation.cgroup_mode, **report(node)}


def report(node: ObservedNode) -> dict[str, Any]:
    """The part of a result that describes the host. Warnings come after errors."""
    found = [finding for component in node.components.values() for finding in _findings_of(component)]
    found += _misplaced(node)
    if node.kubelet:
        found += node.kubelet.faults_before_joining()
    if node.installation.tree.root and not node.components:
        found.append(
            Finding("unknown_driver", "", f"no runtime and no kubelet found under {node.installation.tree.root}")
        )
    unique = {each.reason: _describe(each) for each in found}
    findings = sorted(unique.values(), key=lambda each: each["severity"] == WARNING)
    return {
        "components": {name: component.describe() for name, component in node.components.items()},
        "consistent": all(each["severity"] == WARNING for each in findings),
        "problems": [each["reason"] for each in findings],
        "findings": findings,
    }


def _describe(finding: Finding) -> dict[str, Any]:
    code = DRIVERS[finding.code]
    return {**finding.describe("subject", "count"), "severity": code.severity, "cure": code.cure}


def _findings_of(component: Runtime) -> Iterator[Finding]:
    name, config = component.name, component.config
    if config.refusal:
        yield Finding("unreadable", name, config.refusal)
    if component.failure:
        yield Finding("failing", name, f"{component.service.unit} {component.failure}")
    if component.probe_error:
        yield Finding("silent", name, component.probe_error)
    yield from (Finding("suspect_config", name, remark) for remark in config.remarks)
    decisive = component.configured is None and not config.not_applicable
    yield from (Finding("invalid_driver" if decisive else "suspect_config", name, text) for text in config.invalid)
    if not (config.refusal or config.not_applicable):
        yield from component.faults()


def _misplaced(node: ObservedNode) -> Iterator[Finding]:
    if node.containers:
        live = node.runtimes["docker"].live
        names = [each.name for each in node.containers if each.placement and each.placement.runtime_driver != live]
        if names:
            reason = f"Docker runs with {live}, but these containers are in the other driver's cgroups: {listed(names)}"
            yield Finding("misplaced", "docker", reason, count=len(names))
    kubelet, runtime = node.kubelet, node.runtime
    if kubelet and runtime:
        in_force = {runtime.live, kubelet.live, *runtime.live_handlers.values()}
        names = [pod.name for pod in node.pods if pod.placement and kubelet.drivers_of(pod, ()) - in_force]
        if names:
            reason = f"these pods are still in the cgroups of a driver that is no longer in use: {listed(names)}"
            yield Finding("misplaced", runtime.name, reason, count=len(names))
        elif kubelet.live and (strays := [each for each in kubelet.processes if each.driver not in in_force]):
            processes = listed([f"{each.name} (pid {each.pid})" for each in strays])
            reason = (
                f"these processes still run in the cgroups of {strays[0].driver}, and belong to no pod: {processes}"
            )
            yield Finding("stray_process", runtime.name, reason, count=len(strays))
