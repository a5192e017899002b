"""Decides which mounts of an existing container a backup is restored over."""

from __future__ import annotations

import re
from typing import Collection, Mapping, NamedTuple, Sequence

from ..._host.errors import option_name
from ..data import Data, DataMount
from ..errors import ContainerError
from ..storage.tarballs import SavedMount


class RestoredMounts(NamedTuple):
    trees: Mapping[str, DataMount]  # mounts/N of the backup -> the mount that gets the files
    warnings: Sequence[str]


def plan_mounts(saved: Sequence[SavedMount], data: Data, skipped: Collection[str]) -> RestoredMounts:
    """Raises if the backup has files that the container would not get, and that the user did not pass over."""
    today, skip = {mount.target: mount for mount in data.mounts}, option_name("skip_mounts")
    read_only = {mount.target for mount in data.mounts if not mount.writable}
    members = {each.target: each.member for each in saved if each.member and each.target not in {*skipped, *read_only}}
    whole = {target: member for target, member in members.items() if re.fullmatch(r"mounts/\d+", member)}
    trees = {whole[mount.target]: mount for mount in data.with_snapshot(whole).in_snapshot if mount.target in whole}
    kept = data.not_in(list(trees.values()))
    for target in members:
        if target not in today:
            problem = "the container has no such mount; add the mount"
        elif today[target].is_missing:
            problem = f"its source {today[target].source} does not exist; create the directory"
        elif today[target] in kept:
            problem = f"its source {today[target].source} cannot be overwritten by itself; restore its files by path"
        else:
            continue
        raise ContainerError(f"the backup has the mount {target}, but {problem}, or name the mount in {skip}")
    for target in (target for target in skipped if target in today and today[target] not in kept):
        raise ContainerError(f"{skip} names {target}, whose files another mount holds too; name both mounts")
    lacking = (mount for mount in kept if mount.writable and mount.target not in skipped)
    warnings = [f"the mount {mount.target} keeps today's files: the backup does not hold it" for mount in lacking]
    held = (each.target for each in saved if each.member and today.get(each.target) in kept)
    warnings += [f"the mount {path} keeps today's files: it is read-only" for path in held if path in read_only]
    return RestoredMounts(trees, warnings)
