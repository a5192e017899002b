"""Opens the store that a module's options name."""

from __future__ import annotations

from typing import Any, Mapping

from ..values import absolute_path
from .store import DirectoryStore, Store

STORE_OPTIONS: dict[str, dict[str, Any]] = {"dest": {"type": "path", "required": True}}
UNLOGGED_STORE_OPTIONS: tuple[str, ...] = ()  # for `Module(unlogged=...)`


def open_store(options: Mapping[str, Any]) -> Store:
    """Checks the options of STORE_OPTIONS. Nothing is read yet."""
    return DirectoryStore(absolute_path(options["dest"], option="dest"))
