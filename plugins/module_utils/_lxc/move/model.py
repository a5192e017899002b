"""What the two hosts of a move send each other."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._host import stored
from ..._host.paths import decode, encode
from ..errors import ContainerError
from ..location import Location
from ..move_journal import FORMAT, Journal

# What a move does with a mount: copies it, copies it within another, needs its files on the target, or leaves it.
COPIED, WITHIN, NEEDED, LEFT = "copied", "within", "needed", "left"


class Request(NamedTuple):
    location: Location
    to: str  # the target, as the inventory names it
    remove_source: bool
    verify_command: str
    verify_timeout: float
    stop_timeout: float
    resume_after: float
    skip_mounts: tuple[str, ...]


class MovedMount(NamedTuple):
    """A mount, or a disk beneath a mount, as the source has it."""

    target: str  # in the container
    source: str  # as the config spells it
    real: str
    role: str
    has_files: bool = False
    size: int = 0
    identity: str = ""


@dataclass(frozen=True)
class Parcel:
    """All of a container but its data. It has only a journal if the source is gone."""

    journal: Journal = Journal("", "", "")  # noqa: RUF009  # it is frozen
    folder: str = ""
    config: str = ""
    record: str = ""
    files: str = ""  # a tarball of the files in its directory that the config names, in Base64
    size: int = 0
    machine: str = ""
    disks: tuple[str, ...] = ()  # below the rootfs
    mounts: tuple[dict[str, Any], ...] = ()
    unknown: dict[str, Any] = field(default_factory=dict)

    def moved_mounts(self, *roles: str) -> list[MovedMount]:
        """With `roles`, only the mounts that have one of them."""
        return [MovedMount(**mount) for mount in self.mounts if mount["role"] in roles or not roles]

    def packed(self) -> str:
        """As one word, which Ansible neither templates nor needs to be UTF-8."""
        return decode(base64.b64encode(encode(stored.dump(self, version=FORMAT))))


def unpack_parcel(text: str) -> Parcel:
    try:
        return stored.load(Parcel, decode(base64.b64decode(text)), path="parcel", newest=FORMAT)
    except (ValueError, stored.Damaged):
        raise ContainerError("parcel is not what the step offer or stop has returned") from None
