"""A Debian rootfs with several programs that set up a network. Each test enables the programs that it is about."""

from __future__ import annotations

from pathlib import Path

from ..images import Recipe, write
from ..system import call

UNITS = ("networking", "dhcpcd", "systemd-networkd", "systemd-resolved")


def disable_all(tree: Path) -> None:
    call("chroot", tree, "systemctl", "disable", *UNITS)
    write(tree, "etc/resolv.conf", "")
    write(tree, "etc/machine-id", "")


NETWORK_MANAGERS = Recipe(
    "network-managers-rootfs",
    "bookworm",
    "rootfs",
    ("systemd", "systemd-sysv", "dbus", "iproute2", "iputils-ping", "ifupdown", "dhcpcd", "systemd-resolved"),
    steps=(disable_all,),
)
RECIPES = [NETWORK_MANAGERS]
