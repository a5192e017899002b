"""Reads what the rebuild of a container depends on."""

from __future__ import annotations

import os

from ..._formats.lxc_config import LxcConfig
from ..._host.mounts import read_mounts
from ..._host.places import locate
from ..features.generation import RebuildFacts
from ..features.mounts import MOUNTS
from ..model import Actual, Wanted
from ..mount_entries import bound_sources
from ..plan_facts import CreationFacts
from .data import mounted_data
from .host import Host
from .neighbours import neighbours


def observe_rebuild(
    wanted: Wanted, actual: Actual, config: LxcConfig, creation: CreationFacts, host: Host
) -> RebuildFacts:
    """Raises if a disk with the container's data is not mounted."""
    location, mounts = actual.location, read_mounts(os.getpid())
    data = mounted_data(location, config, actual.record)
    rootfs = tuple(locate(path, mounts) for path in data.rootfs.uses)
    users = (user.location.name for user in neighbours(host).users_of(rootfs, location))
    sources = dict.fromkeys((*bound_sources(config), *MOUNTS.needs(wanted)))
    within = (source for source in sources if any(place.holds(locate(source, mounts)) for place in rootfs))
    points = (mount.point for mount in mounts for place in rootfs if mount.point.startswith(f"{place.real}/"))
    return RebuildFacts(creation, data, rootfs, tuple(dict.fromkeys(users)), tuple(within), tuple(points))
