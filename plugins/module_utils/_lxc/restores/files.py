"""Restores some of a container's files into a directory of the host."""

from __future__ import annotations

import filecmp
import os
import posixpath
import stat
import tempfile
from contextlib import contextmanager, suppress
from shlex import join
from typing import Iterator, NamedTuple, Sequence

from ..._host.commands import output_of
from ..._host.errors import afterwards, invalid, on_error, option_name
from ..._host.files import list_directory, make_directories, remove_directory
from ..._host.guardian import on_death
from ..._host.mounts import read_mounts
from ..._host.paths import encode, exists, is_within, read_link, real_path, status
from ..._host.places import locate
from ..._host.wording import some
from ..apply.runner import Job
from ..errors import ContainerError
from ..location import Location
from ..observe.data import require_disk
from ..observe.host import Host
from ..observe.neighbours import neighbours
from ..seeds import RESTORING
from ..selection import Selected
from ..storage.copying import Copier
from ..storage.tarballs import SavedMount
from .disarming import disarm
from .request import Request
from .source import Source

_DELETE = ("rm", "-rf", "--one-file-system", "--")
_SCRATCH = "/var/tmp"  # for check mode, which must read the backup to know whether it has the paths


class Piece(NamedTuple):
    path: str  # in the container
    member: str  # of the backup


def check_destination(to: str, host: Host) -> None:
    """Raises if someone other than root could swap a directory for a symlink while root writes there."""
    require_disk(to, Location("", host.default_path))
    found = status(to)
    if found and not stat.S_ISDIR(found.st_mode):
        raise invalid("to", f"must be a directory, and {to} is a file")
    if found and (found.st_uid or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH)):
        raise invalid("to", f"is {to}, where others than root can write; name a new directory, such as {to}/restored")
    for user in neighbours(host).around(locate(to, read_mounts(os.getpid()))):
        raise invalid(
            "to", f"is in {user.place.path}, which the container {user.location.name} uses; name another directory"
        )


def pieces_of(paths: Sequence[str], mounts: Sequence[SavedMount]) -> tuple[list[Piece], list[str]]:
    """Where the backup has the paths, and the mounts below them, parents first. Also returns warnings."""
    by_target = {mount.target: mount for mount in (SavedMount("/", "", "rootfs"), *mounts)}
    pieces, warnings = [], []
    for path in (path for path in paths if not any(path != other and is_within(path, other) for other in paths)):
        holder = by_target[max((target for target in by_target if is_within(path, target)), key=len)]
        if not holder.member:
            raise ContainerError(
                f"{path} is not in the backup, which lacks the mount {holder.target}: {holder.left_out}"
            )
        pieces.append(Piece(path, posixpath.normpath(f"{holder.member}/{posixpath.relpath(path, holder.target)}")))
        for mount in (mount for mount in by_target.values() if mount.target != path and is_within(mount.target, path)):
            if mount.member:
                pieces.append(Piece(mount.target, mount.member))
            else:
                warnings.append(f"the backup lacks the mount {mount.target}: {mount.left_out}")
    return sorted(pieces), warnings


def restore_files(request: Request, source: Source, entry: Selected, job: Job) -> None:
    """Nothing is in place before all paths are unpacked and disarmed, and no conflict is found."""
    pieces, warnings = pieces_of(request.paths, source.read()[1])
    to = request.to if request.names_one else f"{request.to}/{entry.location.name}"
    with _stage(_SCRATCH if job.host.predicting else request.to) as (stage, alive):
        copier, tree = Copier(source.options.timeout, [alive]), f"{stage}/tree"
        _assemble(pieces, source, stage, tree if request.names_one else f"{tree}/{entry.location.name}", copier)
        changed = dict(disarm(tree if request.names_one else f"{tree}/{entry.location.name}"))
        moves = list(_moves(tree, request.to))
        taken = [new for _old, new in moves if status(new, follow_links=False)]
        if taken and not request.replace:
            raise ContainerError(
                f"the restore would overwrite {some(taken)}; name another directory as {option_name('to')}, or set "
                f"{option_name('replace')}=true"
            )
        for old, new in () if job.host.predicting else moves:
            os.replace(encode(old), encode(new))
        copier.flush(stage)
    entry.actions += ["restored_files"] if moves else []
    entry.warnings += warnings
    entry.after = [posixpath.normpath(to + path) for path in request.paths]
    entry.details.update(files=entry.after, disarmed=some([f"{path} ({how})" for path, how in changed.items()]))


@contextmanager
def _stage(parent: str) -> Iterator[tuple[str, int]]:
    """A directory that only root can enter, and a descriptor for the programs that write there."""
    is_new = not exists(parent)

    def remove_parent() -> None:
        with suppress(OSError):  # another container's files are there
            if is_new:
                remove_directory(parent)

    make_directories(parent, mode=0o700)
    with on_error(remove_parent):
        stage = real_path(tempfile.mkdtemp(prefix=f"{RESTORING}-", dir=parent))
        with on_death(join([*_DELETE, stage])) as alive, afterwards(lambda: output_of([*_DELETE, stage], timeout=3600)):
            yield stage, alive


def _assemble(pieces: Sequence[Piece], source: Source, stage: str, root: str, copier: Copier) -> None:
    """Lays the pieces out below `root` as the container saw them."""
    unpacked = f"{stage}/unpacked"
    make_directories(unpacked)
    try:
        source.store.extract(source.backup.path, [*dict.fromkeys(piece.member for piece in pieces)], unpacked, copier)
    except ContainerError as error:
        raise ContainerError(f"could not restore {some([piece.path for piece in pieces])}: {error}") from None
    for piece in pieces:
        old, new = f"{unpacked}/{piece.member}", posixpath.normpath(root + piece.path)
        if any(real_path(parent) != parent for parent in map(posixpath.dirname, (old, new))):
            raise ContainerError(
                f"{piece.path} lies behind a symlink in the backup; name the path that the link leads to"
            )
        _create_private(posixpath.dirname(new))
        copier.must(*_DELETE, new, purpose="delete what a mount hides")
        # Links, as two mounts may show the same files.
        words = ("--archive", "--link", "--no-target-directory", "--", old, new)
        copier.must("cp", *words, purpose=f"restore {piece.path}")


def _create_private(directory: str) -> None:
    """The container's own modes for these directories are not known, and may have kept others out."""
    if not exists(directory):
        _create_private(posixpath.dirname(directory))
        make_directories(directory, mode=0o700)


def _moves(old: str, new: str) -> Iterator[tuple[str, str]]:
    """The renames that merge one directory into another. No symlink in the destination is followed."""
    for name in list_directory(old):
        pair = f"{old}/{name}", f"{new}/{name}"
        own, other = os.lstat(encode(pair[0])), status(pair[1], follow_links=False)
        if other is None:
            yield pair
        elif stat.S_ISDIR(own.st_mode) and stat.S_ISDIR(other.st_mode):
            yield from _moves(*pair)
        elif stat.S_ISDIR(own.st_mode) or stat.S_ISDIR(other.st_mode):
            raise ContainerError(f"{pair[1]} is in the way; move it away, or name another directory")
        elif not (own.st_mode == other.st_mode and _same_content(*pair, own.st_mode)):
            yield pair


def _same_content(one: str, other: str, mode: int) -> bool:
    if stat.S_ISLNK(mode):
        return read_link(one) == read_link(other)
    return not stat.S_ISREG(mode) or filecmp.cmp(encode(one), encode(other), shallow=False)
