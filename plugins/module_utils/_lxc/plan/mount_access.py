"""The rules about who can reach and write the source of an unprivileged container's mount."""

from __future__ import annotations

import posixpath
import stat
from shlex import quote
from typing import Iterable, NamedTuple, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.paths import is_within
from ..features.mounts import MOUNTS, BindMount
from ..ids import IdMap
from ..location import Location
from ..mount_entries import MountEntry, all_mounts
from ..outcome import Outcome
from ..rights import PASS, WRITE, Rights
from ..steps import Create


class CheckedMount(NamedTuple):
    target: str
    source: str
    id_map: IdMap
    is_shifted: bool = False
    must_write: bool = False  # it is writable, and its source does not get the container's ids
    named: BindMount | None = None


def mounts_to_check(outcome: Outcome) -> list[CheckedMount]:
    """The mounts that the container has not had yet with its planned id map."""
    plan, location, named = outcome.plan, outcome.wanted.location, MOUNTS.wanted(outcome.wanted)
    if plan.settings is None or not (id_map := IdMap.of(plan.settings.config)):
        return []
    create = next((step for step in plan.steps if isinstance(step, Create)), None)
    existing = None if create else (plan.starts_from or outcome.before).config
    former = create.saved.config if create and create.saved else existing
    old, refilled = _binds(former, location), [refill.source for refill in create.refills] if create else []
    has_new_ids = former is not None and IdMap.of(former) != id_map
    checked = []
    for target, entry in _binds(plan.settings.config, location).items():
        mount, source = named.get(target), posixpath.normpath(entry.source)
        is_new = mount is not None and (target not in old or _use(old[target]) != _use(entry))
        if is_new or has_new_ids or (create and entry.is_shifted):
            is_converted = mount and mount.convert and has_new_ids and not create
            is_filled = is_converted or any(is_within(source, top) for top in refilled)
            gets_owner = is_filled or (mount and mount.owner is not None)
            is_writable = "ro" not in entry.options and not is_within(target, "/sys")
            must_write = (is_new or has_new_ids) and is_writable and not gets_owner
            checked.append(CheckedMount(target, source, id_map, entry.is_shifted, must_write, mount))
    return checked


def arriving_mounts(config: LxcConfig, old: IdMap, location: Location, copied: Sequence[str]) -> list[CheckedMount]:
    """The same for a container that moves here. `copied` are the sources that the move fills."""
    id_map, checked = IdMap.of(config), []
    for target, entry in _binds(config, location).items():
        if id_map and (entry.is_shifted or id_map != old):
            is_filled = any(is_within(entry.source, top) for top in copied)
            must_write = id_map != old and "ro" not in entry.options and not (is_filled or is_within(target, "/sys"))
            checked.append(CheckedMount(target, entry.source, id_map, entry.is_shifted, must_write))
    return checked


def closed_parent(parents: Sequence[Rights], id_map: IdMap) -> str:
    """The first directory that the container's root, who mounts the source, cannot pass through."""
    root = {kind: id_map.on_host(kind, 0) for kind in "ug"}
    for each in parents:
        is_own = None not in (id_map.inside("u", each.uid), id_map.inside("g", each.gid))
        bits = next((grant.bits for grant in each.grants if grant.id == root[grant.kind]), each.mode)
        if not (is_own or bits & PASS):
            return each.path
    return ""


def is_private(parents: Sequence[Rights], id_map: IdMap) -> bool:
    """Whether some directory of the host's root keeps out all but root and the container."""

    def keeps_out(each: Rights) -> bool:
        passing = (grant for grant in each.grants if grant.bits & PASS and grant.id)
        return not (each.uid or each.mode & PASS or any(id_map.inside(g.kind, g.id) is None for g in passing))

    return any(map(keeps_out, parents))


def can_write(files: Iterable[Rights], mount: CheckedMount) -> bool:
    """Whether some user of the container can write to one of the files. An owner can change the mode."""
    seen_as = mount.id_map.on_host if mount.is_shifted else mount.id_map.inside
    return any(
        each.mode & WRITE
        or seen_as("u", each.uid) is not None
        or any(grant.bits & WRITE and seen_as(grant.kind, grant.id) is not None for grant in each.grants)
        for each in files
    )


def exposed(mount: CheckedMount) -> str:
    group, parent = mount.id_map.on_host("g", 0), posixpath.dirname(mount.source)
    return (
        f"mounts.{mount.target}: with shift, the container's root can create setuid programs that belong to the host's "
        f"root, and other users of the host can reach {mount.source}; keep the source in a directory that only root "
        f"and the container can enter. If {parent} holds nothing else: install -d -m 710 -g {group} {quote(parent)}"
    )


def unreachable(mount: CheckedMount, parent: str) -> str:
    return (
        f"mounts.{mount.target}: the container's root, uid {mount.id_map.on_host('u', 0)} and gid "
        f"{mount.id_map.on_host('g', 0)} on the host, cannot pass through {parent} to the source {mount.source}; give "
        "that user or group execute permission there, or move the source"
    )


def unwritable(mount: CheckedMount, top: Rights) -> str:
    if stat.S_ISCHR(top.mode) or stat.S_ISBLK(top.mode):
        return (
            f"the unprivileged container could not open the device {mount.source}; have udev give it mode 666, or an "
            "owner or group within the container's lxc.idmap"
        )
    return (
        f"mounts.{mount.target}: nobody in the unprivileged container could write to {mount.source}, which belongs to "
        f"{top.uid}:{top.gid} on the host; set owner to give the source to a user of the container, "
        f"shift: {'false' if mount.is_shifted else 'true'} to change how the container sees the owners, or "
        "read_only: true"
    )


def _binds(config: LxcConfig | None, location: Location) -> dict[str, MountEntry]:
    if config is None:
        return {}
    binds = (each for each in all_mounts(config) if each.is_bind and each.source.startswith("/"))
    return {target: each for each in binds if (target := each.inside(config, location))}


def _use(entry: MountEntry) -> tuple[str, bool, bool]:
    return posixpath.normpath(entry.source), entry.is_shifted, "ro" in entry.options
