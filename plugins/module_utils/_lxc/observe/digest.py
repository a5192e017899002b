"""Sums up the state of a container's files, so that a later run can tell whether they have changed since a clone."""

from __future__ import annotations

from ..._formats.lxc_config import LxcConfig
from ..cli import userns_prefix
from ..errors import ContainerError
from ..host_facts import HostFacts
from ..location import Location
from ..record import Record
from ..storage.copying import Copier
from ..storage.views import TOP, view
from .data import observe_data

_TIMEOUT = 1800
# Every write sets a file's change time, whatever the clock says. A directory's times change with any temporary file.
_DIGEST = r"""
find "$0" -type d -printf '%P %m %U %G\0' -o -printf '%P %s %T@ %C@\0' | LC_ALL=C sort -z | sha256sum
"""


def files_digest(location: Location, config: LxcConfig, host: HostFacts) -> str:
    """Empty if the files cannot all be read, as when they come and go."""
    storage = observe_data(location, config, Record()).rootfs
    try:
        with view({"rootfs": storage.layer}, Copier(_TIMEOUT, prefix=userns_prefix(host))) as inside:
            done = inside.copier.run("sh", "-c", _DIGEST, f"{TOP}/rootfs")
    except ContainerError:
        return ""
    return "" if done.rc or done.stderr else done.stdout[:64]
