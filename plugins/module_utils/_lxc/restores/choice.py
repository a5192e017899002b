"""Decides which backup a restore takes, in a store that many hosts and many generations of a name may share."""

from __future__ import annotations

from datetime import datetime, timedelta
from posixpath import basename
from typing import NamedTuple, Sequence, Union

from ..._host.errors import bad_value, option_name
from ..errors import ContainerError
from ..record import Record, is_same_container
from ..storage.newest import Backup, Unreadable, choose_newest, created_anew, predecessor
from ..storage.tarballs import BackupManifest
from .moments import end_of, spell_moment

Found = Union[Backup, Unreadable]

_SHORTEST_ID = 8
# For so long, a container that took over a name may be an empty one that a rebuilt host got by mistake.
_DOUBTED_FOR = timedelta(days=7)


class Point(NamedTuple):
    """How far back a restore goes."""

    time: datetime | None = None
    backup: Found | None = None  # the backup that was named


class Seeker(NamedTuple):
    """The container that a backup is sought for."""

    name: str
    origin: str  # HOST:DIRECTORY
    record: Record | None = None  # if the container exists
    from_host: str = ""


class Chosen(NamedTuple):
    backup: Backup
    warnings: tuple[str, ...] = ()
    doubt: str = ""  # a warning that holds even if nothing is restored


def name_of(found: Found) -> str:
    """The name of the backup's container."""
    return found.manifest.name if isinstance(found, Backup) else basename(found.path).rpartition("-")[0]


def is_of(manifest: BackupManifest, record: Record) -> bool:
    return is_same_container(Record(id=manifest.id), record)


def find_point(at: str, found: Sequence[Found]) -> Point:
    """`at` is empty, a time, or a backup's name or id."""
    named = [each for each in found if _is_called(each, at)] if at else []
    if len(named) > 1:
        raise bad_value("at", at, f"is the name of several backups: {', '.join(each.path for each in named)}")
    if named:
        return Point(named[0].created, named[0])
    if at and end_of(at) is None:
        raise bad_value(
            "at",
            at,
            "is neither a backup's name or id, nor a time such as 2026-03-01 or 2026-03-01T02:00; "
            "run the playbook restore without variables to list the backups",
        )
    return Point(end_of(at))


def choose(found: Sequence[Found], seeker: Seeker, point: Point, now: datetime, *, strict: bool) -> Chosen | None:
    """None if the container has no backup. With `strict`, a backup that may be of an empty container is refused."""
    if point.backup in _of_name(found, seeker):
        if isinstance(point.backup, Unreadable):
            raise ContainerError(point.backup.error)
        return Chosen(point.backup)
    pool = _of_place(_of_name(found, seeker), seeker)
    early = [each for each in pool if point.time is None or each.created <= point.time]
    if pool and point.time and not early:
        oldest = spell_moment(min(each.created for each in pool))
        raise ContainerError(f"no backup is from {spell_moment(point.time)} or earlier; the oldest is from {oldest}")
    backups = [each for each in early if isinstance(each, Backup)]
    own = [each for each in backups if seeker.record and is_of(each.manifest, seeker.record)]
    candidates = [each for each in early if not own or each in own or isinstance(each, Unreadable)]
    try:
        tarball, warnings = choose_newest(candidates, seeker.origin, now)
    except ContainerError as error:
        problem = str(error).replace("restore_from: ", "", 1)
        raise ContainerError(f"{problem}. Choose a backup with {option_name('at')}") from None
    if tarball is None:
        return None
    backup = next(each for each in backups if each.path == tarball.path)
    earlier = None if point.time else predecessor(backup, backups)
    if earlier is None:
        return Chosen(backup, warnings)
    fact = created_anew(backup, earlier)
    if strict and backup.created - earlier.created < _DOUBTED_FOR:
        raise ContainerError(
            f"{fact}. If the host was rebuilt, only the earlier backup has the data; choose with {option_name('at')}"
        )
    return Chosen(backup, warnings, fact)


def _is_called(found: Found, text: str) -> bool:
    ids = found.ids if isinstance(found, Backup) and len(text) >= _SHORTEST_ID else ()
    names = (found.path, basename(found.path), basename(found.path).rpartition(".tar.")[0])
    return text in names or any(each.startswith(text) for each in ids)


def _of_name(found: Sequence[Found], seeker: Seeker) -> list[Found]:
    """With the backups from before a rename."""
    own_id = seeker.record.id if seeker.record else ""
    return [
        each
        for each in found
        if name_of(each) == seeker.name or (own_id and isinstance(each, Backup) and each.manifest.id == own_id)
    ]


def _of_place(found: Sequence[Found], seeker: Seeker) -> Sequence[Found]:
    """Without the backups of other hosts' containers with the same name, unless there are no others."""
    backups = [each for each in found if isinstance(each, Backup)]
    if seeker.from_host:
        others = [each for each in backups if each.manifest.host != seeker.from_host]
        return [each for each in found if each not in others]
    here = [each for each in backups if each.manifest.origin == seeker.origin]
    ids = {seeker.record.id if seeker.record else "", *(each.manifest.id for each in here)} - {""}
    others = [each for each in backups if each not in here and each.manifest.id not in ids]
    return found if others == backups else [each for each in found if each not in others]
