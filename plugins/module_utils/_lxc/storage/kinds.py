"""The list of storage kinds, and the one place that reads lxc.rootfs.path."""

from __future__ import annotations

from ..._formats.lxc_config import LxcConfig
from .base import Storage
from .directory import Btrfs, Directory
from .overlay import Overlay
from .volumes import Loop, Lvm, Rbd
from .zfs import Zfs

KINDS: tuple[type[Storage], ...] = (Directory, Btrfs, Overlay, Loop, Lvm, Zfs, Rbd)


def kind_named(name: str) -> type[Storage]:
    return next((kind for kind in KINDS if name in kind.names), Storage)


def storage_of(config: LxcConfig) -> Storage:
    return parse_storage(config.get("lxc.rootfs.path"), config.get("lxc.rootfs.options"))


def parse_storage(text: str, options: str = "") -> Storage:
    name, colon, path = text.partition(":")
    if colon and not name.startswith("/"):
        return kind_named(name)(path, options)
    if text.startswith("/dev/"):
        return Lvm(text)
    return Directory(text) if text.startswith("/") and not colon else Storage(text)
