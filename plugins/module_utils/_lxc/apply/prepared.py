"""Keeps the files that were put in a container's directory before its creation, such as hook scripts.

lxc-create deletes the whole directory when it fails. Until the creation has finished, each file therefore has a hard
link in a directory beside the container's.
"""

from __future__ import annotations

import os
import stat
from typing import Iterable

from ..._host.files import list_directory, make_directories, remove, remove_directory
from ..._host.paths import encode, exists, is_directory, status
from ..errors import ContainerError
from ..location import Location


def keep_prepared(location: Location, names: Iterable[str]) -> None:
    """Links these files. A file that has been replaced since an earlier call is linked again."""
    kept = _kept(location)
    for name in names:
        path, link = location.file(name), f"{kept}/{name}"
        if status(path, follow_links=False) is None:
            continue
        _create_like(kept, location.directory)
        remove(link)
        try:
            os.link(encode(path), encode(link), follow_symlinks=False)
        except OSError as error:
            raise ContainerError(
                f"a failed creation would delete {path}, and the file cannot be linked into {kept} "
                f"({error.strerror}); move the file away until the container exists"
            ) from None


def kept_names(location: Location) -> list[str]:
    return list_directory(_kept(location))


def restore_prepared(location: Location) -> None:
    """Puts back the files that the directory has lost."""
    kept = _kept(location)
    for name in kept_names(location):
        if status(location.file(name), follow_links=False) is None:
            _create_like(location.directory, kept)
            os.rename(encode(f"{kept}/{name}"), encode(location.file(name)))
    forget_prepared(location)


def forget_prepared(location: Location) -> None:
    kept = _kept(location)
    for name in kept_names(location):
        remove(f"{kept}/{name}")
    if is_directory(kept):
        remove_directory(kept)


def _kept(location: Location) -> str:
    return os.path.join(location.lxc_path, f".berth-prepared-1-{location.name}")


def _create_like(directory: str, model: str) -> None:
    if not exists(directory):
        make_directories(directory, mode=0o700)
        os.chmod(encode(directory), stat.S_IMODE(os.stat(encode(model)).st_mode))
