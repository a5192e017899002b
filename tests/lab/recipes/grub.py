"""A node that boots through GRUB, on hybrid cgroups."""

from __future__ import annotations

import shutil
from pathlib import Path

from ..images import Recipe, write
from ..system import call
from .lxc import LXC
from .runtimes import DOCKER, install_kubelet, pack_busybox


def install_grub(tree: Path) -> None:
    """QEMU starts GRUB's core image in the place of a boot sector. From there on all is read from the disk."""
    arguments = "console=ttyS0 norandmaps nokaslr mitigations=off"
    hybrid = "quiet systemd.unified_cgroup_hierarchy=0"
    write(tree, "etc/default/grub", f'GRUB_TIMEOUT=0\nGRUB_TERMINAL=console\nGRUB_CMDLINE_LINUX="{arguments}"\n')
    write(tree, "etc/default/grub.d/50-cloudimg-settings.cfg", f'GRUB_CMDLINE_LINUX_DEFAULT="{hybrid}"\n')
    # update-grub needs the real disk, so the first boot has a config that is written here.
    kernel, initrd = (next(tree.glob(f"boot/{name}-*")).name for name in ("vmlinuz", "initrd.img"))
    first_boot = f"linux /boot/{kernel} root=/dev/vda ro {arguments} {hybrid}\ninitrd /boot/{initrd}\nboot\n"
    write(tree, "boot/grub/grub.cfg", first_boot)
    shutil.copytree(tree / "usr/lib/grub/i386-pc", tree / "boot/grub/i386-pc")
    core = "grub-mkimage --format=i386-pc --prefix=(hd0)/boot/grub --output=/boot/grub/core.img biosdisk ext2"
    call("chroot", tree, *core.split())
    shutil.copy(tree / "boot/grub/core.img", tree.parent / "loader")


RECIPES = [
    Recipe(
        "node-grub-vm", "bookworm", "vm", (*DOCKER, *LXC, "apparmor", "grub-common", "grub2-common", "grub-pc-bin"),
        steps=(pack_busybox, install_kubelet, install_grub),
    ),
]  # fmt: skip
