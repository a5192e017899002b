"""Remembers which state of each file a copy holds, so that a later run can bring the copy up to date.

Between two runs anything may happen to the source: a rollback of its volume, another disk, a clock that is set back.
So a change time is not compared with the time of the last run, but must be exactly what it was.
"""

from __future__ import annotations

import hashlib
import os
from array import array

from ..._host.paths import encode


class Ledger:
    def __init__(self, saved: bytes = b"") -> None:
        numbers = array("Q", saved)
        self._earlier = dict(zip(numbers[::2], numbers[1::2]))
        self._now: dict[int, int] = {}
        self.is_resumed = bool(saved)
        # A file that has changed since the last flush may be written again without a new change time.
        self.settled_before = 0.0

    def vouches_for(self, path: str, found: os.stat_result) -> bool:
        """Whether the last run copied exactly this state. If so, the entry is kept for the next run."""
        key, state = _digest(path), _state(found)
        if self._earlier.pop(key, None) != state:
            return False
        self._now[key] = state
        return True

    def note(self, path: str, found: os.stat_result) -> None:
        if found.st_ctime < self.settled_before:
            self._now[_digest(path)] = _state(found)

    def drop(self, path: str) -> None:
        self._now.pop(_digest(path), None)

    def dump(self) -> bytes:
        return array("Q", (number for entry in self._now.items() for number in entry)).tobytes()


def _state(found: os.stat_result) -> int:
    return _digest(f"{found.st_ino} {found.st_ctime_ns} {found.st_mtime_ns} {found.st_size}")


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(encode(text), digest_size=8).digest(), "big")
