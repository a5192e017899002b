"""Packs a container's config and rootfs into the tarball that the option `archive` names."""

from __future__ import annotations

import os
import time
from itertools import count

from ...._host.commands import output_of
from ...._host.files import rename
from ...._host.paths import encode, exists, real_path
from ...errors import ContainerError
from ...model import STOPPED, Actual
from ...observe.containers import observe_one
from ...observe.data import mounted_rootfs, require_disk
from ...steps import Archive
from ...storage.copying import Copier
from ...storage.tarballs import archived_rootfs, read_tarball, written
from ..context import Context
from ..locks import claim
from .capture import Pause
from .contents import contents_of
from .workspace import NAME, Workspace

_COMPRESSORS = {".tgz": "gzip", ".bz2": "bzip2", ".tar": ""}
_NO_ROOM = "free some space, or stop the container: a stopped container is archived without a copy"


def archive(step: Archive, context: Context) -> None:
    """The container's own older tarball is replaced last. The tarball of an earlier container is kept."""
    location, copier = context.location, Copier(step.timeout, [context.lock])
    directory, name = os.path.split(step.path)
    partial = os.path.join(directory, f".berth-{name}.part")
    with claim([real_path(partial)]):
        actual = observe_one(location, context.host)
        if archived_rootfs(step.path) != step.replaces or actual.config is None:
            raise ContainerError(f"{step.path} or the container was changed while the task ran; run again")
        workspace, pause = Workspace(location.file(NAME), _NO_ROOM), Pause(location, context.host)
        head = {"config": actual.config.text}
        rootfs = mounted_rootfs(location, actual.config, actual.record)
        require_disk(directory, location)
        contents = contents_of(
            actual,
            actual.config,
            head,
            rootfs,
            warnings=context.outcome.warnings,
            in_place=actual.lasting_state == STOPPED,
            workspace=workspace,
            pause=pause,
            copier=copier,
        )
        owner = _identity(actual)
        with written(partial, contents, _COMPRESSORS[os.path.splitext(name)[1]], copier, owner=owner):
            if not read_tarball(partial).has_files:
                raise ContainerError("the rootfs has no files, so there is nothing to archive; is its disk mounted?")
            if step.replaces and not (owner and read_tarball(step.path).owner == owner):
                kept = _set_aside(step.path)
                context.outcome.warnings.append(f"{step.path} may be of an earlier container, and is kept as {kept}")
            rename(partial, step.path)
    context.outcome.details["archive"] = step.path


def _identity(actual: Actual) -> str:
    """The container's id, or else the birth time of its directory. Empty if the file system has no such time."""
    if actual.record.id:
        return actual.record.id
    born = output_of(["stat", "--dereference", "--format=%.9W", "--", actual.location.directory]).strip()
    return born if born.strip("0.-?") else ""


def _set_aside(path: str) -> str:
    """Puts the tarball's time into its name, and returns the new path."""
    stem, tar, compression = path.rpartition(".tar")
    seconds = count(int(os.path.getmtime(encode(path))))
    names = (f"{stem}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(each))}{tar}{compression}" for each in seconds)
    kept = next(name for name in names if not exists(name))
    rename(path, kept)
    return kept
