"""Shifts the files of a restored or cloned container whose id map is not its source's."""

from __future__ import annotations

from typing import Sequence

from ...._host.errors import error_context
from ...configs import read_config
from ...features.mounts import source_map
from ...location import Location
from ...model import Saved
from ...mount_entries import binds_by_target
from ...steps import Create
from ...storage.base import Storage
from ...storage.copying import Copier
from ...storage.directory import Directory
from ...storage.shifting import Tree, rootfs_tree, shift
from .staging import Stage


def shift_copy(
    step: Create, saved: Saved, rootfs: Storage, stages: Sequence[Stage], location: Location, copier: Copier
) -> None:
    """Works on the unpacked trees, before the mounts' files are moved into their sources."""
    trees = [rootfs_tree(rootfs, saved.config, step.base)._replace(name="the rootfs")]
    targets = {source: target for target, source in binds_by_target(step.base, location).items()}
    for stage in stages:
        # A mount that a snapshot lacks gets the original's files of today, and the original may have been converted.
        is_live = stage.refill.number is None
        today = read_config(location.sibling(step.source.clone_from).file("config")) if is_live else None
        target = targets.get(stage.refill.source, "")
        old, new = (source_map(target, config, location) for config in (today or saved.config, step.base))
        trees.append(Tree(Directory(stage.tree), old, new, name=f"the files for {stage.refill.source}"))
    with error_context(f"the copy of {saved.path} needs other ids here"):
        for tree in trees:
            shift(tree, copier)
