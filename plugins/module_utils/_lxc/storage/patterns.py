"""Turns plain paths into patterns that tar, du and restic all match in the same way."""

from __future__ import annotations

import posixpath
import re
from itertools import accumulate
from typing import Iterable, NamedTuple

from ..._host.errors import option_name
from ..._host.paths import exists, is_directory, is_link


def literal(path: str) -> str:
    """The pattern that matches only this path."""
    return re.sub(r"[][*?\\]", r"\\\g<0>", path)


class Excluded(NamedTuple):
    """A path that is left out of a copy. A directory itself stays, empty."""

    member: str  # such as rootfs/var/cache
    is_directory: bool

    def pattern(self, top: str = "") -> str:
        path = literal(f"{top}/{self.member}" if top else self.member)
        return f"{path}/*" if self.is_directory else path


def find_excluded(top: str, members: Iterable[str], warnings: list[str]) -> list[Excluded]:
    """The members that exist below `top`. No symlink is followed, so a member behind a symlink gets a warning."""
    found = []
    for member in members:
        parts = member.split("/")
        link = next((path for path in accumulate(parts, posixpath.join) if is_link(f"{top}/{path}")), "")
        if link:
            warnings.append(
                f"{option_name('exclude')}: {link} is a symlink, so {member} is not excluded; name the symlink's target"
            )
        elif exists(f"{top}/{member}"):
            found.append(Excluded(member, is_directory(f"{top}/{member}")))
    return found
