"""Shortens long lists for messages."""

from __future__ import annotations

from typing import Iterable, Sequence

SHOWN = 5


def shortened(items: Sequence[str], limit: int, total: int = 0) -> list[str]:
    """The first items, then "and N more" if any are left out. `total` is for a list that was already cut."""
    shown = list(items[:limit])
    more = max(total, len(items)) - len(shown)
    return [*shown, f"and {more:,} more"] if more else shown


def some(names: Sequence[str], total: int = 0, *, limit: int = SHOWN) -> str:
    """The first few names on one line, and how many more there are."""
    shown = names[:limit]
    rest = shortened(names, limit, total)[len(shown) :]
    return " ".join([", ".join(shown), *rest])


def listed(names: Iterable[str]) -> str:
    """Up to 20 names for an error message, without duplicates."""
    return some(list(dict.fromkeys(names)), limit=20)
