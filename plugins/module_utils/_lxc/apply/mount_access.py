"""Asks the host whether an unprivileged container can have its mounts. plan/mount_access.py has the rules."""

from __future__ import annotations

import ctypes
import os
import stat
import struct
from contextlib import suppress
from itertools import islice
from typing import Iterator, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.commands import which
from ..._host.paths import decode, encode, exists, is_within, real_path
from ..cli import parse_error
from ..location import Location
from ..observe.contents import has_files
from ..plan import mount_access as rules
from ..plan.mount_access import CheckedMount
from ..rights import ACCESS_ACL, Rights
from ..storage.shifting import user_namespace

_MOST_FILES = 20000  # of a larger source, some file that was not read may be writable
_OPEN_TREE, _MOUNT_SETATTR = 428, 442  # the same on every processor that LXC runs on
_AT_FDCWD, _AT_EMPTY_PATH, _OPEN_TREE_CLONE, _MOUNT_ATTR_IDMAP = -100, 0x1000, 1, 0x100000


def access_refusals(mounts: Sequence[CheckedMount], location: Location) -> Iterator[str]:
    for mount in mounts:
        with suppress(PermissionError):  # a non-root user cannot look into what the container owns
            yield from filter(None, [_refusal(mount, location.key)])


def _refusal(mount: CheckedMount, directory: str) -> str:
    source = real_path(mount.source)
    parents = [_rights(path) for path in _parents(source) if exists(path)]
    if mount.is_shifted:
        if problem := _cannot_shift(mount, source if exists(source) else parents[-1].path):
            return f"mounts.{mount.target}: shift is not possible, because {problem}; use owner instead"
        gets_parent = mount.named and mount.named.create and not exists(os.path.dirname(source))
        if not (gets_parent or rules.is_private(parents, mount.id_map)):
            return rules.exposed(mount)
    if is_within(source, directory):  # which gets the container's root as its owner
        parents = [each for each in parents if not is_within(each.path, directory)]
    if parent := rules.closed_parent(parents, mount.id_map):
        return rules.unreachable(mount, parent)
    if not (mount.must_write and exists(source)):
        return ""
    top, named = _rights(source), mount.named
    if named and named.create and top.uid in (0, os.geteuid()) and not has_files(source):
        return ""  # it is given to the container's root
    if named and named.group is not None:
        top = top._replace(gid=named.group if mount.is_shifted else mount.id_map.on_host("g", named.group) or 0)
    files = _files_in(source)
    is_writable = rules.can_write([top], mount) or rules.can_write(islice(files, _MOST_FILES), mount)
    return "" if is_writable or next(files, None) else rules.unwritable(mount, top)


def _cannot_shift(mount: CheckedMount, path: str) -> str:
    """Probes LXC and the kernel. Without support, LXC ignores the option or gives the cause only in its log."""
    if os.geteuid():
        return "only root can create an idmapped mount"
    # An LXC that knows the option tries to open the path.
    if which("lxc-info") and not parse_error(LxcConfig.parse("lxc.rootfs.options = idmap=/proc/none\n")):
        return "this LXC has no idmapped mounts, which came with LXC 5"
    syscall, number = ctypes.CDLL(None, use_errno=True).syscall, ctypes.c_long
    with user_namespace(mount.id_map) as namespace, open(namespace, "rb") as file:
        tree = syscall(number(_OPEN_TREE), number(_AT_FDCWD), encode(path), number(_OPEN_TREE_CLONE | os.O_CLOEXEC))
        if tree >= 0:
            change = struct.pack("4Q", _MOUNT_ATTR_IDMAP, 0, 0, file.fileno())
            failed = syscall(
                number(_MOUNT_SETATTR), number(tree), b"", number(_AT_EMPTY_PATH), change, number(len(change))
            )
            os.close(tree)  # the mount was never attached anywhere
            if not failed:
                return ""
    return f"the kernel cannot create an idmapped mount of {path} ({os.strerror(ctypes.get_errno())})"


def _parents(path: str) -> list[str]:
    """From / down."""
    parent = os.path.dirname(path)
    return [] if parent == path else [*_parents(parent), parent]


def _files_in(source: str) -> Iterator[Rights]:
    for directory, directories, files in os.walk(encode(source)):
        for name in (*directories, *files):
            with suppress(FileNotFoundError):
                if not stat.S_ISLNK((found := _rights(decode(os.path.join(directory, name)))).mode):
                    yield found


def _rights(path: str) -> Rights:
    found, acl = os.lstat(encode(path)), b""
    with suppress(OSError):  # it has none
        acl = os.getxattr(encode(path), ACCESS_ACL, follow_symlinks=False)
    return Rights(path, found.st_mode, found.st_uid, found.st_gid, acl)
