"""Checks whether a file can be replaced, before any service is stopped for the change."""

from __future__ import annotations

import fcntl
import os
import struct
import tempfile
from contextlib import suppress

from .._host import paths
from .._host.mounts import mount_points

_GET_FLAGS = 0x80006601 | struct.calcsize("l") << 16  # FS_IOC_GETFLAGS
_LOCKS = {0x10: "immutable (chattr -i removes the flag)", 0x20: "append-only (chattr -a removes the flag)"}


def write_obstacle(path: str) -> str:
    """Why the file cannot be replaced; empty if it can. Writes nothing, so it is safe in check mode."""
    directory = _nearest_directory(path)
    if os.statvfs(paths.encode(directory)).f_flag & os.ST_RDONLY:
        return f"{directory} is on a read-only file system"
    if path in mount_points(os.getpid()):
        return "the file is a mount point, so it cannot be replaced"
    for each in (path, directory):
        flags = _inode_flags(each)
        for flag, meaning in _LOCKS.items():
            if flags & flag:
                return f"{each} is {meaning}"
    if not os.access(paths.encode(directory), os.W_OK | os.X_OK):
        return f"{directory} is not writable (run with become: true)"
    return ""


def try_writing(path: str, text: str) -> None:
    """Writes the text to an unnamed file in the same directory, to detect a full disk or an exceeded quota."""
    try:
        with tempfile.TemporaryFile(dir=paths.encode(_nearest_directory(path))) as file:
            file.write(paths.encode(text))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise type(error)(error.errno, error.strerror, path) from None


def _nearest_directory(path: str) -> str:
    parent = os.path.dirname(path)
    return parent if paths.is_directory(parent) else _nearest_directory(parent)


def _inode_flags(path: str) -> int:
    with suppress(OSError):  # the file may be new, and not every file system has flags
        fd = os.open(paths.encode(path), os.O_RDONLY | os.O_NONBLOCK)
        try:
            return int(struct.unpack_from("i", fcntl.ioctl(fd, _GET_FLAGS, bytes(8)))[0])
        finally:
            os.close(fd)
    return 0
