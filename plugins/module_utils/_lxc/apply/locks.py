"""Lets runs that want the same container, address or image cache take turns."""

from __future__ import annotations

import os
from typing import ContextManager, Iterable

from ..._host.locks import claimed, locked
from ..._host.paths import in_home
from ..location import Location

_PATIENCE = 3600  # longer than a default creation and bootstrap together


def lock(name: str, *, what: str, timeout: float) -> ContextManager[int]:
    return locked(runtime_file(f"{name}.lock"), what=what, timeout=timeout)


def claim(names: Iterable[str], *, shared: Iterable[str] = (), timeout: float = _PATIENCE) -> ContextManager[None]:
    """Holds what only one container of the host may have, such as an address."""
    return claimed(runtime_file("claims"), names, shared=shared, timeout=timeout)


def runtime_file(name: str) -> str:
    return os.path.join(in_home(".cache/berth/lxc") if os.geteuid() else "/run/berth/lxc", name)


def lock_container(location: Location) -> ContextManager[int]:
    return lock(location.label, what=f"the container {location.name}", timeout=_PATIENCE)
