"""Where a container lives, what LXC calls it, and which processes run it."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from .._host.paths import encode, real_path

_real_path = lru_cache(maxsize=1024)(real_path)  # bounded, as the network service runs for months


@dataclass(frozen=True)
class Location:
    name: str
    lxc_path: str
    real_lxc_path: str = field(default="", compare=False, repr=False)  # resolved once, so that no plan has to

    def __post_init__(self) -> None:
        object.__setattr__(self, "real_lxc_path", self.real_lxc_path or _real_path(self.lxc_path))

    @property
    def directory(self) -> str:
        return os.path.join(self.lxc_path, self.name)

    @property
    def key(self) -> str:
        """The same for every spelling of the lxcpath."""
        return os.path.join(self.real_lxc_path, self.name)

    @property
    def label(self) -> str:
        """For the names of locks and units: the container's name, and a hash of the lxcpath."""
        return f"{self.name}-{hashlib.sha256(encode(self.real_lxc_path)).hexdigest()[:8]}"

    def file(self, name: str) -> str:
        return os.path.join(self.directory, name)

    def sibling(self, name: str) -> Location:
        return replace(self, name=name)


class Instance(NamedTuple):
    """One run of a container, from lxc-start to its stop. A reboot inside keeps the monitor and replaces init."""

    location: Location  # spelled as at the start: LXC's tools find the container under no other spelling
    monitor: int
    init: int  # 0 while the container starts or stops
    identity: str
