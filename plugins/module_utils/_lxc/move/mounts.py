"""Decides which mounts go with a move, and whether the target can take their files."""

from __future__ import annotations

import posixpath
from typing import Collection, Iterator, Mapping, NamedTuple, Sequence

from ..._host.errors import option_name
from ..._host.paths import is_within
from ..data import Data, DataMount, outermost
from ..errors import ContainerError
from ..record import Record
from .model import COPIED, LEFT, NEEDED, WITHIN, MovedMount


class Destination(NamedTuple):
    """The source of a mount, as the target has it."""

    real: str
    has_files: bool = False  # or is a file itself
    users: tuple[str, ...] = ()  # the other containers that use it
    identity: str = ""


def is_named(mount: DataMount, names: Collection[str]) -> bool:
    return mount.target in names or mount.source in names


def plan_mounts(data: Data, record: Record, skipped: Collection[str]) -> list[MovedMount]:
    """What the move does with each mount. A disk that the container sees beneath a mount is copied on its own."""
    copied = outermost(mount for mount in data.mounts if mount.backup and not is_named(mount, skipped))
    planned, left = [], data.not_in(copied)
    for mount in data.mounts:
        paths = (mount.target, mount.source, mount.real)
        if mount in copied:
            planned += [MovedMount(*paths, COPIED)]
            planned += [
                MovedMount(f"{mount.target}/{disk}", f"{mount.source}/{disk}", f"{mount.real}/{disk}", COPIED)
                for disk in mount.below
            ]
        elif mount in left:
            chosen = is_named(mount, skipped) or mount.target in record.mounts_not_in_backup
            needed = mount.writable and mount.disk != "/run" and not chosen
            planned += [MovedMount(*paths, NEEDED if needed else LEFT)]
        elif is_named(mount, skipped):
            raise ContainerError(
                f"{option_name('skip_mounts')} names the mount {mount.target}, whose files are part of another mount "
                "that is moved; name both mounts, or neither"
            )
        else:
            planned += [MovedMount(*paths, WITHIN)]
    return sorted(dict.fromkeys(planned), key=lambda mount: mount.real)


def shared_refusal(mount: MovedMount, users: Sequence[str]) -> str:
    return f"the container {users[0]} also uses {mount.source}, the source of the mount {mount.target}; {_skip(mount)}"


def mount_refusals(found: Mapping[MovedMount, Destination], directory: str) -> Iterator[str]:
    """Why the target cannot take the mounts. `directory` is the real path of the container's directory there."""
    copied = {mount: there for mount, there in found.items() if mount.role == COPIED}
    for mount, there in found.items():
        subject = f"{there.real}, the source of the mount {mount.target},"
        if mount.role == NEEDED and mount.has_files and not there.has_files:
            yield (
                f"{subject} has no files, and a move does not copy that mount; provide the files, or name "
                f"{mount.target} in {option_name('skip_mounts')} to start the container without them"
            )
        elif mount.role in (COPIED, WITHIN) and not _nests_alike(mount, there, copied):
            yield f"{subject} lies elsewhere among the other mounts than on the source, because of a symlink"
        elif mount.role != COPIED:
            continue
        elif there.identity == mount.identity != "":
            yield f"{subject} is the same directory on both hosts; {_skip(mount)}"
        elif is_within(directory, there.real):
            yield f"{subject} would hold the container itself; {_skip(mount)}"
        elif there.users:
            yield shared_refusal(mount, there.users)
        elif there.has_files:
            yield f"{subject} has files already; move the files away, or {_skip(mount)}"


def mount_warnings(found: Mapping[MovedMount, Destination]) -> Iterator[str]:
    for mount, there in found.items():
        if mount.role == LEFT and mount.has_files and not there.has_files:
            yield f"the mount {mount.target} is not copied, and its source {there.real} has no files on the target"


def _nests_alike(mount: MovedMount, there: Destination, copied: Mapping[MovedMount, Destination]) -> bool:
    return all(
        _position(mount.real, outer.real) == _position(there.real, outer_there.real)
        for outer, outer_there in copied.items()
    )


def _position(path: str, top: str) -> str:
    return posixpath.relpath(path, top) if is_within(path, top) else ""


def _skip(mount: MovedMount) -> str:
    return f"name the mount in {option_name('skip_mounts')} to move the container without the files of {mount.target}"
