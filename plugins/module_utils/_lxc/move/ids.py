"""The trees of a move whose ids the target shifts."""

from __future__ import annotations

import posixpath
from typing import Sequence

from ..._host.errors import error_context
from ..._host.paths import is_within
from ..ids import IDS_PER_CONTAINER, IdMap
from ..mount_entries import all_mounts
from ..observe.saved import parse_saved
from ..storage.base import Storage
from ..storage.copying import Copier
from ..storage.shifting import Tree, check_original, rootfs_tree
from .model import COPIED, Parcel

# The scan needs only the length of the range that the target will choose.
_ANY_RANGE = IdMap.starting_at(IDS_PER_CONTAINER, IDS_PER_CONTAINER)


def trees_to_shift(rootfs: Storage, mounts: Sequence[Storage], parcel: Parcel, new: IdMap) -> tuple[Tree, ...]:
    """`mounts` has the files of each copied mount. The files of an idmapped mount have the same ids under any map."""
    config = parse_saved(parcel.config, parcel.folder)
    idmapped = [posixpath.normpath(entry.source) for entry in all_mounts(config) if entry.is_shifted]
    trees = [rootfs_tree(rootfs, config, config)._replace(new=new, name="the rootfs")]
    for mount, storage in zip(parcel.moved_mounts(COPIED), mounts):
        if not any(is_within(mount.source, source) for source in idmapped):
            trees.append(Tree(storage, IdMap.of(config), new, name=mount.source))
    return tuple(trees)


def check_before_copy(trees: Sequence[Storage], parcel: Parcel, copier: Copier) -> None:
    """`trees` are the source's rootfs, and then its copied mounts."""
    with error_context("the container needs other ids on the target"):
        for tree in trees_to_shift(trees[0], trees[1:], parcel, _ANY_RANGE):
            check_original(tree, copier)
