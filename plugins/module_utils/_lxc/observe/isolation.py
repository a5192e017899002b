"""Finds a range of ids that no other container has, and keeps other runs from choosing the same range."""

from __future__ import annotations

import os
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..._host import stored
from ..._host.errors import BerthError
from ..._host.files import read_text
from ..._host.locks import claimed
from ..configs import read_config
from ..ids import ISOLATED, IdMap, choose_map
from ..location import Location
from .containers import defined_in
from .host import Host
from .neighbours import known_lxc_paths

INDEX = "/var/lib/berth/isolated.json"
FORMAT = 1
_SEPARATOR = ", "
_RESERVATIONS = "/run/berth/lxc/id-ranges"


@dataclass(frozen=True)
class Index:
    """The ranges that isolated containers have or had. A removed container's files in its mounts keep their ids."""

    owners: dict[str, str] = field(default_factory=dict)  # an id map -> the key of its container's location
    unknown: dict[str, Any] = field(default_factory=dict)

    @property
    def lxc_paths(self) -> set[str]:
        """Nothing else shows a stopped container outside the default lxcpath."""
        return set(map(os.path.dirname, self.owners.values()))

    def maps_of(self, location: Location) -> list[IdMap]:
        """The latest first."""
        return [_parse(text) for text, owner in self.owners.items() if owner == location.key][::-1]

    def maps_of_others(self, location: Location) -> list[IdMap]:
        return [_parse(text) for text, owner in self.owners.items() if owner != location.key]

    def with_owner(self, id_map: IdMap, location: Location) -> Index:
        text = _SEPARATOR.join(id_map.values)
        others = {each: owner for each, owner in self.owners.items() if each != text}
        return replace(self, owners={**others, text: location.key})


def _parse(text: str) -> IdMap:
    return IdMap.parse(text.split(_SEPARATOR))


def read_index() -> Index:
    text = read_text(INDEX)
    try:
        return Index() if text is None else stored.load(Index, text, path=INDEX, newest=FORMAT)
    except stored.Damaged as error:
        raise BerthError(f"{INDEX} is damaged ({error}); restore the file, or remove it") from None


class _Reservations:
    """The ranges that this run has chosen. Each stays locked until the run ends, when a config has the range."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._locks = ExitStack()
        self._chosen: dict[str, IdMap] = {}
        self._found: dict[str, IdMap] = {}  # in the configs of containers
        self._refused: list[IdMap] = []  # because another run has chosen them

    def reserve(self, location: Location, host: Host, preferred: IdMap) -> IdMap:
        with self._turn:
            while location.key not in self._chosen:
                taken = self._taken(location, host)
                own = filter(None, (preferred, *read_index().maps_of(location)))
                kept = next((each for each in own if host.facts.ids.may_isolate(each, taken)), None)
                id_map = kept or choose_map(ISOLATED, host.facts.ids, taken)
                if host.predicting or (self._lock(id_map) and self._is_still_free(id_map, location, host)):
                    self._chosen[location.key] = id_map
            return self._chosen[location.key]

    def _lock(self, id_map: IdMap) -> bool:
        try:
            self._locks.enter_context(claimed(_RESERVATIONS, [id_map.values[0]], timeout=0))
        except BerthError:
            self._refused.append(id_map)
            return False
        return True

    def _is_still_free(self, id_map: IdMap, location: Location, host: Host) -> bool:
        """A run that had the lock until just now has put the range in a config."""
        return not any(map(id_map.overlaps, self._taken(location, host)))

    def _taken(self, location: Location, host: Host) -> list[IdMap]:
        index = read_index()
        for lxc_path in {*known_lxc_paths(host), *index.lxc_paths}:
            for other in (other for other in defined_in(lxc_path) if not self._found.get(other.key)):
                with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
                    config = read_config(other.file("config"))
                    self._found[other.key] = IdMap.of(config) if config else IdMap()
        others = (id_map for key, id_map in self._found.items() if key != location.key)
        return [*others, *index.maps_of_others(location), *self._chosen.values(), *self._refused]


_reservations = _Reservations()


def reserve_isolated(location: Location, host: Host, preferred: IdMap = IdMap()) -> IdMap:  # noqa: B008  # a tuple
    """A range for this container alone: `preferred`, or its name's former range, if free. The same throughout a run."""
    if host.uid:
        raise BerthError("idmap: isolated needs root, who alone can add subordinate ids")
    return _reservations.reserve(location, host, preferred)
