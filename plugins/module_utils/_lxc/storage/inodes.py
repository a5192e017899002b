"""Copies one file, given by its descriptor, so that renaming the file or a parent cannot change what is read."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Callable, Iterator

from .copying import FILE_SYSTEM_ATTRIBUTES, SELINUX_LABEL

_FICLONE = 0x40049409
_CHUNK = 4 * 1024 * 1024
_ACLS = ("system.posix_acl_access", "system.posix_acl_default")


@contextmanager
def closing(fd: int) -> Iterator[int]:
    try:
        yield fd
    finally:
        os.close(fd)


def copy_inode(source: int, found: os.stat_result, name: str, directory: int, before: Callable[[int], None]) -> None:
    """Creates `name` as a copy of anything but a directory. `source` is an O_PATH descriptor.

    `before` is told the size of each write, and may raise.
    """
    path = f"/proc/self/fd/{source}"
    if stat.S_ISREG(found.st_mode):
        new = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with closing(os.open(path, os.O_RDONLY)) as reader, closing(
            os.open(name, new, 0o600, dir_fd=directory)
        ) as copy:
            _copy_content(reader, copy, found.st_size, before)
            copy_attributes(reader, found, copy)
        return
    if stat.S_ISLNK(found.st_mode):
        os.symlink(os.readlink("", dir_fd=source), name, dir_fd=directory)
    else:
        os.mknod(name, stat.S_IFMT(found.st_mode), found.st_rdev, dir_fd=directory)
    with closing(os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=directory)) as copy:
        copy_attributes(path, found, f"/proc/self/fd/{copy}")  # the path leads to a symlink itself, not to its target


def copy_attributes(source: int | str, found: os.stat_result, target: int | str) -> None:
    """The owner comes first, as a new owner clears the setuid bits and the file capabilities."""
    os.chown(target, found.st_uid, found.st_gid)
    names = attribute_names(source)
    for name in attribute_names(target):  # such as an ACL that the parent handed down
        if name not in names and not name.startswith("security."):
            os.removexattr(target, name)
    for name in names:
        try:
            os.setxattr(target, name, os.getxattr(source, name))
        except OSError as error:
            if error.errno != errno.ENODATA and name != SELINUX_LABEL:
                raise OSError(
                    error.errno, f"the extended attribute {name!r} cannot be kept: {error.strerror}"
                ) from None
    if not stat.S_ISLNK(found.st_mode):
        os.chmod(target, stat.S_IMODE(found.st_mode))
    os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))


def _copy_content(source: int, target: int, size: int, before: Callable[[int], None]) -> None:
    if not size:
        return
    with suppress(OSError):  # most file systems cannot share blocks
        fcntl.ioctl(target, _FICLONE, source)
        return
    for start, end in data_ranges(source, size):
        offset = os.lseek(target, start, os.SEEK_SET)
        while offset < end:
            length = min(_CHUNK, end - offset)
            before(length)
            written = os.sendfile(target, source, offset, length)
            if not written:  # the file has shrunk
                break
            offset += written
    os.ftruncate(target, size)


def data_ranges(file: int, size: int) -> Iterator[tuple[int, int]]:
    """The parts between the holes."""
    end = 0
    while end < size:
        try:
            start = os.lseek(file, end, os.SEEK_DATA)
            end = os.lseek(file, start, os.SEEK_HOLE)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            return
        yield start, min(end, size)


def attribute_names(file: int | str) -> list[str]:
    try:
        return [name for name in os.listxattr(file) if _is_copied(name)]
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []


@lru_cache(maxsize=256)
def _is_copied(name: str) -> bool:
    return name in _ACLS or not any(fnmatchcase(name, pattern) for pattern in (*FILE_SYSTEM_ATTRIBUTES, "system.*"))
