"""The sources of the mounts on the target of a move.

The files arrive in a hidden staging directory on the same file system, and are renamed into place just before the
start. The journal notes every path before it is created, so that a move can be undone at any moment.
"""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from os.path import dirname
from typing import Any, Callable, Collection, Iterator, Sequence

from ..._host import guard
from ..._host.commands import output_of
from ..._host.files import list_directory, make_directories, read_text, remove_directory
from ..._host.mounts import read_mounts
from ..._host.paths import encode, exists, file_id, is_directory, is_link, is_within, real_path, status
from ..._host.places import locate
from ..errors import ContainerError
from ..location import Location
from ..move_journal import Landing, read_journal, write_journal
from ..observe.data import require_disk
from ..storage.copying import FILE_SYSTEM_ATTRIBUTES, SELINUX_LABEL

_TIMEOUT = 3600
_LOST_AND_FOUND = "lost+found"


def identity_of(path: str) -> str:
    """Equal on two hosts of the inventory only if both are one machine, and the path is one directory."""
    found = file_id(path)
    return f"{(read_text('/proc/sys/kernel/random/boot_id') or '').strip()}:{found[0]}:{found[1]}" if found else ""


def files_in(source: str, sources: Collection[str] = (), ignored: Collection[str] = ()) -> list[str]:
    """What the source holds besides an empty lost+found and the directories that lead to other `sources`."""
    if source in ignored:
        return []
    if not is_directory(source):
        return [source] if status(source, follow_links=False) else []
    found = []
    for path in (f"{source}/{name}" for name in list_directory(source)):
        expected = path.endswith(f"/{_LOST_AND_FOUND}") or any(is_within(other, path) for other in sources)
        if path not in ignored and path not in sources:
            found += files_in(path, sources, ignored) if expected and not is_link(path) else [path]
    return found


def own_paths(landing: Landing) -> list[str]:
    """What the move has created, and nobody has replaced since."""
    placed = (path for path, inode in landing.placed.items() if _inode(path) == inode)
    return [*filter(exists, landing.staging), *placed]


def plan_landing(sources: Sequence[str], token: str) -> Landing:
    """Chooses the staging directories: outside the sources, unless a source is the top of its file system."""
    points = {mount.point for mount in read_mounts(os.getpid())}

    def nearby(path: str) -> str:
        here, above = file_id(path), file_id(dirname(path))
        is_top = path in points or (here and above and here.device != above.device)
        if here and (is_top or not any(is_within(path, source) for source in sources)):
            return path
        return nearby(dirname(path))

    staging = (os.path.join(nearby(path), f".berth-move-{token[:12]}-{number}") for number, path in enumerate(sources))
    return Landing(tuple(sources), tuple(staging))


def staged_trees(landing: Landing) -> list[str]:
    """The files get their own modes, so they lie one level below a directory that only root can enter."""
    return [f"{staging}/files" for staging in landing.staging]


def create_staging(landing: Landing) -> None:
    for staging, tree in zip(landing.staging, staged_trees(landing)):
        os.mkdir(encode(staging), 0o700)
        os.mkdir(encode(tree))


def place(landing: Landing, note: Callable[[Landing], None]) -> None:
    """Moves the staged files into the sources, outer sources first. `note` writes the journal."""
    for source, tree, staging in zip(landing.sources, staged_trees(landing), landing.staging):
        if real_path(source) != source:
            raise ContainerError(f"{source} now leads through a symlink, so the mount's files were not put there")
        # Where another disk is mounted, this tree has only what that disk hides.
        inner = (tree + other[len(source) :] for other in landing.sources if is_within(dirname(other), source))
        _delete([path for path in inner if real_path(path) == path])
        merged = dict(_common_directories(tree, source))
        entries = {f"{old}/{name}": f"{new}/{name}" for old, new in merged.items() for name in list_directory(old)}
        moved = {old: new for old, new in entries.items() if old not in merged} if merged else {tree: source}
        landing = replace(
            landing,
            placed={**landing.placed, **{new: _inode(old) for old, new in moved.items()}},
            parents=(*landing.parents, *_missing(dirname(source))),
            directories={**{new: _attributes(new) for new in merged.values()}, **landing.directories},
        )
        note(landing)
        if merged:
            _merge(merged)
        else:
            make_directories(dirname(source))
            output_of(["mv", "--no-target-directory", "--", tree, source], timeout=_TIMEOUT)
        _delete([staging])


def clear_landing(location: Location, *, has_run: bool = False) -> None:
    """Leaves the sources as they were before the move. With `has_run`, also deletes what the container wrote there."""
    journal = read_journal(location)
    if journal is None or not journal.landing.sources:
        return
    landing, doomed = journal.landing, own_paths(journal.landing)
    for source in landing.sources:
        require_disk(source, location)
    if has_run:
        doomed += [*landing.placed, *(path for source in landing.sources for path in files_in(source, landing.sources))]
    doomed = [path for path in doomed if real_path(dirname(path)) == dirname(path)]  # never through a symlink
    mounts, trees = read_mounts(os.getpid()), (path for path in doomed if is_directory(path) and not is_link(path))
    guard.check(guard.Scope(tuple(locate(path, mounts) for path in trees)))
    _delete(doomed)
    for path in sorted(landing.parents, reverse=True):
        with suppress(OSError):  # someone else has put files there
            remove_directory(path)
    for path, attributes in landing.directories.items():
        if is_directory(path) and real_path(path) == path:
            _set_attributes(path, attributes)
    write_journal(location, replace(journal, landing=Landing()))


def _common_directories(tree: str, source: str) -> Iterator[tuple[str, str]]:
    """The directories that the staged tree and the source both have, parents first."""
    if all(is_directory(path) and not is_link(path) for path in (tree, source)):
        yield tree, source
        for name in list_directory(source):
            yield from _common_directories(f"{tree}/{name}", f"{source}/{name}")


def _merge(merged: dict[str, str]) -> None:
    """Fills directories that exist. Each stays the same directory, which may be a mount point or a subvolume."""
    for old, new in merged.items():
        attributes = _attributes(old)
        paths = (f"{old}/{name}" for name in list_directory(old))
        _for_each([path for path in paths if path not in merged], "mv", f"--target-directory={new}")
        _set_attributes(new, attributes)


def _delete(paths: Sequence[str]) -> None:
    _for_each(paths, "rm", "-rf", "--one-file-system")


def _for_each(paths: Sequence[str], *argv: str) -> None:
    if paths:
        output_of(["xargs", "-0", *argv, "--"], stdin=encode("\0".join(paths)), timeout=_TIMEOUT)


def _missing(path: str) -> list[str]:
    return [] if exists(path) else [path, *_missing(dirname(path))]


def _inode(path: str) -> int:
    found = status(path, follow_links=False)
    return found.st_ino if found else 0


def _attributes(path: str) -> dict[str, Any]:
    found = os.stat(encode(path))
    return {
        "owner": [found.st_uid, found.st_gid],
        "mode": stat.S_IMODE(found.st_mode),
        "times": [found.st_atime_ns, found.st_mtime_ns],
        "extended": {name: os.getxattr(encode(path), name).hex() for name in _extended_names(path)},
    }


def _set_attributes(path: str, attributes: dict[str, Any]) -> None:
    os.chown(encode(path), *attributes["owner"])
    for name in _extended_names(path):
        os.removexattr(encode(path), name)
    for name, value in attributes["extended"].items():
        os.setxattr(encode(path), name, bytes.fromhex(value))
    os.chmod(encode(path), attributes["mode"])
    os.utime(encode(path), ns=tuple(attributes["times"]))


def _extended_names(path: str) -> list[str]:
    """With the ACLs, and without the attributes that belong to the host or to the file system."""
    local = (*FILE_SYSTEM_ATTRIBUTES, SELINUX_LABEL)
    return [name for name in os.listxattr(encode(path)) if not any(fnmatchcase(name, glob) for glob in local)]
