"""Reads a snapshot back from the repository, against its checksums."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import Collection

from ..checks import GOOD_FOR
from ..copying import Copier
from ..room import MEGABYTE
from ..times import parse_time
from .catalog import Label
from .failures import Cause, RepositoryError
from .program import Call, Restic

_QUICK_TO_READ = 256 * MEGABYTE  # in about the time that restic takes to list and fetch a few packs
_PACK = 16 * MEGABYTE
_AT_ONCE = 4


def builds_on(parent: Label, now: datetime) -> bool:
    """Whether what the parent has was read recently enough that only the new data must be read."""
    return abs(now - parse_time(parent.read_whole)) < GOOD_FOR


def is_worth_reading_packs(size: int, packs: int = 0) -> bool:
    """Whether fetching so many new packs is quicker than reading a backup of this size whole."""
    return size >= _QUICK_TO_READ and packs * _PACK <= size / 4


def list_packs(restic: Restic, copier: Copier) -> set[str]:
    return set(restic.unlocked(Call(("list", "packs"), "list the packs"), copier).stdout.split())


def packs_are_whole(restic: Restic, packs: Collection[str], copier: Copier) -> bool:
    """A pack's name is its checksum. False also if another host has just pruned a pack of its own."""

    def is_whole(pack: str) -> bool:
        call = Call(("--no-cache", "cat", "pack", pack), "read a pack", sink="sha256sum")
        with suppress(RepositoryError):
            return restic.unlocked(call, copier).stdout.startswith(pack)
        return False

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return all(pool.map(is_whole, packs))


def damage_of(restic: Restic, snapshot: str, copier: Copier, archive: str = "tar") -> str:
    """Reads all of a snapshot. A server that cannot be reached is an error, and no damage."""
    words = ("--no-cache", "dump", f"--archive={archive}", snapshot, "/")
    try:
        restic.locked(Call(words, "read the backup back", sink="wc -c"), copier)
    except RepositoryError as error:
        if error.cause is not Cause.OTHER:
            raise
        if archive == "tar" and "archive/tar" in str(error):  # tar cannot spell every name of an extended attribute
            return damage_of(restic, snapshot, copier, "zip")
        return str(error)
    return ""
