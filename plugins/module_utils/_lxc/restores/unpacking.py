"""Unpacks a whole backup into a directory, with the ids that the container is to have."""

from __future__ import annotations

from os.path import dirname
from typing import Mapping

from ..._formats.lxc_config import LxcConfig
from ..._host.files import make_directories
from ..apply.copies.workspace import Workspace
from ..features.mounts import source_map
from ..location import Location
from ..storage.copying import Copier
from ..storage.directory import Directory
from ..storage.shifting import Tree, rootfs_tree, shift
from ..storage.views import TOP
from .source import Source


def unpack(
    source: Source,
    directory: str,
    mounts: Mapping[str, str],
    *,
    saved: LxcConfig,
    wanted: LxcConfig,
    workspace: Workspace,
    copier: Copier,
) -> None:
    """Fills rootfs/, files/, and each of mounts/N/ that `mounts` gives a path in the container for.

    The files' ids go from those of the config `saved` to those of `wanted`.
    """
    address, manifest = source.backup.path, source.backup.manifest
    trees = {name: Directory(f"{directory}/{name}") for name in ("rootfs", *mounts)}
    sizes = source.store.sizes(address, copier)
    workspace.check_room(sum(sizes.get(name, 0) for name in trees))
    for name in (*trees, "files"):
        make_directories(f"{directory}/{name}")
    with source.store.open(address, trees, copier) as inside:
        inside.copier.copy_files(manifest.files, f"{TOP}/files", f"{directory}/files")
    location = Location(manifest.name, dirname(manifest.folder))
    shifts = [rootfs_tree(trees["rootfs"], saved, wanted)._replace(name="the rootfs")]
    for name, target in mounts.items():
        old, new = (source_map(target, config, location) for config in (saved, wanted))
        shifts.append(Tree(trees[name], old, new, name=f"the mount {target}"))
    for tree in (tree for tree in shifts if tree.old != tree.new):
        shift(tree, copier)
