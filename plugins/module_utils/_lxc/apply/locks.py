"""Lets runs that want the same container, or the same image cache, take turns."""

from __future__ import annotations

import os
from typing import ContextManager

from ..._host.locks import locked
from ..location import Location

_PATIENCE = 3600  # longer than a default creation and bootstrap together


def turn(name: str, *, what: str, timeout: float) -> ContextManager[int]:
    folder = os.path.expanduser("~/.cache/berth/lxc") if os.geteuid() else "/run/berth/lxc"
    return locked(f"{folder}/{name}.lock", what=what, timeout=timeout)


def turn_on(location: Location) -> ContextManager[int]:
    return turn(location.label, what=f"the container {location.name}", timeout=_PATIENCE)
