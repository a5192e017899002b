"""Where a container lives, and what LXC calls it."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from functools import lru_cache

from .._host.paths import encode, is_within

_real_path = lru_cache(maxsize=None)(os.path.realpath)


@dataclass(frozen=True)
class Location:
    name: str
    lxc_path: str

    @property
    def directory(self) -> str:
        return os.path.join(self.lxc_path, self.name)

    @property
    def key(self) -> str:
        """The same for every spelling of the lxcpath."""
        return os.path.join(_real_path(self.lxc_path), self.name)

    @property
    def label(self) -> str:
        """For the names of locks and units: the name, and a mark of the lxcpath."""
        return f"{self.name}-{hashlib.sha256(encode(_real_path(self.lxc_path))).hexdigest()[:8]}"

    def file(self, name: str) -> str:
        return os.path.join(self.directory, name)

    def sibling(self, name: str) -> Location:
        return Location(name, self.lxc_path)

    def contains(self, path: str) -> bool:
        return is_within(os.path.realpath(path), os.path.realpath(self.directory))
