"""An LXC host with ZFS. The kernel module is compiled while the image is built, as that takes hours under emulation."""

from __future__ import annotations

from pathlib import Path

from ..images import Recipe
from ..system import LabError
from .lxc import LXC, TESTING

ZFS = ("linux-headers-cloud-amd64", "zfs-dkms", "zfsutils-linux")


def require_module(tree: Path) -> None:
    if not any(tree.glob("lib/modules/*/updates/dkms/zfs.ko*")):
        raise LabError("zfs-dkms built no module for the image's kernel")


RECIPES = [
    Recipe(
        "zfs-bookworm-vm",
        "bookworm",
        "vm",
        (*LXC, *TESTING, *ZFS, "apparmor", "acl", "restic"),
        steps=(require_module,),
        components="main contrib",
    )
]
