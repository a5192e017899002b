"""What the two hosts of a move send each other, and what each host stores of the move."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..._host import stored
from ..._host.files import read_text, write_atomically
from ..._host.paths import decode, encode
from ..errors import ContainerError
from ..location import Location
from ..model import RUNNING, STOPPED

FORMAT = 2
FILE = "berth-move.json"


class Request(NamedTuple):
    location: Location
    to: str  # the target, as the inventory names it
    remove_source: bool
    verify_command: str
    verify_timeout: float
    stop_timeout: float


@dataclass(frozen=True)
class Journal:
    """In the container's directory on both hosts. It lets a move that was interrupted go on."""

    token: str  # the same on both
    source: str  # host name and directory
    to: str
    state: str = STOPPED  # before the move
    autostart: bool = False
    finished: bool = False  # on the source: the target has taken over
    unknown: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Parcel:
    """All of a container but its rootfs. It has only a journal if the source is gone."""

    journal: Journal = Journal("", "", "")  # it is frozen
    folder: str = ""
    config: str = ""
    record: str = ""
    files: str = ""  # a tarball of the files in its directory that the config names, in Base64
    size: int = 0
    machine: str = ""
    unknown: dict[str, Any] = field(default_factory=dict)

    def packed(self) -> str:
        """As one word, which Ansible neither templates nor needs to be UTF-8."""
        return decode(base64.b64encode(encode(stored.dump(self, version=FORMAT))))


def unpack_parcel(text: str) -> Parcel:
    try:
        return stored.load(Parcel, decode(base64.b64decode(text)), path="parcel", newest=FORMAT)
    except (ValueError, stored.Damaged):
        raise ContainerError("parcel is not what the step offer or stop has returned") from None


def read_journal(location: Location) -> Journal | None:
    path = location.file(FILE)
    text = read_text(path)
    try:
        journal = None if text is None else stored.load(Journal, text, path=path, newest=FORMAT)
    except stored.Damaged as error:
        raise ContainerError(
            f"{path} is damaged ({error}); see on which host the container runs, and remove it"
        ) from None
    if journal and journal.unknown.pop("running", False):  # format 1 has this in place of the state
        return replace(journal, state=RUNNING)
    return journal


def write_journal(location: Location, journal: Journal) -> None:
    write_atomically(location.file(FILE), stored.dump(journal, version=FORMAT), mode=0o600)
