"""Keeps what restic 0.14 would lose: holes, and a symlink's extended attributes and a target that is not UTF-8.

A backup lists such files in extras.json. A restore has restic leave them out, and creates them itself.
"""

from __future__ import annotations

import os
import stat
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Callable, Collection, Iterator, Sequence

from ...._host import stored
from ...._host.paths import decode, encode, is_within
from ...errors import ContainerError
from ..copying import SELINUX_LABEL
from ..inodes import attribute_names, closing, data_ranges

FORMAT = 1
FILE = "extras.json"
# Each sparse file takes a run of restic at a restore. The others are written in full, and counted so.
_SMALLEST_HOLES = 256 * 1024
_MOST_SPARSE_FILES = 1000
_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_BLOCK = 4096


@dataclass(frozen=True)
class Extra:
    """A sparse file, or a symlink."""

    names: tuple[str, ...]  # members of the backup, which are hard links of each other
    uid: int
    gid: int
    mode: int
    mtime_ns: int
    size: int = 0
    target: str = ""  # of a symlink
    attributes: dict[str, str] = field(default_factory=dict)  # the values in hex
    unknown: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Extras:
    sizes: dict[str, int]  # the bytes that rootfs and each mounts/N take after a restore
    files: tuple[dict[str, Any], ...] = ()  # see `Extra`
    unknown: dict[str, Any] = field(default_factory=dict)

    def within(self, members: Collection[str]) -> list[tuple[Extra, list[str]]]:
        """Each file that has names in these members, with those names."""
        files = (stored.build(Extra, each) for each in self.files)
        named = ((file, [n for n in file.names if any(is_within(n, each) for each in members)]) for file in files)
        return [(file, names) for file, names in named if names]


def survey(top: str, trees: Sequence[str], excluded: Collection[str]) -> Extras:
    """Looks at every file of trees that are at rest."""
    sizes, seen = dict.fromkeys(trees, 0), set()
    names: dict[tuple[int, int], list[str]] = {}
    holes: dict[tuple[int, int], int] = {}
    tree_of: dict[tuple[int, int], str] = {}
    has_files = False
    for tree in trees:
        for member, found in _walk(top, tree, excluded):
            inode, path = (found.st_dev, found.st_ino), f"{top}/{member}"
            has_files |= tree == "rootfs" and not stat.S_ISDIR(found.st_mode)
            if inode in names:
                names[inode].append(member)
            if inode in seen:
                continue
            if found.st_nlink > 1 and not stat.S_ISDIR(found.st_mode):
                seen.add(inode)
            if not stat.S_ISLNK(found.st_mode):
                sizes[tree] += -(-found.st_size // _BLOCK) * _BLOCK
            elif _is_special_link(path):
                names[inode] = [member]
            if size := _holes(path, found):
                names[inode], holes[inode], tree_of[inode] = [member], size, tree
    if not has_files:
        raise ContainerError("the rootfs has no files to back up; is its disk mounted, or is all of it excluded?")
    largest_first = sorted(holes, key=lambda inode: -holes[inode])
    for inode in largest_first[:_MOST_SPARSE_FILES]:
        sizes[tree_of[inode]] -= holes[inode]
    for inode in largest_first[_MOST_SPARSE_FILES:]:
        del names[inode]
    return Extras(sizes, tuple(_described(top, each) for each in names.values()))


def create(top: str, file: Extra, names: Sequence[str], fill: Callable[[int], None]) -> None:
    """Creates the file in a tree that restic has restored. `fill` writes a sparse file's content to a descriptor."""
    with _changing(top, names[0]) as (directory, name):
        if file.target:
            os.symlink(encode(file.target), name, dir_fd=directory)
        else:
            with closing(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory)) as new:
                fill(new)
                if os.fstat(new).st_size != file.size:
                    raise ContainerError(f"{names[0]} came back with {os.fstat(new).st_size} of {file.size} bytes")
        with closing(os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=directory)) as created:
            _set_attributes(f"/proc/self/fd/{created}", file)  # the path leads to a symlink itself
        for other in names[1:]:
            with _changing(top, other) as (other_directory, other_name):
                os.link(name, other_name, src_dir_fd=directory, dst_dir_fd=other_directory, follow_symlinks=False)


def is_present(top: str, member: str) -> bool:
    """Whether the tree has the member, with no symlink on the way to it."""
    try:
        with _parent(top, member) as (directory, name):
            os.lstat(name, dir_fd=directory)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def _walk(top: str, tree: str, excluded: Collection[str]) -> Iterator[tuple[str, os.stat_result]]:
    directories = [tree]
    while directories:
        directory = directories.pop()
        if directory in excluded:
            continue
        with os.scandir(encode(f"{top}/{directory}")) as entries:
            for entry in entries:
                member, found = f"{directory}/{decode(entry.name)}", entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(found.st_mode):
                    directories.append(member)
                if stat.S_ISDIR(found.st_mode) or member not in excluded:
                    yield member, found


def _holes(path: str, found: os.stat_result) -> int:
    """The bytes in the file's holes, if they are worth keeping. A file system that compresses also has few blocks."""
    if not stat.S_ISREG(found.st_mode) or found.st_size - found.st_blocks * 512 < _SMALLEST_HOLES:
        return 0
    with closing(os.open(encode(path), os.O_RDONLY | os.O_NOFOLLOW)) as file:
        size = found.st_size - sum(end - start for start, end in data_ranges(file, found.st_size))
    return size if size >= _SMALLEST_HOLES else 0


def _is_special_link(path: str) -> bool:
    target = os.readlink(encode(path))
    return target.decode(errors="replace").encode() != target or bool(_attributes(path))


def _attributes(path: str) -> dict[str, str]:
    with closing(os.open(encode(path), os.O_PATH | os.O_NOFOLLOW)) as file:
        itself = f"/proc/self/fd/{file}"
        return {name: os.getxattr(itself, name).hex() for name in attribute_names(itself) if name != SELINUX_LABEL}


def _described(top: str, names: Sequence[str]) -> dict[str, Any]:
    path = f"{top}/{names[0]}"
    found = os.lstat(encode(path))
    return {
        "names": list(names),
        "uid": found.st_uid,
        "gid": found.st_gid,
        "mode": stat.S_IMODE(found.st_mode),
        "mtime_ns": found.st_mtime_ns,
        "size": found.st_size,
        "target": decode(os.readlink(encode(path))) if stat.S_ISLNK(found.st_mode) else "",
        "attributes": _attributes(path),
    }


def _set_attributes(path: str, file: Extra) -> None:
    """The owner comes first, as a new owner clears the setuid bits and the file capabilities."""
    os.chown(path, file.uid, file.gid)
    for name, value in file.attributes.items():
        os.setxattr(path, name, bytes.fromhex(value))
    if not file.target:
        os.chmod(path, file.mode)
    os.utime(path, ns=(file.mtime_ns, file.mtime_ns))


@contextmanager
def _changing(top: str, member: str) -> Iterator[tuple[int, bytes]]:
    """As `_parent`, and the directory keeps its times."""
    with _parent(top, member, create=True) as (directory, name):
        before = os.fstat(directory)
        yield directory, name
        os.utime(directory, ns=(before.st_atime_ns, before.st_mtime_ns))


@contextmanager
def _parent(top: str, member: str, *, create: bool = False) -> Iterator[tuple[int, bytes]]:
    """The member's directory, and its name there. A backup is not trusted with the host, so no symlink is followed."""
    *parents, name = encode(member).split(b"/")
    if {b"", b".", b".."}.intersection((*parents, name)):
        raise ContainerError(f"the backup names {member!r}, which leads outside")
    with ExitStack() as opened:
        directory = opened.enter_context(closing(os.open(encode(top), os.O_RDONLY | os.O_DIRECTORY)))
        for parent in parents:
            if create and not os.access(parent, os.F_OK, dir_fd=directory, follow_symlinks=False):
                os.mkdir(parent, 0o700, dir_fd=directory)  # restic creates no directory for a file that it leaves out
            directory = opened.enter_context(closing(os.open(parent, _DIRECTORY, dir_fd=directory)))
        yield directory, name
