"""Reads a container's os-release. The container controls the file, and every directory on the way to the file."""

from __future__ import annotations

import os
import re
import stat
from contextlib import ExitStack, suppress
from functools import partial

from ..._host.deadline import within
from ..._host.errors import BerthError
from ..._host.paths import encode
from ..model import Actual
from ..storage.kinds import storage_of

PATIENCE = 5  # seconds, for a file system that the container may have mounted itself
_FILES = ("etc/os-release", "usr/lib/os-release")  # the first is usually a symlink to the second
_LONGEST_FILE = 8192
_VARIABLE = re.compile(
    r"""^(PRETTY_NAME|VERSION_ID|VERSION_CODENAME)=["']?([\w .,:/()+~-]{1,80})["']?$""", re.MULTILINE
)


def read_os_release(actual: Actual) -> dict[str, str]:
    """Empty if the file is missing, or cannot be read safely."""
    if actual.config is None:
        return {}
    storage = storage_of(actual.config)
    if storage.layer.directory:  # the host's view has none of the container's own mounts
        return _read([storage.layer.directory, *storage.lower_layers])
    if actual.instance and actual.instance.init:
        with suppress(BerthError):
            return dict(within(PATIENCE, partial(_read, [f"/proc/{actual.instance.init}/root"])))
    return {}


def _read(layers: list[str]) -> dict[str, str]:
    for path in _FILES:
        for root in layers:
            with suppress(OSError):
                if (data := _regular_file(root, path)) is not None:
                    return dict(_VARIABLE.findall(data.decode("utf-8", "replace")))
    return {}


def _regular_file(root: str, path: str) -> bytes | None:
    """Follows no symlink below the root, opens no pipe or device, and waits for no lease."""
    with ExitStack() as stack:
        fd = os.open(encode(root), os.O_PATH)
        stack.callback(os.close, fd)
        for name in path.split("/"):
            fd = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=fd)
            stack.callback(os.close, fd)
        if not stat.S_ISREG(os.fstat(fd).st_mode):
            return None
        file = os.open(f"/proc/self/fd/{fd}", os.O_RDONLY | os.O_NONBLOCK)
        stack.callback(os.close, file)
        return os.read(file, _LONGEST_FILE)
