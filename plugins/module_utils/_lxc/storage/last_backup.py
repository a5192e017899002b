"""How a container's last backup went: berth-backup.json, beside its config. The audit needs no look at the backups."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Iterator

from ..._host import stored
from ..._host.files import read_text, write_atomically
from ..._host.findings import Finding
from ..errors import ContainerError
from ..location import Location
from .times import parse_time

FORMAT = 1
FILE = "berth-backup.json"


@dataclass(frozen=True)
class LastBackup:
    created: str = ""  # of the last one that was verified; ISO 8601, in UTC
    path: str = ""
    verified: str = ""
    error: str = ""  # of a later attempt
    disks: tuple[str, ...] = stored.optional(())  # the mount points that held the container's data and its backups
    unknown: dict[str, Any] = field(default_factory=dict)

    def describe(self) -> dict[str, str]:
        return {"created": self.created, "path": self.path, "verified": self.verified, "error": self.error}

    def problems(self, name: str, now: datetime, max_age: float | None) -> Iterator[Finding]:
        if self.error:
            yield Finding(
                "backup_failed", name, f"the last backup failed: {self.error}", "fix that error, and back up again"
            )
        if max_age is not None and not (self.created and (now - parse_time(self.created)).total_seconds() <= max_age):
            reason = (
                f"the last backup is from {self.created[:19]}Z"
                if self.created
                else "the container has never been backed up"
            )
            yield Finding("backup_too_old", name, reason, "run the playbook backup")


def read_last_backup(location: Location) -> LastBackup:
    """The defaults if there has been none."""
    path = location.file(FILE)
    text = read_text(path)
    try:
        last = LastBackup() if text is None else stored.load(LastBackup, text, path=path, newest=FORMAT)
        if last.created:
            parse_time(last.created)
    except stored.NewerFormat as error:
        raise ContainerError(str(error)) from None
    except stored.Damaged as error:
        return LastBackup(error=f"{path} is damaged ({error})")
    return last


def note_restored(location: Location, path: str) -> None:
    """Counts the backup that a container was restored from as the container's last backup."""
    from .tarballs import read_tarball  # tarfile is slow to import

    if manifest := read_tarball(path).manifest:
        write_last_backup(location, LastBackup(manifest.created, path, "read"))


def write_last_backup(location: Location, last: LastBackup) -> None:
    write_atomically(location.file(FILE), stored.dump(last, version=FORMAT), mode=0o600)
