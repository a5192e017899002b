"""Locks between runs. The kernel releases a lock when its holder dies."""

from __future__ import annotations

import fcntl
import hashlib
import os
import struct
from contextlib import contextmanager
from functools import partial
from typing import Callable, Iterable, Iterator

from .errors import BerthError
from .files import make_directories
from .paths import encode
from .waiting import wait_until

_F_OFD_SETLK = 37
_FLOCK = "hhqqi"


@contextmanager
def locked(path: str, *, what: str, timeout: float) -> Iterator[int]:
    """Holds the lock and yields its descriptor. The file is kept: removing it would let two runs lock two files."""
    fd = _open(path)
    try:
        if not wait_until(partial(_acquires, fcntl.flock, fd, fcntl.LOCK_EX | fcntl.LOCK_NB), timeout=timeout):
            raise BerthError(
                f"another run is still working on {what} after {timeout:g} s (it holds {path}); try again later"
            )
        yield fd
    finally:
        # Only closing the file would leave the lock held by any daemon that inherited the descriptor.
        fcntl.flock(fd, fcntl.LOCK_UN)
        os.close(fd)


@contextmanager
def claimed(path: str, names: Iterable[str], *, shared: Iterable[str] = (), timeout: float) -> Iterator[None]:
    """Locks any number of names, each as one byte of the file. Locking in sorted order prevents deadlocks."""
    kinds = {**dict.fromkeys(shared, fcntl.F_RDLCK), **dict.fromkeys(names, fcntl.F_WRLCK)}
    fd = _open(path)
    try:
        for name, kind in sorted(kinds.items()):
            if not wait_until(partial(_acquires, _claim, fd, name, kind), timeout=timeout):
                raise BerthError(f"another run is still working on {name} after {timeout:g} s; try again later")
        yield
    finally:
        os.close(fd)


def _open(path: str) -> int:
    make_directories(os.path.dirname(path), mode=0o700)
    return os.open(encode(path), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)


def _claim(fd: int, name: str, kind: int) -> None:
    offset = int.from_bytes(hashlib.sha256(encode(name)).digest()[:7], "big")
    fcntl.fcntl(fd, _F_OFD_SETLK, struct.pack(_FLOCK, kind, os.SEEK_SET, offset, 1, 0))


def _acquires(lock: Callable[..., None], *arguments: object) -> bool:
    """Tries the lock once. False if another run holds it."""
    try:
        lock(*arguments)
    except BlockingIOError:
        return False
    return True
