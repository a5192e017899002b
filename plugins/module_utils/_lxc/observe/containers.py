"""Reads the current state of containers, from files and /proc."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.files import list_directory
from ..._host.mounts import Mount, read_mounts
from ..._host.paths import exists
from ..._host.usage import Layers
from ..configs import parse_config, read_config
from ..features.network.statics import named_addresses
from ..location import Location
from ..model import ABSENT, FROZEN, RUNNING, STOPPED, Actual
from ..record import CREATING, FILE, Record, read_record
from ..relocation import own_files
from ..units import LOG, UnitState, read_unit, unit_states
from .host import Host
from .instances import addresses_of, find_instances, interfaces_of
from .payload import is_frozen, read_limit_files
from .usage import Usage, layers_of


class Observer:
    """Reads many containers, and queries the running instances and the unit states once for all of them."""

    def __init__(self, locations: Sequence[Location], host: Host) -> None:
        self._host, self._locations = host, locations
        self.look_again()

    def look_again(self) -> None:
        """Discards earlier observations, which are outdated after waiting for another run."""
        self._instances = find_instances(self._locations)
        self._units = unit_states(self._locations) if self._host.has_systemd else {}
        self.usage = Usage(self._instances)
        vars(self).pop("mounts", None)

    @cached_property
    def mounts(self) -> list[Mount]:
        return read_mounts(os.getpid())

    def observe(self, location: Location, *, limits: bool = False) -> Actual:
        """With `limits`, also reads the limits that the kernel enforces on the container."""
        host = self._host
        files = frozenset(name for name in list_directory(location.directory) if not name.startswith((".berth-", LOG)))
        config = read_config(location.file("config")) if "config" in files else None
        record = read_record(location) if FILE in files else Record()
        instance = self._instances.get(location.key)
        init = instance.init if instance else 0
        state = RUNNING if instance else ABSENT if config is None else STOPPED
        names = [file for group in host.cgroups.files.values() for file in group] if limits and init else []
        restart_due = instance is not None and record.stale_instance == instance.identity != ""
        layers = layers_of(config) if config and not instance and record.phase != CREATING else Layers()
        return Actual(
            location=instance.location if instance else location,
            config=config,
            record=record,
            state=FROZEN if init and is_frozen(init, host.hierarchies) else state,
            instance=instance,
            interfaces=tuple(interfaces_of(init)) if init else (),
            addresses=tuple(addresses_of(init, named_addresses(config))) if init else (),
            files=files,
            unit=read_unit(location, in_default_path=host.facts.in_default_path(location)),
            unit_state=self._units.get(location.key, UnitState()),
            live_limits=read_limit_files(init, names, config, host.hierarchies) if names and config else {},
            started_with=parse_config(record.loaded_config) if restart_due else None,
            layers=layers,
            conflicts=self.usage.conflicts(location, layers),
        )


def observe_one(location: Location, host: Host, *, limits: bool = False) -> Actual:
    return Observer([location], host).observe(location, limits=limits)


def present_files(config: LxcConfig, directory: str) -> tuple[str, ...]:
    """The hooks, includes and similar files that the config names in the directory, and that exist."""
    return tuple(name for name in own_files(config, directory) if exists(f"{directory}/{name}"))


def defined_in(lxc_path: str) -> list[Location]:
    """The containers in an lxcpath: every directory that has a config or a record."""
    found = (Location(name, lxc_path) for name in list_directory(lxc_path) if not name.startswith("."))
    return [location for location in found if any(exists(location.file(name)) for name in ("config", FILE))]
