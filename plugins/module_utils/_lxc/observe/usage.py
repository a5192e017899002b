"""Asks the kernel who uses a container's storage now, under any path."""

from __future__ import annotations

from functools import cached_property
from typing import Mapping, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.paths import FileId, file_id
from ..._host.places import Place, PlaceIndex
from ..._host.processes import process
from ..._host.usage import SAME, Layers, Use, ids_of, read_roots, read_uses, user_name
from ..location import Instance, Location
from ..model import Conflict
from ..plan_facts import LiveUser
from ..storage.kinds import storage_of
from .instances import all_instances
from .sockets import hashed


def layers_of(config: LxcConfig) -> Layers:
    """The layers that the container would write to and read from if it ran."""
    storage = storage_of(config)
    own, lower = ids_of([storage.owns] if storage.owns.startswith("/") else []), ids_of(storage.lower_layers)
    return Layers(read=own | lower) if "ro" in config.get("lxc.rootfs.options").split(",") else Layers(own, lower)


class Usage:
    """One look at /proc, which serves any number of containers."""

    def __init__(self, known: Mapping[str, Instance]) -> None:
        # Owners are read after the processes, or a container that starts in between would look like an unknown process.
        self._root_owners, self._use_owners = _Owners(known), _Owners(known)

    def conflicts(self, location: Location, layers: Layers) -> tuple[Conflict, ...]:
        """What runs on storage that a start of this container would write to, or would read while it is written."""
        conflicts = []
        for pid in sorted({pid for layer in (*layers.written, *layers.read) for pid in self._pids.get(layer, ())}):
            clash, owner = layers.conflict(self._roots[pid]), self._root_owners.of(pid)
            if clash and (_is_other(owner, location) if owner else process(pid)):
                own_directory = owner is not None and ids_of([owner.directory]) <= ids_of([location.directory])
                conflicts.append(Conflict(_name(pid, owner), owner, clash, is_itself=clash == SAME and own_directory))
        return tuple(conflicts)

    def users(self, location: Location, places: Sequence[Place]) -> tuple[LiveUser, ...]:
        """The other processes and containers that have something in these places mounted or open."""
        found = ((use, self._use_owners.of(use.pid)) for use in self._uses.within(places))
        return tuple(
            LiveUser(_name(use.pid, owner), owner, use)
            for use, owner in found
            if (_is_other(owner, location) if owner else not use.pid or process(use.pid))
        )

    @cached_property
    def _roots(self) -> dict[int, Layers]:
        return read_roots()

    @cached_property
    def _pids(self) -> dict[FileId, list[int]]:
        pids: dict[FileId, list[int]] = {}
        for pid, layers in self._roots.items():
            for layer in (*layers.written, *layers.read):
                pids.setdefault(layer, []).append(pid)
        return pids

    @cached_property
    def _uses(self) -> PlaceIndex[Use]:
        return PlaceIndex((use.place, use) for use in read_uses())


class _Owners:
    """Finds the container that a process belongs to, among the containers that ran at the first lookup."""

    def __init__(self, known: Mapping[str, Instance]) -> None:
        self._known = known  # the socket of a container with a long path does not contain its name

    @cached_property
    def _containers(self) -> dict[object, Location]:
        """The running containers, by their monitor and by their process namespace."""
        owners: dict[object, Location] = {}
        for instance in (*all_instances(), *self._known.values()):
            owners.update(dict.fromkeys(filter(None, (instance.monitor, _namespace(instance.init))), instance.location))
        return owners

    def of(self, pid: int) -> Location | None:
        while pid > 1:
            owner, found = self._containers.get(pid) or self._containers.get(_namespace(pid)), process(pid)
            if owner or not found:
                return owner
            pid = found.parent
        return None


def _is_other(owner: Location, location: Location) -> bool:
    return owner.key != location.key and owner != hashed(location)


def _namespace(pid: int) -> FileId | None:
    try:
        return file_id(f"/proc/{pid}/ns/pid")
    except OSError:  # no permission to read it
        return None


def _name(pid: int, owner: Location | None) -> str:
    return f"the container {owner.name} of {owner.lxc_path}" if owner and owner.lxc_path[0] == "/" else user_name(pid)
