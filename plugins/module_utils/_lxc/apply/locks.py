"""Lets runs that want the same container, or the same image cache, take turns."""

from __future__ import annotations

import os
from typing import ContextManager

from ..._host.locks import locked
from ..._host.paths import in_home
from ..location import Location

_PATIENCE = 3600  # longer than a default creation and bootstrap together


def lock(name: str, *, what: str, timeout: float) -> ContextManager[int]:
    folder = in_home(".cache/berth/lxc") if os.geteuid() else "/run/berth/lxc"
    return locked(f"{folder}/{name}.lock", what=what, timeout=timeout)


def lock_container(location: Location) -> ContextManager[int]:
    return lock(location.label, what=f"the container {location.name}", timeout=_PATIENCE)
