"""Decides whether the cgroups of kubelet, its pods and their containers are in use.

Kubelet kills a running pod whose cgroup is missing from one hierarchy, and such a cgroup may be empty.
"""

from __future__ import annotations

import re
import time
from typing import Collection, Mapping, NamedTuple, Sequence

from .._host import systemd
from .._host.errors import BerthError
from .._host.files import read_text
from .._runtimes.kubelet.census import PodCensus, take_census
from .model import Cgroup, CgroupDir, Keep, Kind, Match, Occupant, Role

_QOS = "burstable|besteffort"
_UID = r"[0-9a-f][0-9a-f_-]{31,35}"
_TREES = {
    "systemd": re.compile(rf"/([^/]*-)?kubepods(-({_QOS}))?\.slice$"),
    "cgroupfs": re.compile(rf"/(kubepods(/({_QOS}))?)$"),
}
_POD = re.compile(rf"kubepods(?:[-/](?:{_QOS}))?[-/]pod({_UID})(\.slice)?")
_CONTAINER = re.compile(r"[/:](?:[a-z-]+[-:])?([0-9a-f]{64})(?:\.scope)?")
# systemd-run names a scope by a random id, by its D-Bus connection, or from 257 by its process.
_TRANSIENT_SCOPE = re.compile(r"/system\.slice/run-(r?[0-9a-f]+|u[0-9]+|p[0-9]+-i[0-9]+)\.scope$")
# Kubelet creates a pod's cgroup before its directory, and a runtime creates a sandbox's cgroup before listing it.
_SECOND_CENSUS_DELAY = 3  # seconds


class Claim(NamedTuple):
    """What a cgroup's path shows about its owner."""

    driver: str | None = None  # the driver of the tree that contains the path; None for a volume mount's scope
    pod: str | None = None
    container: str | None = None


def read_path(path: str) -> Claim | None:
    if _TRANSIENT_SCOPE.search(path):
        return Claim()
    pod = _POD.search(path)
    if not pod:
        return next((Claim(driver) for driver, tree in _TREES.items() if tree.search(path)), None)
    claim = Claim("systemd" if pod.group(2) else "cgroupfs", pod.group(1).replace("_", "-"))
    if pod.end() == len(path):
        return claim
    container = _CONTAINER.fullmatch(path, pod.end())
    return claim._replace(container=container.group(1)) if container else None


def confirms_driver(claims: Collection[Claim], census: PodCensus) -> bool:
    """Whether the cgroups agree with the census: kubelet may have its driver from an earlier run of the runtime."""
    strays = any(claim.container in census.unfinished and claim.driver != census.driver for claim in claims)
    return Claim(census.driver) in claims and not strays


def judge(claim: Claim, census: PodCensus) -> Keep | None:
    """Why a cgroup with this claim must stay."""
    if claim.container in census.unfinished:
        return Keep("the runtime still has this container", in_use=True)
    if claim.driver is None or census.driver not in (None, claim.driver):
        return None
    if claim.pod is None:
        if census.driver:
            return Keep("kubelet uses this tree", in_use=True)
        return Keep("kubelet and its runtime are not known to agree on the other cgroup driver")
    if not census.has_pod(claim.pod):
        return None
    name = census.pod_names.get(claim.pod, claim.pod)
    if claim.container is None:
        return Keep(f"the pod {name} exists", in_use=True)
    return None if claim.pod in census.ready_pods else Keep(f"the pod {name} may be starting a sandbox")


class PodOwners(Kind):
    name = "kubernetes"

    def __init__(self) -> None:
        super().__init__()
        self._claims: dict[str, Claim] = {}
        self._censuses: list[PodCensus] = []
        self._doubt: Keep | None = None

    def recognise(self, parent: CgroupDir, leaf: str) -> Match | None:
        path = f"{parent.path.rstrip('/')}/{leaf}"
        claim = read_path(path)
        if claim is None or (claim.driver is None and not _is_a_volume_mount(leaf)):
            return None
        name = f"kubepods/{leaf}" if leaf in _QOS.split("|") else leaf
        # The same id under both drivers' trees is two cgroups.
        if self._claims.setdefault(name, claim) != claim:
            name = f"{parent.path.rpartition('/')[2]}/{leaf}"
            self._claims[name] = claim
        role = Role.PARENT if claim.driver and not claim.container else Role.PAYLOAD
        return Match(name, role, tuple(filter(None, (claim.pod, claim.container))))

    def may_search(self, place: CgroupDir) -> bool:
        return not place.path.endswith(("/user.slice", "/lxc", "/lxc.payload")) and super().may_search(place)

    def observe(self, found: Sequence[Cgroup]) -> None:
        try:
            self._censuses = [self._observe()]
            if not all(map(self.in_use, found)):
                time.sleep(_SECOND_CENSUS_DELAY)
                self._censuses.append(self._observe())
        except BerthError as error:
            self._doubt = Keep(str(error))
            self.warnings.append(f"no Kubernetes cgroup was removed: {error}")
            return
        for cgroup in found:
            name = self._censuses[0].pod_names.get(self._claims[cgroup.name].pod or "")
            cgroup.owners += (name,) if name else ()

    def _observe(self) -> PodCensus:
        census = take_census()
        if not confirms_driver(self._claims.values(), census):
            census.driver = None
        return census

    def in_use(self, cgroup: Cgroup) -> Keep | None:
        verdicts = (judge(self._claims[cgroup.name], census) for census in self._censuses)
        return self._doubt or next(filter(None, verdicts), None)

    def spared_by(self, occupied: Mapping[Cgroup, Sequence[Occupant]], found: Sequence[Cgroup]) -> dict[Cgroup, Keep]:
        """Keeps all of the old driver's tree while a process runs anywhere in it."""
        for busy, inside in occupied.items():
            driver = self._claims[busy.name].driver
            if driver and self._censuses[0].driver not in (None, driver):
                example = f"{inside[0].name} (pid {inside[0].pid}) in {busy.name}"
                keep = Keep(f"processes still run in the old driver's tree, such as {example}")
                return {cgroup: keep for cgroup in found if self._claims[cgroup.name].driver == driver}
        return {}

    def last_check(self, cgroup: Cgroup) -> Keep | None:
        """Checks again before removal: a static pod can return with its UID, and take over the directory."""
        return self.in_use(cgroup) if self._censuses[0].is_current() else Keep("kubelet stopped during the run")


def _is_a_volume_mount(scope: str) -> bool:
    """Whether kubelet created the scope, or systemd has forgotten the scope and so will never reuse its name."""
    unit = read_text(f"/run/systemd/transient/{scope}")
    return systemd.is_running() if unit is None else "\nDescription=Kubernetes transient mount for " in unit
