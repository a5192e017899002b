"""Reads whether the sources of mounts have files, and whether a new mount would hide any."""

from __future__ import annotations

import os
import posixpath
from contextlib import contextmanager, suppress
from typing import Collection, Iterable, Iterator, Mapping

from ..._formats.lxc_config import LxcConfig
from ..._host.files import list_directory
from ..._host.paths import decode, encode, exists, is_directory, is_link, is_within
from ..cli import userns_prefix
from ..host_facts import HostFacts
from ..location import Location
from ..mount_entries import all_mounts
from ..plan_facts import Contents
from ..seeds import OUTDATED, RESTORING, SEEDING
from ..storage.copying import Copier
from ..storage.kinds import storage_of
from ..storage.overlay import Overlay
from ..storage.views import view

_NOT_DATA = ("lost+found", RESTORING, SEEDING, OUTDATED)
_KERNEL_DIRECTORIES = ("/dev", "/proc", "/sys")
_TIMEOUT = 300


def has_files(path: str) -> bool:
    """Whether the path is, or holds, anything but directories. A directory that cannot be read may."""
    if not is_directory(path):
        return exists(path)
    pending = [encode(path)]
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in (entry for entry in entries if decode(entry.name) not in _NOT_DATA):
                    if not entry.is_dir(follow_symlinks=False):
                        return True
                    pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):  # a running container has changed it
            continue
        except PermissionError:
            return True
    return False


def source_contents(sources: Iterable[str]) -> Contents:
    filled = frozenset(filter(has_files, sources))
    return Contents(
        filled,
        half_restored=frozenset(source for source in filled if exists(f"{source}/{RESTORING}")),
        outdated=frozenset(source for source in filled if exists(f"{source}/{OUTDATED}")),
    )


def hidden_by(targets: Collection[str], config: LxcConfig, location: Location, host: HostFacts) -> Mapping[str, bool]:
    """Of the paths in the container, each that is a directory with entries, and whether any entry is a file."""
    mounts = {entry.inside(config, location): entry for entry in all_mounts(config)}
    targets = [target for target in targets if not any(is_within(target, top) for top in _KERNEL_DIRECTORIES)]
    hidden = {}
    with _layers(config if targets else LxcConfig.parse(""), host) as layers:
        for target in targets:
            parent = max((path for path in mounts if path and path != target and is_within(target, path)), default="/")
            tops = layers if parent not in mounts else [mounts[parent].source] if mounts[parent].is_bind else []
            with suppress(PermissionError):
                found = [_below(top, posixpath.relpath(target, parent)) for top in tops]
                if directories := [path for path in found if path and list_directory(path)]:
                    hidden[target] = any(map(has_files, directories))
    return hidden


@contextmanager
def _layers(config: LxcConfig, host: HostFacts) -> Iterator[list[str]]:
    """The directories in which this process sees the files of the rootfs."""
    storage = storage_of(config)
    if storage.directory or isinstance(storage, Overlay):
        yield storage.uses
    elif storage.mount_options:
        with view({"rootfs": storage}, Copier(_TIMEOUT, prefix=userns_prefix(host))) as inside:
            yield [f"{inside.top}/rootfs"]
    else:
        yield []


def _below(top: str, relative: str) -> str:
    """The path, or "" if the way there has a symlink: LXC mounts through none, and one could lead to the host."""
    for name in relative.split("/"):
        top = f"{top}/{name}"
        if is_link(top):
            return ""
    return top
