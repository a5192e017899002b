"""Who may do what with a file of the host, by its mode and its ACL."""

from __future__ import annotations

import stat
import struct
from typing import Iterator, NamedTuple

ACCESS_ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
WRITE, PASS = 2, 1
_NAMED = {0x02: "u", 0x08: "g"}  # the tags of the ACL entries that name an id
_OWNING_GROUP = 0x04


class Grant(NamedTuple):
    kind: str  # "u" or "g"
    id: int
    bits: int


class Rights(NamedTuple):
    path: str
    mode: int
    uid: int = 0
    gid: int = 0
    acl: bytes = b""

    @property
    def grants(self) -> list[Grant]:
        """The users first, then the groups. With an ACL, the mode's bits for the group limit all but the owner."""
        limit = (self.mode & stat.S_IRWXG) >> 3
        group = next((bits for tag, bits, _id in _entries(self.acl) if tag == _OWNING_GROUP), limit)
        others = [*named_in(self.acl), Grant("g", self.gid, group)]
        owner = Grant("u", self.uid, (self.mode & stat.S_IRWXU) >> 6)
        return [owner, *(each._replace(bits=each.bits & limit) for each in others)]


def named_in(acl: bytes) -> list[Grant]:
    """The entries of an ACL, as the kernel spells it in an extended attribute, that name a user or a group."""
    return [Grant(_NAMED[tag], number, bits) for tag, bits, number in _entries(acl) if tag in _NAMED]


def _entries(acl: bytes) -> Iterator[tuple[int, ...]]:
    return struct.iter_unpack("<HHI", acl[4:])
