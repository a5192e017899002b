"""Lays out what a backup or an archive holds, as it is at one instant."""

from __future__ import annotations

import os
from contextlib import ExitStack, contextmanager
from typing import Iterator, Mapping, Sequence

from ...._formats.lxc_config import LxcConfig
from ...._host.files import make_directories
from ...._host.paths import encode
from ...model import Actual
from ...observe.containers import present_files
from ...storage.base import Storage
from ...storage.copying import Copier
from ...storage.directory import Directory
from ...storage.patterns import find_excluded
from ...storage.tarballs import HOST_FILES, Contents
from ...storage.views import TOP, view
from .capture import Pause, capture
from .kept import KeptCopy
from .workspace import Workspace


@contextmanager
def contents_of(
    actual: Actual,
    config: LxcConfig,
    head: Mapping[str, str],
    rootfs: Storage,
    *,
    mounts: Sequence[Storage] = (),
    host_files: Sequence[str] = (),
    excluded: Sequence[str] = (),
    warnings: list[str],
    in_place: bool,
    kept: KeptCopy | None = None,
    workspace: Workspace,
    pause: Pause,
    copier: Copier,
) -> Iterator[Contents]:
    """Shows the files `in_place`, or else from a copy, so that a running container need not wait for the packing.

    `head` has the names and texts of the files that come first. `excluded` has members, such as rootfs/var/cache.
    """
    storage, directory = rootfs, actual.location.directory
    trees: Mapping[str, Storage] = {f"mounts/{number}": source for number, source in enumerate(mounts)}
    with ExitStack() as stack:
        if not in_place:
            stack.enter_context(workspace.created(config, copier))
            _method, copy = capture(
                storage.layer,
                workspace,
                copier,
                pause.at_rest(),
                others=trees,
                budget=pause.budget,
                excluded=excluded,
                kept=kept,
            )
            copies = kept.path if kept else workspace.path
            storage, trees = storage.with_layer(copy), {name: Directory(f"{copies}/{name}") for name in trees}
        else:
            stack.enter_context(pause.at_rest())
        inside, top = stack.enter_context(view({"rootfs": storage, **trees}, copier))
        for name, text in head.items():
            with open(encode(f"{top}/{name}"), "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(encode(text))
        make_directories(f"{top}/files")
        inside.copy_files(present_files(config, directory), directory, f"{TOP}/files")
        if host_files:
            make_directories(f"{top}/{HOST_FILES}")
            words = ("--parents", "--dereference", "--preserve", f"--target-directory={TOP}/{HOST_FILES}", "--")
            inside.must("cp", *words, *host_files, purpose="copy the hooks and includes")
        members = (*head, "files", *([HOST_FILES] if host_files else []), "rootfs", *trees)
        yield Contents(inside, members, top, find_excluded(top, excluded, warnings))
