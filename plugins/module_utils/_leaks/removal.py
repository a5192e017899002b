"""Carries out a plan, and records what really happened."""

from __future__ import annotations

import errno
import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Sequence

from .._host import systemd
from .._host.errors import BerthError, describe
from .._host.files import remove_directory
from .._host.paths import decode
from .._host.waiting import wait_until
from . import tree
from .destinations import move_process
from .dying import holds_page_cache, release_page_cache
from .model import Cgroup, CgroupDir, Keep, Kind
from .plan import Plan

_EXIT_TIMEOUT = 2  # seconds: a cgroup stays busy for a moment after its last process has left the list
_UNITS_PER_CALL = 200
_CAME_INTO_USE = Keep("the cgroup came into use during the run")


@dataclass
class Removal:
    plan: Plan
    kind: Kind
    moved: set[Cgroup] = field(default_factory=set)
    touched: set[Cgroup] = field(default_factory=set)  # a directory was removed, or the unit was stopped

    def run(self) -> None:
        tracked = _tracked_units(self.plan.remove)
        busy = [cgroup for cgroup in self.plan.remove if not self._attempt(cgroup, tracked.get(cgroup))]

        def retry() -> bool:
            busy[:] = [cgroup for cgroup in busy if not self._attempt(cgroup, tracked.get(cgroup))]
            return not busy

        wait_until(retry, timeout=_EXIT_TIMEOUT)
        for cgroup in busy:
            self._keep(cgroup, _CAME_INTO_USE)

    def _keep(self, cgroup: Cgroup, why: Keep) -> None:
        self.plan.kept[cgroup] = why
        self._unpin(cgroup)

    def _unpin(self, cgroup: Cgroup) -> None:
        """Stops listing the cgroup as pinned if its process left by itself."""
        if cgroup not in self.moved:
            self.plan.pinned.pop(cgroup, None)

    def _attempt(self, cgroup: Cgroup, unit: str | None) -> bool:
        """Removes the cgroup, or records why it is kept. False if the cgroup is busy and should be retried."""
        try:
            keep = self.kind.last_check(cgroup) or self._move_out(cgroup) or self._remove(cgroup, unit)
            if keep:
                self._keep(cgroup, keep)
            else:
                self._unpin(cgroup)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
                self._keep(cgroup, Keep(error.strerror or "refused"))
                raise BerthError(
                    f"cannot change {_path_of(error)}: {error.strerror}. Run as the host's root, with all its"
                    " capabilities and with the cgroup file system mounted read-write"
                ) from None
            if error.errno == errno.EBUSY:
                return False
            self._keep(cgroup, Keep(describe(error)))
        return True

    def _move_out(self, cgroup: Cgroup) -> Keep | None:
        for pin in self.plan.pinned.get(cgroup, ()):
            reason = self.kind.immovable(pin.occupant.pid)
            if reason:
                return Keep(f"process {pin.occupant.pid} ({pin.occupant.name}) cannot be moved: {reason}")
            if pin.destination and move_process(pin.occupant, pin.destination, tree.own_places(cgroup)):
                self.moved.add(cgroup)
        return None

    def _remove(self, cgroup: Cgroup, unit: str | None) -> Keep | None:
        """Removes the cgroup's directories and stops `unit`, whose directory systemd would otherwise recreate."""
        places = tree.own_places(cgroup)
        if cached := list(filter(holds_page_cache, places)):
            _require_vacant(places)
            for place in reversed(cached):
                release_page_cache(place)
            # Freeing the cache can take seconds, so check again.
            if keep := self.kind.last_check(cgroup):
                return keep
            places = tree.own_places(cgroup)
        if not places:
            return None
        if unit and unit.endswith(".slice"):
            _require_vacant(places)
            if keep := self._stop(cgroup, unit):
                return keep
            places, unit = tree.own_places(cgroup), None
        # Stopping the unit would kill a process that has just entered. Rmdir fails instead, so it comes first.
        self._remove_directories(cgroup, places)
        return self._stop(cgroup, unit) if unit else None

    def _stop(self, cgroup: Cgroup, unit: str) -> Keep | None:
        try:
            systemd.systemctl("stop", "--", unit)
        except BerthError as error:
            # The unit may have ended by itself and been unloaded.
            return Keep(str(error)) if _tracked_units([cgroup]) else None
        self.touched.add(cgroup)
        return None

    def _remove_directories(self, cgroup: Cgroup, places: list[CgroupDir]) -> None:
        # The kernel guards one directory at a time; a process in one hierarchy must protect the other directories too.
        if len(places) > 1:
            _require_vacant(places)
        for place in reversed(places):
            with suppress(FileNotFoundError):
                remove_directory(place.directory)
                self.touched.add(cgroup)


def _path_of(error: OSError) -> object:
    return decode(error.filename) if isinstance(error.filename, bytes) else error.filename


def _require_vacant(places: list[CgroupDir]) -> None:
    if not tree.is_vacant(places):
        raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))


def _tracked_units(cgroups: Sequence[Cgroup]) -> dict[Cgroup, str]:
    named = [cgroup for cgroup in cgroups if cgroup.name.endswith((".scope", ".slice"))]
    if not named or not systemd.is_running():
        return {}
    tracked = {}
    for start in range(0, len(named), _UNITS_PER_CALL):
        batch = named[start : start + _UNITS_PER_CALL]
        units = [cgroup.name.rpartition("/")[2] for cgroup in batch]
        for cgroup, unit in zip(batch, systemd.show(units, ["ActiveState", "ControlGroup"])):
            # The path must agree too: an LXC container may be called system.slice.
            paths = {place.path for place in cgroup.places()}
            if unit.get("ActiveState") == "active" and unit.get("ControlGroup") in paths:
                tracked[cgroup] = unit["Id"]
    return tracked
