"""Reads and checks the limits of everything that runs on this host."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, Collection, Iterator, Mapping, Sequence

from .._cgroups.hierarchies import find_hierarchies
from .._cgroups.limit_files import cgroup_support
from .._host.errors import BerthError, describe
from .._host.files import read_text
from .._host.paths import is_directory
from .._host.processes import find_daemons
from .._lxc.observe.managers import managed_containers
from .._runtimes.supervisors import find_supervised
from .judge import judge
from .kernel import Kernel
from .lxc import lxc_subjects
from .model import VERDICTS, LimitFinding, Subject, UnitLimits, Value, Values
from .units import default_tasks, find_units, has_stock_user_tasks, unit_subjects


@dataclass(frozen=True)
class ObservedLimits:
    judged: list[tuple[Subject, list[LimitFinding]]] = field(default_factory=list)
    unjudged: list[LimitFinding] = field(default_factory=list)  # of owners whose limits could not be compared

    @property
    def findings(self) -> list[LimitFinding]:
        """All findings, the worst first."""
        found = [*self.unjudged, *(finding for _subject, findings in self.judged for finding in findings)]
        return sorted(found, key=lambda finding: (VERDICTS.index(finding.verdict), finding.kind, finding.subject))


class LimitsObserver:
    def __init__(self, kinds: Collection[str], lxc_path: str | None) -> None:
        if not kinds:
            raise BerthError("kinds is empty, so nothing would be read; omit the option to check every kind")
        if os.geteuid():
            raise BerthError("only root can see every container's limits; run with become: true")
        if lxc_path and not (os.path.isabs(lxc_path) and is_directory(lxc_path)):
            raise BerthError(f"lxc_path: {lxc_path!r} is not the absolute path of a directory on this host")
        hierarchies = find_hierarchies()
        self.kernel = Kernel(hierarchies, cgroup_support(hierarchies))
        self._kinds, self._lxc_path = set(kinds), lxc_path
        self._default_tasks = default_tasks()
        self._has_swap = len((read_text("/proc/swaps") or "").splitlines()) > 1

    def observe(self) -> ObservedLimits:
        kernel, seen = self.kernel, ObservedLimits()
        for each in (each for each in self._owners() if each.kind in self._kinds):
            if isinstance(each, LimitFinding):
                seen.unjudged.append(each)
                continue
            found = judge(each, offered=kernel.offered, unified=kernel.unified, cpus=kernel.support.cpus)
            asked_for = (one for one in found if not is_a_default(one, each, self._default_tasks))
            seen.judged.append((each, [one for one in asked_for if not is_moot(one, has_swap=self._has_swap)]))
        return seen

    def _owners(self) -> Iterator[Subject | LimitFinding]:
        if "lxc" in self._kinds:
            yield from lxc_subjects(self._lxc_path, self.kernel)
        if self._kinds == {"lxc"}:
            return
        units = find_units(self.kernel, self._default_tasks)
        daemons = find_daemons(["dockerd", "containerd", "crio", "kubelet"])
        claimed = set()
        if {"docker", "kubernetes"} & self._kinds and daemons:
            from .containers import examine, running_containers  # compiled only on a host that needs the clients

            for container in running_containers(self._kinds):
                if isinstance(container, LimitFinding):
                    yield container
                    continue
                for each in examine(container, units, self.kernel):
                    if isinstance(each, Subject) and each.unit:
                        claimed.add(each.unit.name)
                    yield each
        if {"unit", "kubernetes"} & self._kinds:
            unclaimed = {path: unit for path, unit in units.items() if unit.name not in claimed}
            yield from self._units(unclaimed, daemons.get("kubelet"))

    def _units(self, units: Mapping[str, UnitLimits], kubelet: int | None) -> Iterator[Subject | LimitFinding]:
        reserved: dict[str, Values] = {}
        try:
            reserved = self._reserved(kubelet) if kubelet else {}
        except (BerthError, OSError) as error:
            kind = "kubernetes" if "kubernetes" in self._kinds else "unit"
            reason = f"kubelet's reservations cannot be read: {describe(error)}"
            yield LimitFinding("config_unreadable", "kubelet", reason, "correct kubelet's configuration", kind=kind)
        yield from unit_subjects(units, reserved, self.kernel)

    def _reserved(self, kubelet: int) -> dict[str, Values]:
        """The limits of kubelet's reservations, by cgroup. Kubelet does not run unless its driver's path exists."""
        from .._runtimes.kubelet.running import config_of  # compiled only where kubelet runs
        from .reservations import cgroup_paths, reservations

        reserved: dict[str, Values] = {}
        for name, limits in reservations(config_of(kubelet)):
            literal, as_slice = cgroup_paths(name)
            reserved[literal if self.kernel.read(self.kernel.everywhere(literal)) else as_slice] = limits
        return reserved


def describe_limits(kinds: Collection[str], lxc_path: str | None) -> dict[str, Any]:
    observer = LimitsObserver(kinds, lxc_path)
    findings = observer.observe().findings
    return {
        "changed": False,
        "cgroup_mode": observer.kernel.mode,
        "lxc_path": lxc_path,
        "findings": [finding.described() for finding in findings],
        "not_read": _other_containers(),
        "summary": {verdict: sum(finding.verdict == verdict for finding in findings) for verdict in VERDICTS},
    }


def _other_containers() -> dict[str, list[str]]:
    """The running containers of the managers whose settings are not read."""
    podman = sorted(find_supervised().podman.values())
    return {**managed_containers(), **({"Podman": podman} if podman else {})}


def is_a_default(finding: LimitFinding, subject: Subject, defaults: Sequence[Value]) -> bool:
    """Whether the finding is about a default TasksMax, which every service, scope and user slice has."""
    if finding.limit != "pids" or "pids" in subject.intended:
        return False
    if finding.kernel is None and subject.unit and has_stock_user_tasks(subject.unit):
        return True
    return finding.systemd in defaults[:1] and finding.kernel in (None, *defaults)


def is_moot(finding: LimitFinding, *, has_swap: bool) -> bool:
    """Whether the finding is about the default swap limit of a pod, on a node that has no swap."""
    return (finding.kind, finding.limit) == ("kubernetes", "swap") and not has_swap
