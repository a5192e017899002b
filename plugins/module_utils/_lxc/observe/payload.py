"""The cgroups of a running container."""

from __future__ import annotations

import os
import re
from typing import Iterable, Sequence

from ..._cgroups.hierarchies import Hierarchy
from ..._cgroups.limit_files import hierarchy_of
from ..._formats.lxc_config import LxcConfig
from ..._host.files import read_text
from ..._host.processes import cgroups_of


def is_frozen(init: int, hierarchies: Sequence[Hierarchy]) -> bool:
    cgroups = cgroups_of(init)
    for hierarchy in hierarchies:
        directory = hierarchy.directory(cgroups.get(hierarchy.controllers, ""))
        if directory and hierarchy.unified and "frozen 1" in _read(f"{directory}/cgroup.events"):
            return True
        if directory and hierarchy.controllers == "freezer" and _read(f"{directory}/freezer.state").startswith("F"):
            return True
    return False


def read_limit_files(
    init: int, files: Iterable[str], config: LxcConfig, hierarchies: Sequence[Hierarchy]
) -> dict[str, str]:
    """The limits that the kernel enforces on the container. A file that does not exist is omitted."""
    cgroups = cgroups_of(init)
    live = {}
    for file in files:
        hierarchy = hierarchy_of(hierarchies, file)
        directory = (
            hierarchy.directory(payload_path(cgroups.get(hierarchy.controllers, ""), config)) if hierarchy else None
        )
        if directory and os.path.exists(f"{directory}/{file}"):
            live[file] = _read(f"{directory}/{file}")
    return live


def payload_path(cgroup: str, config: LxcConfig) -> str:
    """The cgroup that holds the limits: the guest's init may have moved below it."""
    own = config.get("lxc.cgroup.dir.container").strip("/")
    top = re.escape(own) if own else r"(?:lxc\.payload\.[^/]+|payload)"
    match = re.match(rf".*?/{top}(?=/|$)", cgroup)
    return match.group() if match else re.sub(r"/init\.scope$", "", cgroup)


def _read(path: str) -> str:
    try:
        return (read_text(path) or "").strip()
    except OSError:  # the cgroup was removed during the read
        return ""
