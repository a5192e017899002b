"""Decides which containers a restore is about, and what becomes of each."""

from __future__ import annotations

from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from glob import has_magic
from typing import Sequence

from ..._host.errors import option_name
from ..backups.policy import Listed
from ..errors import ContainerError
from ..hold import LACKING, hold_of
from ..location import Location
from ..model import Actual
from ..record import CREATING
from ..storage.tarballs import BackupManifest
from .choice import is_of
from .request import Request

CREATE, REPLACE, KEEP = "create", "replace", "keep"
_FRESH_FOR = timedelta(days=1)


def select(
    globs: Sequence[str], listed: Sequence[Listed], backed_up: Sequence[Location], lxc_path: str
) -> list[Listed]:
    """A glob chooses from the list, or on a host without a list from what was backed up. A name need be in neither."""
    unlisted = [Listed(location, False, {}) for location in backed_up]
    chosen = [each for each in listed or unlisted if any(fnmatchcase(each.location.name, glob) for glob in globs)]
    for name in (glob for glob in globs if not has_magic(glob)):
        if all(each.location.name != name for each in chosen):
            known = [each for each in unlisted if each.location.name == name]
            chosen += known or [Listed(Location(name, lxc_path), False, {})]
    return chosen


def is_there(actual: Actual) -> bool:
    """False also for what a killed creation has left."""
    return actual.config is not None and actual.record.phase != CREATING


def is_fresh(*, backed_up: datetime, lxc_path_born: int, container_born: int, now: datetime) -> bool:
    """Whether the host has been wiped since the backup, and the container is too young to have data of its own.

    The births are in seconds, and 0 if they are not known.
    """
    return (
        lxc_path_born >= int(backed_up.timestamp())
        and 0 <= now.timestamp() - container_born < _FRESH_FOR.total_seconds()
    )


def fate(request: Request, actual: Actual, manifest: BackupManifest, *, origin: str, is_rebuilt: bool) -> str:
    """What a restore does to the container. Raises if the container is in the way.

    `is_rebuilt` is for a fresh container, on a host where no selected container has been backed up or restored.
    """
    if not is_there(actual):
        return CREATE
    is_same, fix = is_of(manifest, actual.record), f"{option_name('replace')}=true"
    is_foreign = not is_same and manifest.origin != origin and not request.from_host
    if is_foreign and request.replace:
        raise ContainerError(
            f"the backup is of another container, {manifest.origin}; to restore that backup over this container, set "
            f"{option_name('from_host')}={manifest.host}"
        )
    if request.replace:
        return REPLACE
    if not is_same:
        # provision has run first on a wiped host.
        if is_rebuilt and "*" in request.containers and actual.record.created and not is_foreign:
            return REPLACE
        raise ContainerError(
            f"the container exists, but was created anew and lacks the backup's data; set {fix} to restore over it"
        )
    hold = hold_of(actual.config)
    if actual.new and (hold is None or hold.code == LACKING):  # an earlier restore could not start it
        return CREATE
    if hold or request.at or actual.location.name in request.containers:
        state = f"is held: {hold.explain()[0]}" if hold else "exists"
        raise ContainerError(f"the container {state}; set {fix} to restore over it, which keeps a snapshot of today")
    return KEEP
