"""The `convert` option: an existing container gets the `unprivileged` and `idmap` that the task names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Mapping, NamedTuple

from ..._host.places import Place
from ..host_facts import HostFacts
from ..ids import ISOLATED, SHARED, IdMap
from ..model import Source
from .base import Feature

if TYPE_CHECKING:
    from ..data import Data


class ConversionFacts(NamedTuple):
    """What the conversion of a container depends on. plan/conversion.py has the rules."""

    data: Data  # with the task's mounts
    places: Mapping[str, Place] = {}  # of the rootfs and of the sources, by their paths
    users: Mapping[str, str] = {}  # such a path -> another container that uses the files there
    isolated: IdMap = IdMap()  # the range that is reserved for the container, if it is to be isolated


class Convert(Feature[bool]):
    """observe/facts.py gives it its `ConversionFacts`, if the container is to be converted."""

    options = {"convert": {"type": "bool"}}

    def parse(self, options: Mapping[str, Any]) -> bool:
        return bool(options.get("convert"))


CONVERT = Convert()


def id_difference(source: Source, id_map: IdMap, host: HostFacts, *, isolated: bool) -> tuple[str, str] | None:
    """The option that a container with this map does not meet, and what the container is instead."""
    if source.unprivileged not in (None, bool(id_map)):
        return "idmap" if source.idmap else "unprivileged", "is unprivileged" if id_map else "is privileged"
    if source.idmap == ISOLATED and not isolated:
        return "idmap", "is not isolated"
    if source.idmap == SHARED and (isolated or id_map != host.ids.shared):
        return "idmap", "is isolated" if isolated else "has other ids than root's first range"
    return None
