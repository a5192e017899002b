"""The cgroup hierarchies of this host, found from the mount table."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Iterable, Sequence

from .._host.mounts import Mount, parse_mounts
from .._host.paths import is_within
from .._host.processes import cgroups_of, read_proc


@dataclass(frozen=True)
class Hierarchy:
    controllers: str  # as /proc/PID/cgroup names it: "cpu,cpuacct", "name=systemd", or "" for cgroup v2
    mount_point: str
    root: str = "/"  # the cgroup that is visible at the mount point
    read_only: bool = False
    mounted: frozenset[str] = frozenset()  # cgroups that are bind-mounted elsewhere, or have something mounted on them

    @property
    def unified(self) -> bool:
        return not self.controllers

    def directory(self, cgroup: str) -> str | None:
        """The directory of a cgroup path from /proc/PID/cgroup. None if this mount does not show the cgroup."""
        if not is_within(cgroup, self.root) or "/../" in cgroup[len(self.root) - 1 :] + "/":
            return None
        return (self.mount_point + cgroup[len(self.root.rstrip("/")) :]).rstrip("/")


def find_hierarchies() -> list[Hierarchy]:
    return parse_hierarchies(read_proc(os.getpid(), "mountinfo"), cgroups_of(os.getpid()))


def parse_hierarchies(mountinfo: str, known: Iterable[str]) -> list[Hierarchy]:
    """One entry for each of the kernel's hierarchies (`known`) that is mounted at least once."""
    # A later mount at the same mount point hides the earlier mount.
    mounts = list({mount.point: mount for mount in parse_mounts(mountinfo)}.values())
    found = []
    for controllers in known:
        own = [mount for mount in mounts if _shows(mount, controllers)]
        if not own:
            continue
        best = min(own, key=_preference)
        bound = {mount.root for mount in own}
        covered = {
            best.root.rstrip("/") + mount.point[len(best.point) :]
            for mount in mounts
            if mount is not best and is_within(mount.point, best.point)
        }
        mounted = frozenset((bound | covered) - {best.root})
        found.append(Hierarchy(controllers, best.point, best.root, "ro" in best.options, mounted))
    return sorted(found, key=lambda hierarchy: hierarchy.mount_point)


def cgroup_mode(hierarchies: Sequence[Hierarchy]) -> str | None:
    """`v1`, `hybrid` or `v2`; None if no hierarchy is mounted."""
    unified = next((hierarchy for hierarchy in hierarchies if hierarchy.unified), None)
    if unified is None:
        return "v1" if hierarchies else None
    # A host is still v2 when a tool mounts an additional v1 hierarchy, as VPN clients do with net_cls.
    return "v2" if unified.mount_point == "/sys/fs/cgroup" or len(hierarchies) == 1 else "hybrid"


def _shows(mount: Mount, controllers: str) -> bool:
    if not controllers:
        return mount.file_system == "cgroup2"
    return mount.file_system == "cgroup" and mount.options.issuperset(controllers.split(","))


def _preference(mount: Mount) -> tuple[bool, int, bool, bool, int]:
    """Prefers the widest view, at the usual path. A root that starts with /.. is outside our cgroup namespace."""
    elsewhere = not is_within(mount.point, "/sys/fs/cgroup")
    return mount.root.startswith("/.."), len(mount.root), elsewhere, "ro" in mount.options, len(mount.point)
