"""What a container can reach: its network, mounts, devices and confinement. A snapshot's restore keeps all that."""

from __future__ import annotations

import re

from ..._formats.lxc_config import LxcConfig
from ..model import Carried, Copying, How
from .base import Feature

_KINDS = {
    "network interfaces": r"lxc\.net(\..+)?",
    "mounts and devices": r"lxc\.(mount\..+|cgroup2?\.devices\..+)",
    "confinement and includes": r"lxc\.(include|no_new_privs|(apparmor|seccomp|selinux|cap|namespace)\..+)",
}


class Access(Feature[None]):
    options = {}

    def carry(self, carried: Carried, copying: Copying) -> Carried:
        """An old snapshot must not give back what was taken from the container since, or cut off its ports."""
        then, now = carried.config, copying.destination.config
        if copying.how is not How.REVERT or now is None:
            return carried
        changed = [kind for kind, pattern in _KINDS.items() if _lines(then, pattern) != _lines(now, pattern)]
        if not changed:
            return carried
        # Today's config is the frame, as the order of includes and of device rules matters.
        config, access = now, "|".join(_KINDS.values())
        for key in dict.fromkeys(line.key for line in (*then.lines, *now.lines) if line.key):
            if not re.fullmatch(access, key):
                config = config.replace(key, [line.value for line in then.lines if line.key == key])
        warning = f"the {', and the '.join(changed)} differ from the snapshot's, and stay as they are today"
        return carried._replace(config=config, warnings=(*carried.warnings, warning))


def _lines(config: LxcConfig, pattern: str) -> list[tuple[str, str]]:
    return [(line.key, line.value) for line in config.lines if re.fullmatch(pattern, line.key)]


ACCESS = Access()
