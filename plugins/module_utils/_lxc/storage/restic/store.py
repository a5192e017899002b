"""Backups in a restic repository, which many hosts may use at once."""

from __future__ import annotations

import json
import os
import threading
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from os.path import basename
from typing import Any, Callable, ContextManager, Iterator, Mapping, NamedTuple, Sequence

from ...._host import stored
from ...._host.errors import BerthError, on_error, option_name
from ...._host.paths import encode, is_directory
from ...errors import ContainerError
from ...model import HostFile
from ...repository import Repository
from .. import tarballs
from ..base import Storage
from ..copying import Copier
from ..newest import Backup, Unreadable
from ..store import Postponed, Store, Unverified
from ..tarballs import BackupManifest, Contents, Tarball
from ..views import TOP, View, view
from . import extras, reading
from .catalog import FILES, VERIFIED, Catalog, Entry, Label, Snapshot, parse_snapshots, tags_for
from .failures import Cause, RepositoryError, quoted
from .program import CACHE, INCOMPLETE, Call, Restic
from .unpacking import Head, Unpacker

_LISTING_TIMEOUT = 240  # less than the audit's, so that a server that hangs costs the audit nothing else
_HEAD_TIMEOUT = 1800


class Writing(NamedTuple):
    """How a run that makes backups uses the repository."""

    init: bool
    lock_timeout: float


class ResticStore(Store):
    """An address is restic:REPOSITORY/NAME-TIME.RANDOM. catalog.py says which snapshots it stands for."""

    is_incremental = True

    def __init__(self, repository: Repository, writing: Writing | None = None) -> None:
        self.place, self.directory, self.repository = repository.place, repository.directory, repository
        self._repository, self._writing = repository, writing
        self._restic = Restic(repository, writing.lock_timeout if writing else 0)
        self._listing = threading.Lock()
        self._catalog: Catalog | None = None
        self._heads: dict[str, Head] = {}
        self._unverified: dict[str, str] = {}  # the snapshot of each address that is being tested
        self._is_missing = self._has_damage = False
        self._removed: dict[str, Sequence[str]] = {}  # the snapshots of each address, until `finish`
        self._leftovers: list[str] = []
        self._packs: set[str] = set()  # as listed since this run's latest upload, if they were

    def refresh(self) -> None:
        self._catalog, self._has_damage = None, False

    def list(self, name: str | None = None) -> Iterator[Backup | Unreadable]:
        return (each.backup if isinstance(each, Entry) else each for each in self._listed().entries(name))

    def find(self, address: str) -> Iterator[Backup]:
        entry = self._listed().entry(self._listed().name_of(basename(address)))
        return iter([entry.backup] if isinstance(entry, Entry) else [])

    def read(self, address: str) -> Tarball:
        head = self._head(address)
        return self._entry(address).backup.tarball._replace(config=head.config, record=head.record)

    def host_files(self, address: str) -> Sequence[HostFile]:
        return self._head(address).host_files

    def sizes(self, address: str, copier: Copier) -> Mapping[str, int]:
        return self._head(address).extras.sizes

    def restore_from(self, address: str) -> dict[str, Any]:
        return {**self._repository.as_options(), "backup": basename(address)}

    def new_address(self, name: str) -> tuple[str, datetime]:
        now = datetime.now(timezone.utc)
        return f"{self.place}/{name}-{now:%Y%m%dT%H%M%SZ}.{os.urandom(4).hex()}", now

    def is_missing(self) -> bool:
        """Whether `init` has yet to create the repository."""
        self._listed()
        return self._is_missing

    def create(self) -> None:
        try:
            self._restic.run(Call(("init",), "create the repository"), Copier(_LISTING_TIMEOUT))
        except RepositoryError:
            self.refresh()
            if self.is_missing():  # or else another host was first
                raise
        self._is_missing = False

    def put(
        self,
        address: str,
        manifest: BackupManifest,
        contents: ContextManager[Contents],
        test: Callable[[str], None],
        copier: Copier,
    ) -> int:
        if self.is_missing():
            self.create()
        catalog, name, parent = self._listed(), basename(address), self._trusted_parent(manifest)
        leftovers = [each.id for each in catalog.leftovers(manifest)]
        old_packs = (self._packs or reading.list_packs(self._restic, copier)) if parent else None
        self._packs = set()
        files, size = self._upload(name, manifest, contents, parent)
        # From here on a failure keeps the snapshot, in place of the earlier failures' snapshots.
        with on_error(lambda: self._leftovers.extend(leftovers)):
            read_whole = self._read_back(files.id, size, old_packs, copier)
            self._unverified[address] = files.id
            try:
                test(address)
            except BerthError as error:
                kept = f"is kept as the restic snapshot {files.id[:8]}"
                raise Unverified(f"the backup failed the boot test, and {kept}: {error}") from None
        text = stored.dump(manifest, version=tarballs.FORMAT)
        label = Label(text, size, parent.label.read_whole if parent and not read_whole else manifest.created)
        catalog.add(files)
        catalog.add(self._mark_verified(name, manifest, label, copier))
        self._leftovers += leftovers
        return size

    @contextmanager
    def open(self, address: str, storages: Mapping[str, Storage], copier: Copier) -> Iterator[View]:
        head = self._head(address)
        with view(storages, copier, writable=storages) as inside:
            self._unpacker(address).whole(head, storages, inside.top, inside.copier)
            tarballs.check_unpacked(inside.top, address)
            yield inside

    def extract(self, address: str, members: Sequence[str], directory: str, copier: Copier) -> None:
        self._unpacker(address).parts(self._head(address), members, directory, copier.writing_to(directory))

    def stamp(self, address: str) -> str:
        return "".join(f"{each.tarball.size} {each.ids[0][:8]}" for each in self.find(address))

    def damage(self, address: str, copier: Copier) -> str:
        damage = reading.damage_of(self._restic, self._entry(address).files, copier)
        self._has_damage |= bool(damage)
        return damage

    def remove(self, address: str) -> None:
        self._removed[address] = self._entry(address).backup.ids

    def finish(self, copier: Copier) -> Postponed:
        """Forgets and prunes once for all containers, since both need the whole repository for themselves."""
        snapshots = [*(each for ids in self._removed.values() for each in ids), *self._leftovers]
        if not snapshots:
            return Postponed()
        restic = self._restic if self._removed else Restic(self._repository)  # leftovers are not worth a wait
        try:
            restic.locked(Call(("forget", *snapshots), "remove the old backups"), copier)
        except BerthError as error:
            return Postponed(tuple(self._removed), f"{error}. {_advice(error)}" if self._removed else "")
        try:
            restic.locked(Call(("prune",), "free the space of the removed backups"), self._watching(copier))
        except BerthError as error:
            return Postponed((), f"{error}. The next run that removes a backup tries again")
        return Postponed()

    def _listed(self) -> Catalog:
        with self._listing:
            if self._catalog is None:
                self._catalog = Catalog(self.place, self._snapshots())
            return self._catalog

    def _snapshots(self) -> Sequence[Snapshot]:
        cache = () if is_directory(CACHE) else ("--no-cache",)  # a mere look creates nothing on the host
        words = (*cache, "snapshots", "--json", f"--tag={FILES}", f"--tag={VERIFIED}")
        try:
            done = self._restic.unlocked(Call(words, "list the backups", opening=True), Copier(_LISTING_TIMEOUT))
        except RepositoryError as error:
            if error.cause is not Cause.MISSING or not (self._writing and self._writing.init):
                raise
            self._is_missing = True
            return []
        self._is_missing = False
        return parse_snapshots(done.stdout)

    def _entry(self, address: str) -> Entry:
        entry = self._listed().entry(self._listed().name_of(basename(address)))
        if not isinstance(entry, Entry):
            raise ContainerError(entry.error if entry else f"there is no backup {address}")
        return entry

    def _unpacker(self, address: str) -> Unpacker:
        # A backup run holds a lock, so that no other host prunes meanwhile. A restore must not depend on getting one.
        run = self._restic.locked if self._writing else self._restic.unlocked
        return Unpacker(run, self._unverified.get(address) or self._entry(address).files, address)

    def _head(self, address: str) -> Head:
        if address not in self._heads:
            self._heads[address] = self._unpacker(address).head(Copier(_HEAD_TIMEOUT))
        return self._heads[address]

    def _trusted_parent(self, manifest: BackupManifest) -> Entry | None:
        """Without a parent, restic reads every file, and all of the new backup is read back."""
        parent = self._listed().parent(manifest)
        if parent is None or self._has_damage or self._listed().has_failed_since(parent):
            return None
        return parent if reading.builds_on(parent.label, datetime.now(timezone.utc)) else None

    def _upload(
        self, name: str, manifest: BackupManifest, contents: ContextManager[Contents], parent: Entry | None
    ) -> tuple[Snapshot, int]:
        """Gives the snapshot and the size of its files. A snapshot that lacks files, or is not of one instant, goes."""
        tags = tags_for(FILES, name, manifest)
        made: list[str] = []
        with on_error(lambda: self._leftovers.extend(made)), contents as (inside, members, top, excluded):
            trees = [member for member in members if member == "rootfs" or member.startswith("mounts/")]
            surveyed = extras.survey(top, trees, {each.member for each in excluded})
            with open(encode(f"{top}/{extras.FILE}"), "x", encoding="ascii") as file:
                file.write(stored.dump(surveyed, version=extras.FORMAT))
            words = [f"--parent={parent.files}" if parent else "--force"]
            words += [f"--exclude={each.pattern(TOP)}" for each in excluded]
            call = Call((*_backup(tags), *words, "."), "store the backup", directory=TOP, allowed=(0, INCOMPLETE))
            done = self._restic.locked(call, self._watching(inside))
            made.append(_snapshot_id(done.stdout))
            if done.rc:
                said = quoted(done.stderr, self._repository)
                raise ContainerError(f"restic could not read all of the container's files: {said}")
        return Snapshot(made[0], tags), sum(surveyed.sizes.values())

    def _read_back(self, snapshot: str, size: int, old_packs: set[str] | None, copier: Copier) -> bool:
        """Reads what the repository has gained, or else the whole snapshot. Returns whether it read the whole."""
        if old_packs is not None:
            self._packs = reading.list_packs(self._restic, copier)
            new = self._packs - old_packs
            if reading.is_worth_reading_packs(size, len(new)) and reading.packs_are_whole(self._restic, new, copier):
                return False
        if damage := reading.damage_of(self._restic, snapshot, copier):
            raise ContainerError(f"{damage}. The repository is damaged; run restic check --read-data, and follow it")
        return True

    def _mark_verified(self, name: str, manifest: BackupManifest, label: Label, copier: Copier) -> Snapshot:
        tags = tags_for(VERIFIED, name, manifest)
        words = (*_backup(tags), "--force", "--stdin", f"--stdin-filename={tarballs.MANIFEST}")
        call = Call((*words, f"--exclude={label.pattern}"), "mark the backup as verified", stdin=encode(label.manifest))
        return Snapshot(_snapshot_id(self._restic.locked(call, self._watching(copier)).stdout), tags, [label.pattern])

    def _watching(self, copier: Copier) -> Copier:
        return copier.writing_to(self.directory) if self.directory else copier


def _backup(tags: Sequence[str]) -> tuple[str, ...]:
    return "backup", "--json", f"--host={os.uname().nodename}", f"--tag={','.join(tags)}"


def _snapshot_id(output: str) -> str:
    for line in reversed(output.splitlines()):
        with suppress(ValueError, KeyError, TypeError):
            return str(json.loads(line)["snapshot_id"])
    raise ContainerError("restic reported success, but named no snapshot")


def _advice(error: BerthError) -> str:
    cause = error.cause if isinstance(error, RepositoryError) else Cause.OTHER
    if cause is Cause.APPEND_ONLY:
        return "The new backups are good. Set the keep_ options only in runs that have the right to delete"
    longer = f"; to wait longer, raise {option_name('lock_timeout')}" if cause is Cause.LOCKED else ""
    return f"The new backups are good, and the next run removes the old backups{longer}"
