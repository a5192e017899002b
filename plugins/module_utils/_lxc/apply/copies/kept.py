"""The copy of a running container that stays between backups to a repository, so that only changes are copied."""

from __future__ import annotations

import hashlib
import os
from contextlib import contextmanager
from typing import Collection, Iterator

from ...._host.errors import on_error
from ...._host.guardian import on_death
from ...._host.paths import encode, is_file, is_link
from ...storage.copying import Copier
from ...storage.ledger import Ledger
from .workspace import Workspace

NAME = ".berth-copy"
_LEDGER = "ledger"
_FORMAT = b"berth.containers format 1\n"


def has_room_to_keep(size: int, *, used: int, free: int) -> bool:
    """A copy that is only there to save time must not bring a disk close to full."""
    return free >= max(size, (used + free) // 4)


class KeptCopy:
    """The copy is trusted only while it has its ledger, which is there only while no run is changing the copy."""

    def __init__(self, directory: str, copier: Copier) -> None:
        self.path = f"{directory}/{NAME}"
        self._copier = copier

    @property
    def is_whole(self) -> bool:
        return is_file(f"{self.path}/{_LEDGER}")

    @contextmanager
    def updated(self, trees: Collection[str]) -> Iterator[Ledger]:
        """For bringing the copies of these trees up to date. A failure or a kill deletes the copy."""
        header = _FORMAT + encode(" ".join(sorted(trees))) + b"\n"
        ledger = Ledger(self._take_ledger(header))
        if not ledger.is_resumed:
            self.discard()
            os.mkdir(encode(self.path), 0o700)
        delete = self._copier.when_unlocked("rm", "-rf", "--one-file-system", "--", self.path)
        with on_death(delete), on_error(self.discard):
            yield ledger
            self._copier.flush(self.path)
            entries = ledger.dump()
            with open(encode(f"{self.path}/{_LEDGER}"), "xb") as file:
                file.write(header + hashlib.sha256(entries).digest() + entries)

    def settle(self) -> int:
        """Deletes the copy if the disk is short of space. Returns the bytes that the copy goes on taking."""
        if not self.is_whole:
            return 0
        size, disk = self._copier.size_of(self.path), os.statvfs(encode(self.path))
        used, free = (blocks * disk.f_frsize for blocks in (disk.f_blocks - disk.f_bfree, disk.f_bavail))
        if has_room_to_keep(size, used=used, free=free):
            return size
        self.discard()
        return 0

    def discard(self) -> None:
        self._take_ledger(b"")
        Workspace(self.path).discard(self._copier)

    def _take_ledger(self, header: bytes) -> bytes:
        """Removes the ledger from the disk for good. Gives its entries, if it is whole and has this header."""
        path = f"{self.path}/{_LEDGER}"
        if is_link(self.path) or not is_file(path):
            return b""
        with open(encode(path), "rb") as file:
            found, checksum, entries = file.read(len(header)), file.read(32), file.read()
        os.unlink(encode(path))
        self._copier.must("sync", "--", self.path, purpose="write the copy's directory to disk")
        return entries if (found, checksum) == (header, hashlib.sha256(entries).digest()) else b""
