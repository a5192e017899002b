"""Lays out what a backup or an archive holds, as it is at one instant."""

from __future__ import annotations

import os
from contextlib import ExitStack, contextmanager
from typing import Iterator, Mapping, Sequence

from ...._formats.lxc_config import LxcConfig
from ...._host.files import make_directories
from ...._host.paths import encode
from ...model import STOPPED, Actual
from ...observe.containers import present_files
from ...storage.base import Storage
from ...storage.copying import Copier
from ...storage.directory import Directory, DirectoryWithMounts, mounts_inside
from ...storage.kinds import storage_of
from ...storage.tarballs import Contents
from ...storage.views import TOP, view
from .capture import Pause, capture
from .workspace import Workspace


@contextmanager
def contents_of(
    actual: Actual,
    config: LxcConfig,
    head: Mapping[str, str],
    mounts: Sequence[str],
    *,
    workspace: Workspace,
    pause: Pause,
    copier: Copier,
    host_mounts: bool = False,
) -> Iterator[Contents]:
    """Shows a stopped container as it lies, and a running container from a copy, so that it need not wait for tar.

    `head` has the names and texts of the files that come first, and `mounts` the sources to include.
    `host_mounts` also includes what the host has mounted inside the rootfs.
    """
    storage, directory = storage_of(config), actual.location.directory
    if host_mounts and mounts_inside(storage):
        storage = DirectoryWithMounts(storage.directory)
    trees: Mapping[str, Storage] = {f"mounts/{number}": Directory(source) for number, source in enumerate(mounts)}
    with ExitStack() as stack:
        # Other containers may write to the sources of mounts.
        if actual.lasting_state != STOPPED or trees:
            stack.enter_context(workspace.created(config, copier))
            _method, copy = capture(storage.layer, workspace, copier, pause.at_rest(), others=trees)
            storage, trees = storage.with_layer(copy), {name: Directory(f"{workspace.path}/{name}") for name in trees}
        else:
            stack.enter_context(pause.at_rest())
        inside, top = stack.enter_context(view({"rootfs": storage, **trees}, copier))
        for name, text in head.items():
            with open(encode(f"{top}/{name}"), "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(encode(text))
        make_directories(f"{top}/files")
        inside.copy_files(present_files(config, directory), directory, f"{TOP}/files")
        yield Contents(inside, (*head, "files", "rootfs", *trees))
