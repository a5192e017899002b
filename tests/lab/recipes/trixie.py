"""A small Debian 13 rootfs with an SSH server, to rebuild a Debian 12 container from."""

from __future__ import annotations

from dataclasses import replace

from .lxc import DEBIAN

TRIXIE = replace(
    DEBIAN, name="trixie-rootfs", suite="trixie", packages=("systemd", "systemd-sysv", "iproute2", "openssh-server")
)
RECIPES = [TRIXIE]
