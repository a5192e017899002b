"""Where backups are kept."""

from __future__ import annotations

import hashlib
import os
import re
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, Callable, ContextManager, Iterator, Mapping, NamedTuple, Sequence

from ..._host import guard
from ..._host.commands import which
from ..._host.errors import BerthError, describe
from ..._host.files import list_directory, remove, rename
from ..._host.mounts import read_mounts
from ..._host.paths import encode, exists, status
from ..._host.places import locate
from ..errors import ContainerError
from ..location import Location
from ..model import HostFile
from ..repository import Repository
from . import tarballs
from .base import Storage
from .copying import Copier, KilledError
from .newest import Backup, Choice, Unreadable, choose_newest, created_anew, predecessor
from .tarballs import BackupManifest, Contents, Tarball
from .views import View

# With its default size of a job, zstd takes 50 MB more memory, and is no faster.
_COMPRESSORS = {".tar.zst": "zstd -T2 -B1M", ".tar.gz": "gzip -1"}


class Unverified(ContainerError):
    """A backup failed its test. It is kept apart, as it may be the only copy of the latest data."""


class Postponed(NamedTuple):
    """What a store could not do at the end of a run."""

    addresses: tuple[str, ...] = ()  # of the backups that were to be removed, and are still there
    warning: str = ""


class Store(ABC):
    """A place for the backups of many containers and hosts. A backup is known by its address in the store."""

    place: str  # the store's name in messages, and the directory part of each address. It holds no secret
    directory = ""  # where the store is on this host, if it is
    repository: Repository | None = None
    is_incremental = False  # it reads only the files that have changed since the container's last backup

    def refresh(self) -> None:  # noqa: B027  # a store that remembers nothing has nothing to do
        """Drops what the store remembers of its listing."""

    @abstractmethod
    def list(self, name: str | None = None) -> Iterator[Backup | Unreadable]:
        """The backups of containers with this name, the latest date first; or of all containers, in any order.

        Each has its manifest and its size. Only `read` is sure to give the config and the record.
        """

    @abstractmethod
    def find(self, address: str) -> Iterator[Backup]:
        """The backup at this address; nothing if it is gone or cannot be read."""

    @abstractmethod
    def read(self, address: str) -> Tarball:
        """A backup's manifest, config and record. Raises if the backup cannot be read."""

    @abstractmethod
    def host_files(self, address: str) -> Sequence[HostFile]:
        """The includes and hooks that a backup holds from outside its container's directory."""

    @abstractmethod
    def sizes(self, address: str, copier: Copier) -> Mapping[str, int]:
        """The bytes that rootfs and each mounts/N take once they are unpacked."""

    @abstractmethod
    def restore_from(self, address: str) -> str | dict[str, Any]:
        """The value of the option restore_from that names this backup. It may hold the store's secrets."""

    def newest(self, location: Location) -> Choice:
        """The backup to restore this container from. A date in the future is not trusted."""
        found = [*self.list(location.name)]
        tarball, warnings = choose_newest(found, tarballs.origin_of(location), datetime.now(timezone.utc))
        if tarball is None:
            return Choice(None)
        backups = [each for each in found if isinstance(each, Backup)]
        chosen = next(each for each in backups if each.path == tarball.path)
        if earlier := predecessor(chosen, backups):
            warnings += (f"{created_anew(chosen, earlier)}. If that backup has the data, name it in restore_from",)
        return Choice(self.read(tarball.path), warnings)

    @abstractmethod
    def new_address(self, name: str) -> tuple[str, datetime]:
        """An address that no backup has, and the time that it stands for."""

    @abstractmethod
    def put(
        self,
        address: str,
        manifest: BackupManifest,
        contents: ContextManager[Contents],
        test: Callable[[str], None],
        copier: Copier,
    ) -> int:
        """Stores a backup, and returns its size. It is listed only once it has been read back and has passed `test`."""

    @abstractmethod
    def open(self, address: str, storages: Mapping[str, Storage], copier: Copier) -> ContextManager[View]:
        """Unpacks rootfs/, and each of mounts/N/ that has a storage. Gives the view that has the other members."""

    @abstractmethod
    def extract(self, address: str, members: Sequence[str], directory: str, copier: Copier) -> None:
        """Unpacks some members, such as rootfs/etc/hosts, with all below them. Raises for a member that is missing.

        Each member lands under its own name in the directory, which is empty. Other files may land there too.
        """

    @abstractmethod
    def stamp(self, address: str) -> str:
        """A text that begins with the backup's size, and changes whenever the backup does. Empty if it is gone."""

    @abstractmethod
    def damage(self, address: str, copier: Copier) -> str:
        """Reads the whole backup, and says what is wrong with it; empty if nothing is."""

    @abstractmethod
    def remove(self, address: str) -> None:
        """Deletes a backup, by the end of `finish` at the latest."""

    def finish(self, copier: Copier) -> Postponed:
        """Ends a run that has stored or removed backups."""
        return Postponed()


class DirectoryStore(Store):
    """One tarball for each backup, in a directory of the host. An address is a path."""

    def __init__(self, directory: str) -> None:
        self.place = self.directory = directory

    def list(self, name: str | None = None) -> Iterator[Backup | Unreadable]:
        pattern = re.compile((re.escape(name) if name else ".+") + r"-(\d{8}T\d{6}Z)\.tar\.(zst|gz)")
        for match in filter(None, map(pattern.fullmatch, reversed(list_directory(self.place)))):
            path = os.path.join(self.place, match.group())
            try:
                yield _read(path)
            except (BerthError, OSError) as error:
                with suppress(ValueError):  # digits that are no date: not a backup's name
                    yield Unreadable(path, datetime.strptime(match.group(1), "%Y%m%dT%H%M%S%z"), describe(error))

    def find(self, address: str) -> Iterator[Backup]:
        with suppress(BerthError, OSError):
            yield _read(address)

    def read(self, address: str) -> Tarball:
        return tarballs.read_tarball(address)

    def host_files(self, address: str) -> Sequence[HostFile]:
        return tarballs.read_host_files(address)

    def sizes(self, address: str, copier: Copier) -> Mapping[str, int]:
        return tarballs.tree_sizes(address, copier)

    def restore_from(self, address: str) -> str:
        return address

    def new_address(self, name: str) -> tuple[str, datetime]:
        while True:
            now = datetime.now(timezone.utc)
            stem = os.path.join(self.place, f"{name}-{now:%Y%m%dT%H%M%SZ}")
            if not any(exists(stem + suffix) for suffix in _COMPRESSORS):
                return stem + (".tar.zst" if which("zstd") else ".tar.gz"), now
            time.sleep(0.2)

    def put(
        self,
        address: str,
        manifest: BackupManifest,
        contents: ContextManager[Contents],
        test: Callable[[str], None],
        copier: Copier,
    ) -> int:
        # Hosts may share the directory, and have containers of the same name.
        own = f"{manifest.name}-{hashlib.sha256(encode(manifest.origin)).hexdigest()[:8]}"
        unverified = f"{self.place}/{manifest.name}-{manifest.id[:8]}.unverified"
        compressor = next(program for suffix, program in _COMPRESSORS.items() if address.endswith(suffix))
        with tarballs.written(f"{self.place}/.{own}.partial", contents, compressor, copier) as partial:
            tarballs.read_back(partial, copier)
            try:
                test(partial)
            except BerthError as error:
                rename(partial, unverified)
                raise Unverified(f"the backup failed the boot test, and is kept as {unverified}: {error}") from None
            if exists(address):
                raise ContainerError(f"another host has just written {address}; give each host a directory of its own")
            rename(partial, address)
        remove(unverified)
        return os.path.getsize(encode(address))

    def open(self, address: str, storages: Mapping[str, Storage], copier: Copier) -> ContextManager[View]:
        return tarballs.unpacked(address, storages, copier)

    def extract(self, address: str, members: Sequence[str], directory: str, copier: Copier) -> None:
        tarballs.extract(address, members, directory, copier)

    def stamp(self, address: str) -> str:
        found = status(address)
        return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}" if found else ""

    def damage(self, address: str, copier: Copier) -> str:
        try:
            tarballs.read_back(address, copier)
        except KilledError:
            raise
        except (ContainerError, OSError) as error:
            return describe(error)
        return ""

    def remove(self, address: str) -> None:
        guard.check(guard.Scope((locate(address, read_mounts(os.getpid())),)))
        remove(address)


def _read(path: str) -> Backup:
    tarball = tarballs.read_tarball(path)
    if tarball.manifest is None:
        raise ContainerError(f"{path} is not a backup: it has no manifest")
    return Backup(tarball, tarball.manifest)
