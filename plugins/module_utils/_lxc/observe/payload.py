"""The cgroups of a running container, and what this host's cgroups can enforce."""

from __future__ import annotations

import os
import re
from typing import Iterable, Sequence

from ..._cgroups.hierarchies import Hierarchy, cgroup_mode
from ..._formats.lxc_config import LxcConfig
from ..._host.files import read_text
from ..._host.processes import cgroups_of
from ..features.limits import V1_FILES, V2_FILES, CgroupSupport


def cgroup_support(hierarchies: Sequence[Hierarchy]) -> CgroupSupport:
    unified = cgroup_mode(hierarchies) == "v2"
    cpus = (read_text("/sys/devices/system/cpu/online") or "").strip()
    if not unified:
        # Only root can write to a v1 cgroup. The root cgroup has every file but pids.max.
        mounted = {name: _hierarchy(hierarchies, files[-1]) for name, files in V1_FILES.items() if not os.geteuid()}
        found = (
            n for n, h in mounted.items() if h and (n == "pids" or os.path.exists(f"{h.mount_point}/{V1_FILES[n][-1]}"))
        )
        return CgroupSupport(False, frozenset(found), cpus)
    uid = os.geteuid()
    base = "/sys/fs/cgroup" + (f"/user.slice/user-{uid}.slice/user@{uid}.service" if uid else "")
    controllers = (read_text(f"{base}/cgroup.controllers") or "").split()
    names = {name for name, files in V2_FILES.items() if files[0].partition(".")[0] in controllers}
    # Swap accounting can be off. The root cgroup has no memory files, so look one level down.
    for sample in (base, f"{base}/init.scope", f"{base}/system.slice"):
        if os.path.exists(f"{sample}/memory.max") and not os.path.exists(f"{sample}/memory.swap.max"):
            names.discard("swap")
    return CgroupSupport(True, frozenset(names), cpus)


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
    """What the kernel holds the container to. A file that does not exist is left out."""
    cgroups = cgroups_of(init)
    live = {}
    for file in files:
        hierarchy = _hierarchy(hierarchies, file)
        directory = hierarchy.directory(_payload(cgroups.get(hierarchy.controllers, ""), config)) if hierarchy else None
        if directory and os.path.exists(f"{directory}/{file}"):
            live[file] = _read(f"{directory}/{file}")
    return live


def _payload(cgroup: str, config: LxcConfig) -> str:
    """The cgroup that holds the limits: the guest's init may have moved below it."""
    own = config.get("lxc.cgroup.dir.container").strip("/")
    top = re.escape(own) if own else r"(?:lxc\.payload\.[^/]+|payload)"
    match = re.match(rf".*?/{top}(?=/|$)", cgroup)
    return match.group() if match else re.sub(r"/init\.scope$", "", cgroup)


def _hierarchy(hierarchies: Sequence[Hierarchy], file: str) -> Hierarchy | None:
    controller = "" if cgroup_mode(hierarchies) == "v2" else file.partition(".")[0]
    return next((hierarchy for hierarchy in hierarchies if controller in hierarchy.controllers.split(",")), None)


def _read(path: str) -> str:
    try:
        return (read_text(path) or "").strip()
    except OSError:  # the cgroup went while it was read
        return ""
