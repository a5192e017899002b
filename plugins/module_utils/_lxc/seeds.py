"""A seed: a mount hook that copies the files which a new mount would hide into the mount's source.

LXC runs the hook, so the copy is of the start at which the mount takes effect, whoever starts the container. The hook's
script deletes itself when it has succeeded, and the line in the config does nothing from then on.
"""

from __future__ import annotations

import hashlib
import shlex
from typing import NamedTuple

from .._formats.lxc_config import LxcConfig
from .._host.paths import encode
from .location import Location

KEY = "lxc.hook.mount"
SCRIPT_PREFIX = "berth-seed-"
# What the collection keeps in a mount's source. None of it counts as the user's files.
SEEDING, RESTORING, OUTDATED = ".berth-seeding", ".berth-restoring", ".berth-outdated"

_RUNS = """/bin/sh -c '[ ! -e "$0" ] || exec /bin/sh "$0" "$@" # berth.containers seed, format 1' """


class Seed(NamedTuple):
    target: str
    source: str

    @property
    def script(self) -> str:
        """A name in the container's directory."""
        return SCRIPT_PREFIX + hashlib.sha256(encode(self.target)).hexdigest()[:12]

    def hook(self, location: Location) -> str:
        # Without their first slash, the two paths are not taken for files that the hook needs.
        return _RUNS + shlex.join([location.file(self.script), self.target[1:], self.source[1:]])


def is_seed(key: str, value: str) -> bool:
    return key == KEY and value.startswith(_RUNS)


def seeds_of(config: LxcConfig) -> list[Seed]:
    hooks = (shlex.split(line.value) for line in config.lines if is_seed(line.key, line.value))
    return [Seed(f"/{words[-2]}", f"/{words[-1]}") for words in hooks]


def with_seeds(config: LxcConfig, seeds: list[Seed], location: Location) -> LxcConfig:
    """The config with these seeds in place of any others. A parent is filled before the mounts below it."""
    bare = config.without(lambda line: is_seed(line.key, line.value))
    return bare.add(KEY, [seed.hook(location) for seed in sorted(seeds)])
