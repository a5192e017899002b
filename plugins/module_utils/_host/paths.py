"""Queries about paths. A path is passed to the kernel as UTF-8 bytes, as in a config, whatever the locale."""

from __future__ import annotations

import os
from typing import NamedTuple


class FileId(NamedTuple):
    """Identifies a file under all its names. The id can change at a reboot, so it is never stored."""

    device: int
    inode: int


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def is_within(path: str, ancestor: str) -> bool:
    """Compares only the text, without resolving symlinks."""
    return path == ancestor or path.startswith(ancestor.rstrip("/") + "/")


def exists(path: str) -> bool:
    return os.path.exists(encode(path))


def is_file(path: str) -> bool:
    return os.path.isfile(encode(path))


def is_directory(path: str) -> bool:
    return os.path.isdir(encode(path))


def is_link(path: str) -> bool:
    return os.path.islink(encode(path))


def is_executable(path: str) -> bool:
    return os.access(encode(path), os.X_OK)


def read_link(path: str) -> str:
    return decode(os.readlink(encode(path)))


def real_path(path: str) -> str:
    return decode(os.path.realpath(encode(path)))


def in_home(path: str) -> str:
    """A path below the home directory of the user who runs the module."""
    return os.path.join(decode(os.path.expanduser(b"~")), path)


def status(path: str, *, follow_links: bool = True) -> os.stat_result | None:
    """None if there is no such file."""
    try:
        return os.stat(encode(path), follow_symlinks=follow_links)
    except (FileNotFoundError, NotADirectoryError):
        return None


def file_id(path: str) -> FileId | None:
    """None if there is no such file."""
    found = status(path)
    return None if found is None else FileId(found.st_dev, found.st_ino)
