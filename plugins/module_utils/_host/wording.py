"""Shortens long lists for messages."""

from __future__ import annotations

from typing import Iterable, Sequence


def shortened(items: Sequence[str], limit: int, *, total: int = 0) -> list[str]:
    """The first items, then "and N more" if any are left out. `total` is the full length of a list that is cut already."""
    shown = list(items[:limit])
    more = max(total, len(items)) - len(shown)
    return [*shown, f"and {more:,} more"] if more else shown


def listed(names: Iterable[str], limit: int = 20, *, total: int = 0) -> str:
    """The names on one line, each once, and shortened."""
    parts = shortened(list(dict.fromkeys(names)), limit, total=total)
    return ", ".join(parts[:limit]) + "".join(f" {rest}" for rest in parts[limit:])
