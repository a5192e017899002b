"""Reads whose tarball is in the place where `archive` would write."""

from __future__ import annotations

import tarfile
import zlib
from contextlib import suppress

from ..._formats.lxc_config import LxcConfig
from ..._host.paths import decode, encode, status


def archived_rootfs(path: str) -> str | None:
    """The lxc.rootfs.path of the container in it. Empty for any other file, and None if there is none."""
    if status(path, follow_links=False) is None:
        return None
    with suppress(OSError, EOFError, tarfile.TarError, zlib.error), tarfile.open(encode(path)) as archive:
        member = next((each for each in archive if each.name in ("config", "./config") and each.isfile()), None)
        content = archive.extractfile(member) if member else None
        if content:
            return LxcConfig.parse(decode(content.read())).get("lxc.rootfs.path")
    return ""
