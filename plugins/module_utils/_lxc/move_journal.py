"""What each host stores of a move: berth-move.json, beside the container's config."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from .._host import stored
from .._host.files import read_text, write_atomically
from .errors import ContainerError
from .location import Location
from .model import RUNNING, STOPPED

FORMAT = 2
FILE = "berth-move.json"


@dataclass(frozen=True)
class Landing:
    """What a move does on the target outside the container's directory."""

    sources: tuple[str, ...] = ()  # the real paths that get the files of mounts
    staging: tuple[str, ...] = ()  # for each source, where its files are until the start
    placed: dict[str, int] = field(default_factory=dict, hash=False)  # what was moved into place, with its inode
    parents: tuple[str, ...] = ()  # the directories that were created above the sources
    directories: dict[str, Any] = field(default_factory=dict, hash=False)  # that existed, with their old attributes
    unknown: dict[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Journal:
    """In the container's directory on both hosts. It lets a move that was interrupted go on."""

    token: str  # the same on both; empty on the target once the copy there is given up
    source: str  # host name and directory
    to: str
    state: str = STOPPED  # before the move
    autostart: bool = False
    finished: bool = False  # on the source: the target has taken over
    landing: Landing = stored.optional(Landing())  # noqa: RUF009  # it is frozen
    unknown: dict[str, Any] = field(default_factory=dict)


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
