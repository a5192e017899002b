"""Reports what blocks this node's upgrade to a release of Kubernetes or LXC, or to cgroup v2."""

from __future__ import annotations

import os
import re
import time
from dataclasses import replace
from typing import Any

from .._changes.tree import Tree
from .._host.errors import BerthError
from .._host.findings import Finding
from .._host.paths import is_directory
from .guests import observe_configs
from .judge_host import judge_host, needs_v2
from .judge_lxc import judge_lxc
from .judge_workloads import judge_workloads
from .model import BLOCKER, SEVERITIES, WARNING, NodeFacts, Target, Workloads, describe_finding, severity_of
from .observe import observe_host, observe_workloads


def assess(
    kubernetes: str | None = None,
    cgroup_mode: str | None = None,
    root: str = "/",
    lxc_path: str | None = None,
    lxc: str | None = None,
) -> dict[str, Any]:
    target = parse_target(kubernetes, cgroup_mode, lxc)
    if not is_directory(root):
        raise BerthError(f"root: {root} is not a directory")
    tree = Tree(root)
    if lxc_path and not (os.path.isabs(lxc_path) and is_directory(tree.real(lxc_path))):
        raise BerthError(
            f"lxc_path: {lxc_path!r} is not the absolute path of a directory on this host", option="lxc_path"
        )
    if os.geteuid() and not tree.root:
        raise BerthError("only root can see what runs in every container; run with become: true")
    host = observe_host(tree)
    workloads = Workloads()
    if needs_v2(target):
        workloads = observe_workloads(tree, lxc_path)
    elif host.mode == "v2" and host.unlisted_controllers:  # a JVM misses its limits here, whatever the target
        workloads = Workloads(observe_workloads(tree, lxc_path).programs)
    if target.lxc:
        observe_configs(tree, lxc_path, workloads)
    findings = judge(host, workloads, target, time.strftime("%Y-%m-%d"))
    return {
        "changed": False,
        "target": str(target),
        "ready": all(severity_of(finding) == WARNING for finding in findings),
        "cgroup_mode": host.mode,
        "versions": dict(host.versions),
        "findings": [describe_finding(finding) for finding in findings],
    }


def parse_target(kubernetes: str | None, cgroup_mode: str | None, lxc: str | None = None) -> Target:
    if not (kubernetes or cgroup_mode or lxc):
        raise BerthError("there is no target; give kubernetes, cgroup_mode or lxc")
    match = re.fullmatch(r"v?([0-9]{1,3})\.([0-9]{1,3})(\.[0-9]+\S*)?", (kubernetes or "").strip())
    if kubernetes and not match:
        raise BerthError(
            f'kubernetes: {kubernetes!r} is not a version; write a version such as "1.35"', option="kubernetes"
        )
    major = re.fullmatch(r"v?([1-9][0-9]?)(\.[0-9]+){0,2}", (lxc or "").strip())
    if lxc and not major:
        raise BerthError(f'lxc: {lxc!r} is not a version; write a version such as "7"', option="lxc")
    minor = f"{int(match.group(1))}.{int(match.group(2))}" if match else ""
    return Target(minor, cgroup_mode == "v2", major.group(1) if major else "")


def judge(host: NodeFacts, workloads: Workloads, target: Target, today: str) -> list[Finding]:
    """Every finding once, the worst first."""
    found = list(judge_workloads(workloads, host.unlisted_controllers))
    if host.mode == "v2" and not target.v2:  # the workloads are already on v2, so a newer kubelet makes nothing worse
        found = [replace(each, code="unaware_of_v2") if severity_of(each) == BLOCKER else each for each in found]
    if target.lxc:
        found += judge_lxc(host, workloads.configs, target.lxc)
    findings = dict.fromkeys([*judge_host(host, target, today), *found])
    return sorted(findings, key=lambda finding: SEVERITIES.index(severity_of(finding)))
