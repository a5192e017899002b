"""Packs a container's config and rootfs into the tarball that the option `archive` names."""

from __future__ import annotations

import os

from ...._host.files import rename
from ...._host.paths import real_path
from ...errors import ContainerError
from ...observe.containers import observe_one
from ...steps import Archive
from ...storage.copying import Copier
from ...storage.tarballs import archived_rootfs, written
from ..context import Context
from ..locks import claim
from .capture import Pause
from .contents import contents_of
from .workspace import NAME, Workspace

_COMPRESSORS = {".tgz": "gzip", ".bz2": "bzip2", ".tar": ""}
_NO_ROOM = "free some space, or stop the container: a stopped container is archived without a copy"


def archive(step: Archive, context: Context) -> None:
    """An older tarball is replaced last."""
    location, copier = context.location, Copier(step.timeout, [context.lock])
    directory, name = os.path.split(step.path)
    partial = os.path.join(directory, f".berth-{name}.part")
    with claim([real_path(partial)]):
        actual = observe_one(location, context.host)
        if archived_rootfs(step.path) != step.replaces or actual.config is None:
            raise ContainerError(f"{step.path} or the container was changed while the task ran; run again")
        workspace, pause = Workspace(location.file(NAME), _NO_ROOM), Pause(location, context.host)
        head = {"config": actual.config.text}
        contents = contents_of(
            actual, actual.config, head, (), workspace=workspace, pause=pause, copier=copier, host_mounts=True
        )
        with written(partial, contents, _COMPRESSORS[os.path.splitext(name)[1]], copier):
            rename(partial, step.path)
    context.outcome.details["archive"] = step.path
