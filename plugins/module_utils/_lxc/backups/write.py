"""Packs a container into a tarball, and reads that back."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import Mapping

from ..._formats.lxc_config import LxcConfig
from ..._host import stored
from ..._host.commands import which
from ..._host.errors import option_name
from ..._host.files import make_directories, write_atomically
from ..._host.paths import encode
from .. import record
from ..apply.copies.capture import Pause, capture
from ..apply.copies.workspace import workspace
from ..model import Actual
from ..storage import tarballs
from ..storage.base import Storage
from ..storage.copying import TAR_CREATE, Copier
from ..storage.directory import Directory
from ..storage.kinds import storage_of
from ..storage.tarballs import BackupManifest
from ..storage.views import TOP, view

_COMPRESSORS = {".tar.zst": "zstd -T2", ".tar.gz": "gzip -1"}


def no_room_fix() -> str:
    return f"free some, or name a larger place as {option_name('work_dir')}"


def suffix() -> str:
    return ".tar.zst" if which("zstd") else ".tar.gz"


def pack(
    actual: Actual, config: LxcConfig, manifest: BackupManifest, path: str, *, work: str, copier: Copier, pause: Pause
) -> None:
    """Packs a stopped container as it lies, and a running one from a copy, so that it need not wait for tar."""
    storage = storage_of(config)
    trees: Mapping[str, Storage] = {f"mounts/{n}": Directory(source) for n, source in enumerate(manifest.mounts)}
    with ExitStack() as held:
        # Other containers may write to the sources of its mounts.
        if actual.up or actual.restart_pending or trees:
            folder = held.enter_context(workspace(work, config, copier))
            _method, copy = capture(storage.layer, folder, copier, pause.at_rest(), others=trees, cure=no_room_fix())
            storage, trees = storage.with_layer(copy), {name: Directory(f"{folder}/{name}") for name in trees}
        else:
            held.enter_context(pause.at_rest())
        inside, top = held.enter_context(view({"rootfs": storage, **trees}, copier))
        head = (stored.dump(manifest, version=tarballs.FORMAT), config.text)
        texts = (*head, stored.dump(actual.record.restarted(), version=record.FORMAT))
        for name, text in zip(tarballs.HEAD, texts):
            with open(encode(f"{top}/{name}"), "xb", opener=_private) as file:
                file.write(encode(text))
        make_directories(f"{top}/files")
        inside.copy_files(manifest.files, actual.location.directory, f"{TOP}/files")
        write_atomically(path, "", mode=0o600)
        members = (*tarballs.HEAD, "files", "rootfs", *trees)
        words = (f"--file={path}", f"--use-compress-program={_COMPRESSORS[suffix()]}", "-C", TOP, *members)
        inside.must(*TAR_CREATE, *words, purpose=f"write the backup in {os.path.dirname(path)}")


def read_back(path: str, copier: Copier) -> None:
    """Reads all of it from the disk, not from memory. The compressor checks its checksum, and tar every header."""
    with open(encode(path), "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    copier.must("tar", "--list", f"--file={path}", "--index-file=/dev/null", purpose="read the backup back")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
