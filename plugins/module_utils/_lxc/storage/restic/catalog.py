"""Decides which of a repository's snapshots are backups.

A backup is two snapshots with the same tag backup=NAME. The first, tagged berth-files, has the container. The second,
tagged berth-verified, is tiny, and is written only once the first has been verified. `restic tag` cannot do this:
that command needs the whole repository for itself, and deletes a snapshot, which an append-only server refuses.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
import zlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Iterator, NamedTuple, Sequence
from urllib.parse import quote, unquote

from ...._host import stored
from ...._host.errors import BerthError
from ...._host.paths import encode
from ..newest import Backup, Unreadable
from ..tarballs import BackupManifest, Tarball, parse_manifest
from ..times import parse_time

FORMAT = 1
FILES, VERIFIED = "berth-files", "berth-verified"
_LABEL = "berth-label:"
_NAME = re.compile(r"(.+)-(\d{8}T\d{6}Z)\.[0-9a-f]{8}")


@dataclass(frozen=True)
class Label:
    """What a listing needs. It is stored as an exclude pattern that matches nothing, since `restic snapshots` gives
    those for all snapshots at once, and a file in each snapshot would take a run of restic each. It holds no secret.
    """

    manifest: str  # the text of backup.json
    size: int  # of the files
    read_whole: str  # when this backup, or a backup that it builds on, was last read from end to end
    unknown: dict[str, Any] = field(default_factory=dict)

    @property
    def pattern(self) -> str:
        return _LABEL + base64.urlsafe_b64encode(zlib.compress(stored.dump(self, version=FORMAT).encode())).decode()


class Snapshot(NamedTuple):
    id: str
    tags: Sequence[str]
    excludes: Sequence[str] = ()

    def tag(self, key: str) -> str:
        return next((unquote(tag[len(key) + 1 :]) for tag in self.tags if tag.startswith(f"{key}=")), "")


class Entry(NamedTuple):
    """A verified backup."""

    backup: Backup
    label: Label

    @property
    def files(self) -> str:
        """The id of the snapshot that has the container."""
        return self.backup.ids[0]


def tags_for(kind: str, name: str, manifest: BackupManifest) -> tuple[str, ...]:
    values = {"container": manifest.name, "backup": name, "owner": _owner(manifest)}
    return kind, *(f"{key}={quote(encode(value), safe='')}" for key, value in values.items())


def parse_snapshots(text: str) -> list[Snapshot]:
    """From the output of `restic snapshots --json`."""
    return [Snapshot(each["id"], each.get("tags") or (), each.get("excludes") or ()) for each in json.loads(text) or ()]


class Catalog:
    def __init__(self, place: str, snapshots: Sequence[Snapshot]) -> None:
        self._place = place
        self._named: dict[str, list[Snapshot]] = {}
        for snapshot in snapshots:
            self.add(snapshot)

    def add(self, snapshot: Snapshot) -> None:
        if _NAME.fullmatch(snapshot.tag("backup")):
            self._named.setdefault(snapshot.tag("backup"), []).append(snapshot)

    def entries(self, container: str | None = None) -> Iterator[Entry | Unreadable]:
        """For one container, the latest date first."""
        names = (name for name in sorted(self._named, reverse=True) if container in (None, name.rpartition("-")[0]))
        return (found for found in map(self.entry, names) if found)

    def entry(self, name: str) -> Entry | Unreadable | None:
        """None unless both snapshots are there."""
        files, marks = self._pair(name)
        if not (files and marks):
            return None
        address = f"{self._place}/{name}"
        try:
            label = _label(marks[0], address)
            manifest = parse_manifest(label.manifest, address)
        except BerthError as error:
            return Unreadable(address, _date(name), f"{address} cannot be read: {error}")
        ids = tuple(each.id for each in (*files, *marks))
        return Entry(Backup(Tarball(address, manifest, "", "", label.size), manifest, ids), label)

    def name_of(self, name_or_id: str) -> str:
        """The name of the backup that has a snapshot with this id, which may be shortened to eight digits."""
        having = (name for name, pair in self._named.items() if any(each.id.startswith(name_or_id) for each in pair))
        return next(having, name_or_id) if len(name_or_id) >= 8 else name_or_id

    def parent(self, manifest: BackupManifest) -> Entry | None:
        """The container's latest backup from this host, which tells restic what it need not read again."""
        entries = (each for each in self.entries(manifest.name) if isinstance(each, Entry))
        own = (each for each in entries if _owner(each.backup.manifest) == _owner(manifest))
        return max(own, key=lambda each: each.backup.manifest.order, default=None)

    def leftovers(self, manifest: BackupManifest) -> list[Snapshot]:
        """What the container's failed or killed backups from this host have left. Only valid under its lock."""
        halves = (each for name, snapshots in self._named.items() if not all(self._pair(name)) for each in snapshots)
        return [each for each in halves if each.tag("owner") == _owner(manifest)]

    def has_failed_since(self, parent: Entry) -> bool:
        since = parent.backup.created.replace(microsecond=0)
        return any(_date(each.tag("backup")) >= since for each in self.leftovers(parent.backup.manifest))

    def _pair(self, name: str) -> tuple[list[Snapshot], list[Snapshot]]:
        snapshots = self._named.get(name, ())
        return [each for each in snapshots if FILES in each.tags], [each for each in snapshots if VERIFIED in each.tags]


def _owner(manifest: BackupManifest) -> str:
    return hashlib.sha256(encode(f"{manifest.id} {manifest.origin}")).hexdigest()[:16]


def _date(name: str) -> datetime:
    return datetime.strptime(name.rpartition("-")[2].partition(".")[0], "%Y%m%dT%H%M%S%z")


def _label(mark: Snapshot, address: str) -> Label:
    packed = next((each[len(_LABEL) :] for each in mark.excludes if each.startswith(_LABEL)), "")
    try:
        text = zlib.decompress(base64.urlsafe_b64decode(packed)).decode()
    except (ValueError, zlib.error):
        raise stored.Damaged("its label is missing or damaged") from None
    label = stored.load(Label, text, path=address, newest=FORMAT)
    parse_time(label.read_whole)
    return label
