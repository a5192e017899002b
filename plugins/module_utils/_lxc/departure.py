"""The note that a container leaves on the source when a move removes it, so that no task creates an empty twin."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

from .._host import stored
from .._host.files import list_directory, read_text, write_atomically
from .errors import ContainerError
from .location import Location

FORMAT = 1
_PREFIX = ".berth-moved-"


@dataclass(frozen=True)
class Departure:
    to: str  # the target, as the inventory names it
    unknown: dict[str, Any] = field(default_factory=dict)


def departure_file(location: Location) -> str:
    return os.path.join(location.lxc_path, f"{_PREFIX}{location.name}")


def departed_from(lxc_path: str) -> list[str]:
    """The names of the containers that have left."""
    return [name[len(_PREFIX) :] for name in list_directory(lxc_path) if name.startswith(_PREFIX)]


def read_departure(location: Location) -> Departure | None:
    path = departure_file(location)
    text = read_text(path)
    try:
        return None if text is None else stored.load(Departure, text, path=path, newest=FORMAT)
    except stored.NewerFormat as error:
        raise ContainerError(str(error)) from None
    except stored.Damaged:
        return Departure("another host")


def write_departure(location: Location, departure: Departure) -> None:
    write_atomically(departure_file(location), stored.dump(departure, version=FORMAT))
