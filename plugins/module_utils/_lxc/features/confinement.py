"""Knows the raw keys that weaken confinement, and keeps `container_config` from doing so as a side effect."""

from __future__ import annotations

import posixpath
import re
from typing import Collection, Iterator

from ..._formats.lxc_config import Entry, LxcConfig, accumulates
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
# The values with which a key weakens confinement. An empty value clears what earlier lines have set.
_WEAKENING = {
    r"lxc\.apparmor\.profile": "unconfined|unchanged",
    r"lxc\.apparmor\.raw": ".+",
    r"lxc\.apparmor\.allow_incomplete": "1",
    r"lxc\.selinux\.context": ".*(unconfined_t|spc_t).*",
    r"lxc\.seccomp\.profile": "",
    r"lxc\.namespace\.(keep|share\.\w+)": ".+",
    r"lxc\.net\.\d+\.type": "none",
}
# A user namespace makes these harmless, and LXC's userns.conf sets most of them.
_WEAKENING_IF_PRIVILEGED = {
    r"lxc\.cap\.drop": "",
    r"lxc\.cgroup2?\.devices\.deny": "",
    r"lxc\.cgroup2?\.devices\.allow": r"a|(a \S+|b \S+|c \*:\S+) m?[rw]\w*",
    r"lxc\.mount\.auto": r".*\b(proc|sys|cgroup|cgroup-full):rw\b.*",
}


def on_host_root(config: LxcConfig) -> bool:
    """Whether LXC would run the container on the host's own root file system."""
    path = storage_of(config).path
    return not posixpath.normpath(path or "/").strip("/")


def weakening_settings(config: LxcConfig) -> Iterator[Entry]:
    """The settings in force that give the container more of the host than LXC's defaults do."""
    patterns = {**_WEAKENING, **({} if config.values("lxc.idmap") else _WEAKENING_IF_PRIVILEGED)}
    any_key = re.compile("|".join(patterns))
    for key, value in dict.fromkeys(entry for entry in config.entries if any_key.fullmatch(entry[0])):
        weakens = any(re.fullmatch(keys, key) and re.fullmatch(values, value) for keys, values in patterns.items())
        if weakens and (value in config.values(key) if value else accumulates(key) or not config.values(key)):
            yield key, value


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
