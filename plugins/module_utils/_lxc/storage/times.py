"""The times in the manifests of snapshots and backups."""

from __future__ import annotations

from datetime import datetime, timedelta
from itertools import count
from typing import Collection

from ..._host import stored

_CLOCK_SKEW = timedelta(minutes=5)  # between hosts that share a directory


def spell_time(time: datetime) -> str:
    """For a time in UTC. Such texts sort as the times do."""
    return time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def in_future(time: datetime, now: datetime) -> bool:
    """Whether the time shows that a clock was wrong, or is wrong now."""
    return time > now + _CLOCK_SKEW


def parse_time(text: str) -> datetime:
    try:
        return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z")
    except ValueError:
        raise stored.Damaged(f"{text!r} is not a time") from None


def timed_name(prefix: str, now: datetime, taken: Collection[str]) -> str:
    first = f"{prefix}-{now:%Y%m%dT%H%M%SZ}"
    return next(name for name in (f"{first}-{n}" if n > 1 else first for n in count(1)) if name not in taken)
