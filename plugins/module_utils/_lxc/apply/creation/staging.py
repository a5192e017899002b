"""Fills the sources of a new container's mounts, all or nothing.

The files are gathered in a directory within each source, and moved up only when the container is otherwise complete.
After a failure or a kill, each source is as it was.
"""

from __future__ import annotations

import errno
import os
import shlex
from contextlib import ExitStack, contextmanager
from typing import Iterator, NamedTuple, Sequence

from ...._host.commands import output_of
from ...._host.errors import on_error
from ...._host.files import list_directory, make_directories, remove, write_atomically
from ...._host.guardian import on_death
from ...._host.paths import encode, exists, is_directory, is_link, real_path, status
from ...errors import ContainerError
from ...model import Refill
from ...observe.contents import has_files
from ...seeds import RESTORING
from ...storage.copying import RSYNC, Copier
from ..locks import claim

_DELETE = ("rm", "-rf", "--one-file-system", "--")
# $0 is the stage, and the other arguments are the directories that were created for it, the deepest first.
_TAKE_BACK = f"""\
[ ! -f "$0/moved" ] || xargs -0r {shlex.join(_DELETE)} < "$0/moved"
{shlex.join(_DELETE)} "$0" || exit
for created; do rmdir "$created" 2>/dev/null || break; done
"""


class Stage(NamedTuple):
    refill: Refill

    @property
    def path(self) -> str:
        return f"{self.refill.source}/{RESTORING}"

    @property
    def tree(self) -> str:
        """Where the copy is made; `capture` gives it this name."""
        return f"{self.path}/rootfs"

    @property
    def files(self) -> str:
        """The directory whose entries the source is to get."""
        return self.tree if self.refill.number is None else os.path.normpath(f"{self.tree}/{self.refill.path}")


@contextmanager
def staged(refills: Sequence[Refill], copier: Copier) -> Iterator[list[Stage]]:
    """A stage in each source that still has no files. What the block puts there is then moved into the sources."""
    if not refills:
        yield []
        return
    # Containers that share a source may be restored at the same time.
    with claim(f"the restore of {real_path(refill.source)}" for refill in refills), ExitStack() as undo:
        stages = [Stage(refill) for refill in refills if not has_files(refill.source)]
        for stage in stages:
            undo.enter_context(_taken_back(stage, copier))
        yield stages
        for stage in stages:
            if has_files(stage.refill.source):
                raise ContainerError(f"something wrote to {stage.refill.source} during the restore; run the task again")
        for stage in stages:
            _move_up(stage, copier)
    for stage in stages:
        remove(f"{stage.path}/moved")
        copier.must(*_DELETE, stage.path, purpose="tidy up the mount's source")


@contextmanager
def _taken_back(stage: Stage, copier: Copier) -> Iterator[None]:
    created, path = [], stage.refill.source
    while not exists(path):
        if is_link(path):
            raise ContainerError(f"{path} is a symlink to {real_path(path)}, which does not exist; create it")
        created.append(path)
        path = os.path.dirname(path)
    argv = ["sh", "-c", _TAKE_BACK, stage.path, *created]
    # Left by a crash of the host, or as a file by release 0.2.0.
    copier.must(*_DELETE, stage.path, purpose="delete what an interrupted restore left")
    with on_death(copier.when_unlocked(*argv)), on_error(lambda: output_of(argv, timeout=copier.timeout)):
        make_directories(stage.path, mode=0o700)
        make_directories(stage.tree)
        yield


def _move_up(stage: Stage, copier: Copier) -> None:
    if (
        not is_directory(stage.files)
        or real_path(stage.files) != real_path(stage.path) + stage.files[len(stage.path) :]
    ):
        raise ContainerError(f"the saved copy has no directory for the mount source {stage.refill.source}")
    moves: list[tuple[str, str]] = []
    merged = list(_merge(stage.files, stage.refill.source, moves))
    write_atomically(f"{stage.path}/moved", "".join(f"{new}\0" for _old, new in moves), mode=0o600)
    for old, new in moves:
        try:
            os.rename(encode(old), encode(new))
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            copier.must("mv", "--no-target-directory", "--", old, new, purpose=f"move the files to {new}")
    for old, new in merged:
        copier.must(*RSYNC, "--exclude=*", f"{old}/", f"{new}/", purpose=f"set the owner and the mode of {new}")
        copier.flush(new)


def _merge(old: str, new: str, moves: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yields the directories that exist on both sides, such as mount points, and adds all else to `moves`."""
    for name in (name for name in list_directory(old) if name != RESTORING):
        pair = f"{old}/{name}", f"{new}/{name}"
        if status(pair[1], follow_links=False) is None:
            moves.append(pair)
        elif all(is_directory(path) and not is_link(path) for path in pair):
            yield from _merge(*pair, moves)
        else:
            raise ContainerError(f"the restore would overwrite {pair[1]}; move it away")
    yield old, new
