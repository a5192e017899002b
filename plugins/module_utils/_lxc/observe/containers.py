"""Reads containers as they are, from files and /proc."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Iterable, Mapping, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.files import list_directory, read_text
from ..features.mounts import SourceState
from ..location import Location
from ..record import FILE, Record, read_record
from ..units import LOG, Unit, UnitState, read_unit, unit_states
from .host import Host
from .instances import Instance, addresses_of, find_instances
from .payload import is_frozen, read_limit_files

ABSENT, STOPPED, RUNNING, FROZEN = "absent", "stopped", "running", "frozen"


@dataclass(frozen=True)
class Actual:
    location: Location
    config: LxcConfig | None = None
    record: Record = field(default_factory=Record)
    state: str = ABSENT
    instance: Instance | None = None
    addresses: tuple[str, ...] = ()
    files: frozenset[str] = frozenset()  # the names in its folder
    unit: Unit = field(default_factory=Unit)
    unit_state: UnitState = field(default_factory=UnitState)
    live_limits: Mapping[str, str] = field(default_factory=dict)

    @property
    def up(self) -> bool:
        return self.state in (RUNNING, FROZEN)

    @property
    def coming_back(self) -> bool:
        """Down for now, but its unit is about to start it again."""
        return not self.up and self.unit_state.busy

    @property
    def restart_due(self) -> bool:
        return self.instance is not None and self.record.stale_instance == self.instance.identity != ""

    @property
    def gave_up(self) -> bool:
        return not self.up and self.record.policy.name != "never" and self.unit_state.active == "failed"


class Survey:
    """What is cheaper to find out for many containers at once than for each."""

    def __init__(self, locations: Sequence[Location], host: Host) -> None:
        self._host = host
        self._instances = find_instances(locations)
        self._units = unit_states(locations) if host.has_systemd else {}

    def observe(self, location: Location, *, limits: bool = False) -> Actual:
        host = self._host
        files = frozenset(name for name in list_directory(location.directory) if not name.startswith((".berth-", LOG)))
        config = host.read_config(location.file("config")) if "config" in files else None
        instance = self._instances.get(location.key)
        init = instance.init if instance else 0
        state = RUNNING if instance else ABSENT if config is None else STOPPED
        names = [file for group in host.cgroups.files.values() for file in group] if limits and init else []
        return Actual(
            location=instance.location if instance else location,
            config=config,
            record=read_record(location) if FILE in files else Record(),
            state=FROZEN if init and is_frozen(init, host.hierarchies) else state,
            instance=instance,
            addresses=tuple(addresses_of(init)) if init else (),
            files=files,
            unit=read_unit(location, in_default_path=in_default_path(location, host)),
            unit_state=self._units.get(location.key, UnitState()),
            live_limits=read_limit_files(init, names, config, host.hierarchies) if names and config else {},
        )


def observe_one(location: Location, host: Host, *, limits: bool = False) -> Actual:
    return Survey([location], host).observe(location, limits=limits)


def in_default_path(location: Location, host: Host) -> bool:
    """Whether LXC's own units look for it."""
    return not host.uid and location.key == Location(location.name, host.default_path).key


def defined_in(lxc_path: str) -> list[Location]:
    found = (Location(name, lxc_path) for name in list_directory(lxc_path) if not name.startswith("."))
    return [location for location in found if any(os.path.exists(location.file(name)) for name in ("config", FILE))]


def dependents_of(location: Location) -> list[Location]:
    """The snapshot clones that would break without it."""
    lines = (read_text(location.file("lxc_snapshots")) or "").split("\n")
    listed = (Location(name, lxc_path) for lxc_path, name in zip(lines[::2], lines[1::2]) if name)
    return [clone for clone in listed if os.path.exists(clone.file("config"))]


def source_states(paths: Iterable[str]) -> dict[str, SourceState | None]:
    states: dict[str, SourceState | None] = {}
    for path in paths:
        found = os.stat(path) if os.path.exists(path) else None
        states[path] = None if found is None else SourceState(os.path.isdir(path), found.st_uid, found.st_gid)
    return states
