"""Locks between runs. The kernel frees them when the holder dies."""

from __future__ import annotations

import fcntl
import os
from contextlib import contextmanager
from typing import Iterator

from .errors import BerthError
from .files import make_directories
from .paths import encode
from .waiting import wait_until


@contextmanager
def locked(path: str, *, what: str, timeout: float) -> Iterator[int]:
    """Holds the lock and gives its descriptor. The file stays: removing it would let two runs lock two files."""
    make_directories(os.path.dirname(path), mode=0o700)
    fd = os.open(encode(path), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        if not wait_until(lambda: _try_lock(fd), timeout=timeout):
            raise BerthError(
                f"another run still works on {what} after {timeout:g} s (it holds {path}); try again later"
            )
        yield fd
    finally:
        # Closing alone would leave it held by any daemon that inherited the descriptor.
        fcntl.flock(fd, fcntl.LOCK_UN)
        os.close(fd)


def _try_lock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
