"""The rules that a planned change must keep about disks, and about the mount keys `backup` and `snapshot`."""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

from ..._host.errors import BerthError
from ..._host.places import Place
from ..data import Data
from ..features.mounts import MOUNTS, PrepareMounts
from ..location import Location
from ..model import Wanted
from ..mount_entries import all_mounts, bound_sources
from ..steps import Archive, Clone, Create, Destroy, Plan, Restart, SetUpGuest, Start
from ..storage.kinds import storage_of


class Mounted(NamedTuple):
    """The source of one container's mount."""

    container: Location
    target: str
    place: Place
    in_snapshots: bool


def needed_disks(plan: Plan, wanted: Wanted) -> Iterator[tuple[str, bool]]:
    """The paths that the plan reads or writes, each with whether it also needs the disks beneath the path."""
    if plan.starts_from:  # a rename would leave a disk's mount point behind
        yield plan.starts_from.location.directory, True
    if plan.settings is None:
        return
    config, runs = plan.settings.config, plan.has(Start, Restart, SetUpGuest, Create)
    if runs or plan.has(Clone, Archive, Destroy):
        yield from ((path, runs or plan.has(Clone, Archive)) for path in storage_of(config).uses)
    if runs:
        mounts = all_mounts(config)
        optional = {mount.source for mount in mounts if "optional" in mount.options}
        recursive = {mount.source for mount in mounts if "rbind" in mount.options}
        yield from ((source, source in recursive) for source in bound_sources(config) if source not in optional)
    if plan.has(PrepareMounts):
        yield from ((source, False) for source in MOUNTS.needs(wanted))
    for step in (step for step in plan.steps if isinstance(step, Create)):
        yield from ((refill.path, bool(refill.below)) for refill in step.refills if refill.number is None)
        yield from ((file.path, False) for file in (step.saved.host_files if step.saved else ()))
    if plan.has(Archive):
        yield wanted.archive, False


def check_copyable(wanted: Wanted, data: Data) -> None:
    """Raises for `backup: true` or `snapshot: true` on a mount that no copy can hold."""
    found = {mount.target: mount for mount in data.mounts}
    for target, mount in MOUNTS.wanted(wanted).items():
        if not (mount and (mount.backup or mount.snapshot)):
            continue
        seen = found.get(target)
        if seen is None or not (seen.copyable or seen.is_missing):  # a missing source is created, or is refused
            reason = seen.left_out if seen else "its source is a socket, a device or a part of the kernel"
            key = "backup" if mount.backup else "snapshot"
            raise BerthError(f"mounts.{target}: the mount cannot be copied, because {reason}; omit {key}: true")


def shared_snapshot_mount(own: Sequence[Mounted], others: Sequence[Mounted]) -> str:
    """Why a container cannot have these mounts, or "". Restoring a snapshot would take the other container back too."""
    for mount in own:
        for other in (other for other in others if mount.in_snapshots or other.in_snapshots):
            if other.container.key != mount.container.key and (
                mount.place.holds(other.place) or other.place.holds(mount.place)
            ):
                owner, victim = (mount, other) if mount.in_snapshots else (other, mount)
                return (
                    f"the mount {owner.target} of {owner.container.name} has snapshot: true, and "
                    f"{victim.container.name} mounts the same files from {victim.place.path}, which a restore would "
                    "overwrite; give each container a source of its own, or set snapshot: false"
                )
    return ""
