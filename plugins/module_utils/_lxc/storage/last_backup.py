"""How a container's last backup went: berth-backup.json, beside its config."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._host import stored
from ..._host.files import read_text, write_atomically
from ..errors import ContainerError
from ..location import Location
from .times import parse_time, spell_time

if TYPE_CHECKING:
    from ..repository import Repository

FORMAT = 1
FILE = "berth-backup.json"


class Check(NamedTuple):
    """What reading a whole backup showed."""

    path: str
    stamp: str  # the store's, at that time
    time: str
    damage: str = ""


@dataclass(frozen=True)
class LastBackup:
    created: str = ""  # of the last one that was verified; ISO 8601, in UTC
    path: str = ""
    verified: str = ""
    error: str = ""  # of a later attempt
    disks: tuple[str, ...] = stored.optional(())  # the mount points that held the container's data and its backups
    sequence: int = stored.optional(0)  # the highest in a manifest so far
    jumped: str = stored.optional("")  # when a backup last found that the clock had leapt ahead
    checks: tuple[dict[str, str], ...] = stored.optional(())  # of the backups that were read whole; see `Check`
    disabled: bool = stored.optional(False)  # by the policy that the last run had for the container
    # By the place of each repository that was used: its password file, or "" if the audit needs more to open it.
    key_files: tuple[dict[str, str], ...] = stored.optional(())
    unknown: dict[str, Any] = field(default_factory=dict)

    @property
    def checked(self) -> dict[str, Check]:
        checks = (Check(*(each.get(key, "") for key in Check._fields)) for each in self.checks)
        return {check.path: check for check in checks}

    def key_file_of(self, place: str) -> str:
        return next((each.get("password_file", "") for each in self.key_files if each.get("place") == place), "")

    def with_repository(self, repository: Repository | None) -> LastBackup:
        if repository is None:
            return self
        others = (each for each in self.key_files if each.get("place") != repository.place)
        own = {"place": repository.place, "password_file": repository.sufficient_key_file}
        return replace(self, key_files=(*others, own))

    def describe(self) -> dict[str, str]:
        return {"created": self.created, "path": self.path, "verified": self.verified, "error": self.error}


def read_last_backup(location: Location) -> LastBackup:
    """The defaults if there has been none."""
    path = location.file(FILE)
    text = read_text(path)
    try:
        last = LastBackup() if text is None else stored.load(LastBackup, text, path=path, newest=FORMAT)
        for time in (*filter(None, (last.created, last.jumped)), *(check.time for check in last.checked.values())):
            parse_time(time)
    except stored.NewerFormat as error:
        raise ContainerError(str(error)) from None
    except stored.Damaged as error:
        return LastBackup(error=f"{path} is damaged ({error})")
    return last


def note_restored(location: Location, path: str, repository: Repository | None) -> None:
    """Counts the backup that a container was restored from as the container's last backup."""
    from .stores import store_of  # tarfile is slow to import

    store = store_of(path, repository)
    if manifest := store.read(path).manifest:
        check = Check(path, store.stamp(path), spell_time(datetime.now(timezone.utc)))
        last = LastBackup(manifest.created, path, "read", sequence=manifest.sequence, checks=(check._asdict(),))
        write_last_backup(location, last.with_repository(repository))


def write_last_backup(location: Location, last: LastBackup) -> None:
    write_atomically(location.file(FILE), stored.dump(last, version=FORMAT), mode=0o600)
