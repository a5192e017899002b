"""A Debian rootfs with PostgreSQL installed, and its cluster created."""

from __future__ import annotations

from dataclasses import replace

from .lxc import DEBIAN

POSTGRESQL = replace(DEBIAN, name="postgresql-rootfs", packages=("systemd", "systemd-sysv", "iproute2", "postgresql"))
RECIPES = [POSTGRESQL]
