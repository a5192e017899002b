"""Keeps `container_config` from removing the rootfs, or from weakening confinement as a side effect."""

from __future__ import annotations

import posixpath
from typing import Collection

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..storage.kinds import storage_of

_CONFINING = (
    "lxc.seccomp.profile",
    "lxc.cap.drop",
    "lxc.cap.keep",
    "lxc.apparmor.profile",
    "lxc.selinux.context",
    "lxc.no_new_privs",
    "lxc.idmap",
    "lxc.cgroup.devices.deny",
    "lxc.cgroup2.devices.deny",
)


def on_host_root(config: LxcConfig) -> bool:
    """Whether LXC would run the container on the host's own root file system."""
    path = storage_of(config).path
    return not posixpath.normpath(path or "/").strip("/")


def keep_confinement(before: LxcConfig, after: LxcConfig, named: Collection[str]) -> tuple[LxcConfig, list[str]]:
    """Restores each include that a confinement key depends on, and warns. `named` are the task's keys."""
    warnings = []
    for path in reversed([line.value for line in before.lines if line.key == "lxc.include"]):
        given = {key for key, _value in before.entries_in(path)}
        lost = [key for key in _lost(before, after, named) if key in given]
        if lost and path not in after.values("lxc.include"):
            own = [index for index, line in enumerate(after.lines) if line.key == "lxc.include"]
            reason = f"without the include {path} the container would lose {', '.join(lost)}"
            if not own:
                raise BerthError(f"container_config: {reason}; to remove these keys, set them in container_config too")
            after = after.add("lxc.include", [path], at=own[0])
            warnings.append(
                f"{reason}, so the include is kept; list the file in lxc.include, or set these keys explicitly"
            )
    warnings += [f"an include in container_config removes {key}" for key in _lost(before, after, named)]
    return after, warnings


def _lost(before: LxcConfig, after: LxcConfig, named: Collection[str]) -> list[str]:
    return [key for key in _CONFINING if key not in named and before.values(key) and not after.values(key)]
