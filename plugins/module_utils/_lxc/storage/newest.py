"""Decides which backup of a name a restore takes."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from posixpath import basename
from typing import Iterator, NamedTuple, Sequence

from ..errors import ContainerError
from ..record import Record, is_same_container, parse_record
from .tarballs import BackupManifest, Tarball
from .times import in_future, parse_time


class Backup(NamedTuple):
    """A backup whose manifest can be read."""

    tarball: Tarball
    manifest: BackupManifest
    ids: tuple[str, ...] = ()  # by which the store's own program knows the backup

    @property
    def path(self) -> str:
        return self.tarball.path

    @property
    def created(self) -> datetime:
        return parse_time(self.manifest.created)


class Unreadable(NamedTuple):
    """A file that is named like a backup."""

    path: str
    created: datetime  # by its name
    error: str


class Choice(NamedTuple):
    tarball: Tarball | None
    warnings: tuple[str, ...] = ()


def choose_newest(found: Sequence[Backup | Unreadable], origin: str, now: datetime) -> Choice:
    """Raises if the newest backup is unreadable or is not known: an older backup would lose data."""
    trusted = [each for each in found if not in_future(each.created, now)] or found
    if not trusted:
        return Choice(None)
    newest = max(trusted, key=lambda each: each.created)
    if isinstance(newest, Unreadable):
        raise ContainerError(newest.error)
    backups = [each for each in found if isinstance(each, Backup)]
    _refuse_other_places(newest, [each for each in backups if each in trusted], origin)
    own = (each for each in backups if each.manifest.id == newest.manifest.id and each.manifest.sequence)
    last = max(own, key=lambda each: each.manifest.sequence, default=newest)
    if last.manifest.sequence > newest.manifest.sequence:
        raise ContainerError(
            f"restore_from: {last.path} was made after {newest.path}, but a clock was wrong or is wrong now; "
            "name the backup to restore"
        )
    future = (each.path for each in found if in_future(each.created, now))
    warnings = (f"{path} is dated in the future; {newest.path} is restored" for path in future)
    return Choice(newest.tarball, (*warnings, *_files_only_in_older(newest, backups)))


def predecessor(backup: Backup, backups: Sequence[Backup]) -> Backup | None:
    """The last backup of the container that had the name, in the same place, before this backup's container."""
    record = parse_record(backup.tarball.record, backup.path) if backup.tarball.record else Record()
    record = replace(record, id=backup.manifest.id)
    own = [each for each in backups if is_same_container(Record(id=each.manifest.id), record)]
    others = [each for each in backups if each not in own and each.manifest.origin == backup.manifest.origin]
    last = max(others, key=lambda each: each.created, default=None)
    return last if last and all(last.created < each.created for each in own) else None


def created_anew(backup: Backup, earlier: Backup) -> str:
    return (
        f"the newest backup, {basename(backup.path)}, is of a container that was created again under this name; the "
        f"last backup of the container before is {basename(earlier.path)}"
    )


def _files_only_in_older(newest: Backup, backups: Sequence[Backup]) -> Iterator[str]:
    """Names the backup that retention has kept for a mount which was empty or left out since."""
    own = sorted((each for each in backups if each.manifest.id == newest.manifest.id), key=lambda each: each.created)
    last_with = {mount.target: each for each in own for mount in each.manifest.filled_mounts}
    for target in (mount.target for mount in newest.manifest.saved_mounts):
        if target in last_with and last_with[target].created < newest.created:
            yield f"{newest.path} has no files of the mount {target}; the older {last_with[target].path} has"


def _refuse_other_places(newest: Backup, backups: Sequence[Backup], origin: str) -> None:
    """Raises if the newest backup is from elsewhere, and a container in another place has backups too."""
    if newest.manifest.origin == origin:
        return
    left = (newest.manifest.origins or parse_record(newest.tarball.record, newest.path).origins)[:-1]
    rivals = (each for each in backups if each.manifest.origin not in left or each.manifest.id != newest.manifest.id)
    places = {each.manifest.origin: each.path for each in sorted(rivals, key=lambda each: each.created)}
    if len(places) > 1:
        listed = ", ".join(f"{path} ({place})" for place, path in places.items())
        raise ContainerError(f"restore_from: there are backups of this name from several places; name one: {listed}")
