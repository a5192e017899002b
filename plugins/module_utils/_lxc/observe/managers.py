"""Recognises the containers that Incus and LXD run through liblxc. Their directories have no LXC config."""

from __future__ import annotations

import os

from ..location import Location
from .sockets import sockets_seen_by

_MANAGERS = {"/incus/containers": "Incus", "/lxd/containers": "LXD"}  # by the end of the lxcpath


def manager_of(location: Location) -> str:
    """Empty for a container of classic LXC."""
    return next((name for ending, name in _MANAGERS.items() if location.lxc_path.endswith(ending)), "")


def managed_containers() -> dict[str, list[str]]:
    """The names of the running containers, by manager."""
    found: dict[str, list[str]] = {}
    for location in sorted((sockets_seen_by(os.getpid()) or {}).values(), key=lambda each: each.name):
        if manager := manager_of(location):
            found.setdefault(manager, []).append(location.name)
    return found
