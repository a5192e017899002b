"""Lists names in a message."""

from __future__ import annotations

from typing import Iterable


def listed(names: Iterable[str], limit: int = 20) -> str:
    """The names for a message, each once, cut short after `limit`."""
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:limit]) + (f" and {len(unique) - limit} more" if len(unique) > limit else "")
