"""Decides whether the cgroups of LXC containers are in use.

LXC never reuses an existing monitor or payload cgroup, so a dead cgroup stays dead. LXC does reuse their parents.
"""

from __future__ import annotations

from functools import cached_property
from typing import Mapping, Sequence

from ..._host.waiting import wait_until
from .. import tree
from ..model import Cgroup, CgroupDir, Keep, Kind, Match, Occupant, Role, ancestry
from .layout import Layout, read_layout
from .liveness import Living, ProcessFacts, command_sockets, observe_living, why_immovable

_SETTLE_TIMEOUT = 3  # seconds


def judge(cgroup: Cgroup, living: Living, used: Mapping[str, str]) -> Keep | None:
    """Why the cgroup must be kept. `used` maps each running container's cgroups and their parents to its name."""
    if used:
        for place in cgroup.places():
            if place.path in used:
                return Keep(f"the running container {used[place.path]} uses the cgroup", in_use=True)
    for owner in cgroup.owners:
        if owner in living.unsettled:
            return Keep(f"the container {owner} is starting or stopping, and may need the cgroup")
    if living.nameless:
        return Keep("a container with an unknown name is starting or stopping, and may need the cgroup")
    if living.unsettled and not cgroup.certain:
        return Keep(
            f"the container {min(living.unsettled)} is starting or stopping, and may be configured to use this path"
        )
    return None


class LxcOwners(Kind):
    name = "lxc"

    def __init__(self) -> None:
        super().__init__()
        self._living = Living()
        self._used: dict[str, str] = {}
        self._sockets: set[int] = set()

    @cached_property
    def _layout(self) -> Layout:
        return read_layout()

    def recognise(self, parent: CgroupDir, leaf: str) -> Match | None:
        def children() -> list[str]:
            place = parent.child(leaf, 0)
            return [name for name, _inode in tree.children(place.directory)] if self.may_search(place) else []

        return self._layout.recognise(parent.path, leaf, children)

    def observe(self, found: Sequence[Cgroup]) -> None:
        payloads = {place.path for cgroup in found if cgroup.role is Role.PAYLOAD for place in cgroup.places()}
        any_uncertain = not all(cgroup.certain for cgroup in found)

        def in_payload(seen: ProcessFacts) -> bool:
            return any(not payloads.isdisjoint(ancestry(path)) for path in seen.cgroups)

        def settled() -> bool:
            self._sockets = command_sockets()
            self._living = observe_living(in_payload)
            return not self._living.nameless and not (any_uncertain and self._living.unsettled)

        wait_until(settled, timeout=_SETTLE_TIMEOUT)
        self._used = {step: name for path, name in self._living.settled.items() for step in ancestry(path)}
        if self._living.nameless:
            self.warnings.append("no LXC cgroup was removed: a container with an unknown name is not yet running")

    def in_use(self, cgroup: Cgroup) -> Keep | None:
        return judge(cgroup, self._living, self._used)

    def spared_by(self, occupied: Mapping[Cgroup, Sequence[Occupant]], found: Sequence[Cgroup]) -> dict[Cgroup, Keep]:
        """Keeps all cgroups of a container whose payload has a process: it keeps running if its monitor is killed."""
        alive = {owner: each.name for each in occupied if each.role is Role.PAYLOAD for owner in each.owners}
        return {
            cgroup: Keep(f"the container has no monitor, but processes still run in {alive[owner]}")
            for cgroup in (found if alive else ())
            for owner in cgroup.owners
            if owner in alive
        }

    def last_check(self, cgroup: Cgroup) -> Keep | None:
        """Keeps an empty `lxc/NAME` if any container has started since: it may be the parent of new cgroups."""
        if cgroup.certain or cgroup.role is Role.MONITOR or command_sockets() <= self._sockets:
            return None
        return Keep("a container started during the run, and may be configured to use this path")

    def immovable(self, pid: int) -> str | None:
        return why_immovable(pid)
