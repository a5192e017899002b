"""A Debian rootfs that can install the packages of the worked example with no uplink."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..images import write
from ..system import call
from .lxc import DEBIAN, pack_as_published


def offer_packages(tree: Path) -> None:
    write(tree, "srv/apt/Packages", call("apt-ftparchive", "packages", ".", cwd=tree / "srv/apt"))
    write(tree, "etc/apt/sources.list", "deb [trusted=yes] file:/srv/apt ./\n")
    write(tree, "etc/apt/apt.conf.d/no-recommends", 'APT::Install-Recommends "false";\n')


SITE = replace(
    DEBIAN,
    name="site-rootfs",
    packages=("systemd", "systemd-sysv", "dbus", "iproute2", "iputils-ping"),  # no Python, as in the public images
    offered=("python3", "python3-apt", "nginx", "postgresql", "postgresql-client"),
    steps=(*DEBIAN.steps, offer_packages, pack_as_published),
)
RECIPES = [SITE]
