"""Finds what shifting the ids of a tree would lose. tar loses most of it with exit status 0, so this comes first."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import struct
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Iterator, Mapping, NamedTuple

from ..._host.paths import decode, encode
from ..ids import IdMap
from ..rights import ACCESS_ACL, DEFAULT_ACL, named_in
from .copying import FILE_SYSTEM_ATTRIBUTES, SELINUX_LABEL

_ACLS = (ACCESS_ACL, DEFAULT_ACL)
_CAPABILITY = "security.capability"
_NAMESPACED_CAPABILITY = 24  # bytes, of which the last four are the id of a root
_FS_IOC_GETFLAGS = 0x80006601 | struct.calcsize("l") << 16
_IMMUTABLE_OR_APPEND_ONLY = 0x10 | 0x20
_VANISHED = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Entry(NamedTuple):
    """One file or directory, as the host sees it."""

    mode: int
    uid: int
    gid: int
    device: int = 0  # of a device node
    attributes: Mapping[str, bytes] = {}
    flags: int = 0  # as chattr sets them

    @property
    def is_device(self) -> bool:
        """An overlay's whiteout looks like a device node, but anybody may create it."""
        return stat.S_ISBLK(self.mode) or (stat.S_ISCHR(self.mode) and self.device != 0)


@dataclass
class Scan:
    losses: dict[str, str] = field(default_factory=dict)  # a path in the tree -> what is wrong there
    skipped: list[str] = field(default_factory=list)  # the paths that the copy leaves out
    size: int = 0
    has_own_files: bool = False  # some file belongs to an id of the old map


def loss(entry: Entry, old: IdMap, new: IdMap) -> str:
    """Why the entry cannot be shifted; empty if it can."""
    if entry.is_device:
        return "is a device node"
    if entry.flags & _IMMUTABLE_OR_APPEND_ONLY:
        return "is immutable or append-only"
    for how, kind, number in _ids(entry):
        inside = old.inside(kind, number)
        if inside is None or new.on_host(kind, inside) is None:
            where = "is not one of the container's" if inside is None else "the new id map does not cover"
            return f"{how} the {kind}id {number}, which {where}"
    kept = (*_ACLS, _CAPABILITY, "user.*", SELINUX_LABEL, *FILE_SYSTEM_ATTRIBUTES)
    lost = (name for name in entry.attributes if not any(fnmatchcase(name, glob) for glob in kept))
    return next((f"has the extended attribute {name}, which only the host's root can set" for name in lost), "")


def scan(top: str, old: IdMap, new: IdMap, *, own_dev: bool, in_place: bool = True) -> Scan:
    """Reads the whole tree, or without `in_place` only what a copy of the tree would have.

    With `own_dev`, LXC mounts a /dev of its own over the device nodes in dev/.
    """
    found, disk = Scan(), os.stat(encode(top)).st_dev
    links: dict[int, tuple[str, int]] = {}  # an inode -> its first path, and the number of its names yet to be seen
    for path, status, entry in _walk(top):
        if stat.S_ISSOCK(entry.mode) or (own_dev and entry.is_device and path.startswith("dev/")):
            found.skipped += [path] * entry.is_device  # tar passes over sockets, which no stopped program needs
            continue
        if path == "lost+found" and entry.uid == 0 and _is_empty(f"{top}/{path}"):  # the file system's own
            found.skipped.append(path)
            continue
        entry = entry if in_place else entry._replace(flags=0)
        found.has_own_files |= old.inside("u", entry.uid) is not None
        if problem := loss(entry, old, new):
            found.losses[path] = problem
        elif in_place and status.st_dev != disk:
            found.losses[os.path.dirname(path)] = "is a btrfs subvolume with files"
        is_known = status.st_ino in links
        if in_place and status.st_nlink > 1 and not stat.S_ISDIR(entry.mode):
            first, unseen = links.get(status.st_ino, (path, status.st_nlink))
            links[status.st_ino] = first, unseen - 1
        found.size += 0 if is_known else status.st_blocks * 512
    found.losses.update((path, "has a hard link outside the tree") for path, unseen in links.values() if unseen > 0)
    return found


def _ids(entry: Entry) -> Iterator[tuple[str, str, int]]:
    """Each id that the entry holds: how, its kind, and its number on the host."""
    yield "belongs to", "u", entry.uid
    yield "belongs to", "g", entry.gid
    for name in _ACLS:
        yield from (("has an ACL for", grant.kind, grant.id) for grant in named_in(entry.attributes.get(name, b"")))
    capability = entry.attributes.get(_CAPABILITY, b"")
    if len(capability) == _NAMESPACED_CAPABILITY:
        yield "has a file capability for", "u", int.from_bytes(capability[-4:], "little")


class _Status(NamedTuple):
    st_dev: int  # of the directory that holds the entry
    st_ino: int
    st_nlink: int
    st_blocks: int


def _walk(top: str) -> Iterator[tuple[str, _Status, Entry]]:
    """Goes by descriptors and follows no symlink, as the container may be running. The top has the path ""."""
    for directory, directories, files, fd in os.fwalk(encode(top), onerror=_unless_vanished):
        above, disk = decode(directory)[len(top) + 1 :], os.fstat(fd).st_dev
        for name in (*([] if above else [b"."]), *directories, *files):
            try:
                status = os.stat(name, dir_fd=fd, follow_symlinks=False)
                attributes, flags = _attributes(b"/proc/self/fd/%d/%s" % (fd, name)), _flags(name, fd, status.st_mode)
            except OSError as error:
                _unless_vanished(error)
                continue
            entry = Entry(status.st_mode, status.st_uid, status.st_gid, status.st_rdev, attributes, flags)
            path = "" if name == b"." else os.path.join(above, decode(name))
            yield path, _Status(disk, status.st_ino, status.st_nlink, status.st_blocks), entry


def _unless_vanished(error: OSError) -> None:
    if error.errno not in _VANISHED:
        raise error


def _attributes(path: bytes) -> dict[str, bytes]:
    try:
        names = os.listxattr(path, follow_symlinks=False)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
    with_ids = (*_ACLS, _CAPABILITY)
    return {name: os.getxattr(path, name, follow_symlinks=False) if name in with_ids else b"" for name in names}


def _flags(name: bytes, directory: int, mode: int) -> int:
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        return 0
    with suppress(OSError):  # not every file system has flags
        fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, dir_fd=directory)
        try:
            return int(struct.unpack("i4x", fcntl.ioctl(fd, _FS_IOC_GETFLAGS, bytes(8)))[0])
        finally:
            os.close(fd)
    return 0


def _is_empty(path: str) -> bool:
    return stat.S_ISDIR(os.lstat(encode(path)).st_mode) and not os.listdir(encode(path))
