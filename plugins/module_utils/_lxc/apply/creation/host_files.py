"""Restores the includes and hooks that a backup holds from outside its container's directory."""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from typing import Sequence

from ...._host.files import make_directories, sync_directory
from ...._host.paths import encode
from ...configs import forget_includes
from ...model import HostFile


def restore_host_files(files: Sequence[HostFile]) -> None:
    """Each file appears whole, and replaces nothing: another container's restore may have brought it meanwhile."""
    for file in files:
        directory = os.path.dirname(file.path)
        make_directories(directory, mode=0o755)
        with tempfile.NamedTemporaryFile(dir=encode(directory), prefix=b".berth-", suffix=b".tmp") as new:
            new.write(encode(file.text))
            new.flush()
            os.fchown(new.fileno(), file.uid, file.gid)
            os.fchmod(new.fileno(), file.mode & 0o775)
            os.fsync(new.fileno())
            with suppress(FileExistsError):
                os.link(new.name, encode(file.path))
        sync_directory(directory)
        forget_includes()
