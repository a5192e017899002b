"""Gathers the findings of one host."""

from __future__ import annotations

import os
from typing import Any, Collection, Iterator, Sequence

from .._cgroups.hierarchies import find_hierarchies
from .._host.errors import BerthError
from .._host.paths import is_directory
from .._runtimes.daemons import find_daemons
from .judge import judge
from .kernel import Kernel
from .lxc import lxc_subjects
from .model import VERDICTS, Finding, Subject, Value
from .units import default_tasks, find_units, has_stock_user_tasks, unit_subjects


def describe_limits(kinds: Collection[str], lxc_path: str | None) -> dict[str, Any]:
    if not kinds:
        raise BerthError("kinds is empty, so nothing would be read; leave it out to look at every kind")
    if os.geteuid():
        raise BerthError("only root can see every container's limits; run with become: true")
    if lxc_path and not (os.path.isabs(lxc_path) and is_directory(lxc_path)):
        raise BerthError(f"lxc_path: {lxc_path!r} is not the absolute path of a directory on this host")
    kernel = Kernel(find_hierarchies())
    defaults = default_tasks()
    findings = []
    for each in _observe(kinds, lxc_path, kernel):
        if isinstance(each, Finding):
            findings.append(each)
        else:
            judged = judge(each, offered=kernel.offered, unified=kernel.unified)
            findings += [finding for finding in judged if not is_a_default(finding, each, defaults)]
    findings = [finding for finding in findings if finding.kind in kinds]
    findings.sort(key=lambda finding: (VERDICTS.index(finding.verdict), finding.kind, finding.owner))
    return {
        "changed": False,
        "cgroup_mode": kernel.mode,
        "findings": [finding.described() for finding in findings],
        "summary": {verdict: sum(finding.verdict == verdict for finding in findings) for verdict in VERDICTS},
    }


def is_a_default(finding: Finding, subject: Subject, defaults: Sequence[Value]) -> bool:
    """Whether it is about a TasksMax that nobody asked for: every service, scope and user's slice has one."""
    if finding.limit != "pids" or "pids" in subject.intended:
        return False
    if finding.kernel is None and subject.unit and has_stock_user_tasks(subject.unit):
        return True
    return finding.systemd in defaults[:1] and finding.kernel in (None, *defaults)


def _observe(kinds: Collection[str], lxc_path: str | None, kernel: Kernel) -> Iterator[Subject | Finding]:
    if "lxc" in kinds:
        yield from lxc_subjects(lxc_path, kernel)
    if not set(kinds) - {"lxc"}:
        return
    units = find_units(kernel)
    claimed = set()
    if {"docker", "kubernetes"} & set(kinds) and find_daemons(["dockerd", "containerd", "crio"]):
        from .containers import examine, running_containers  # compiled only on a host that needs the clients

        for container in running_containers(kinds):
            for each in [container] if isinstance(container, Finding) else examine(container, units, kernel):
                if isinstance(each, Subject) and each.unit:
                    claimed.add(each.unit.name)
                yield each
    if "unit" in kinds:
        yield from unit_subjects({path: unit for path, unit in units.items() if unit.name not in claimed}, kernel)
