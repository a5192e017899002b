"""The names and the state of berth-network.service."""

from __future__ import annotations

from .._host.paths import exists, is_link

UNIT = "berth-network.service"
UNIT_FILE = f"/etc/systemd/system/{UNIT}"
PROGRAM = "/usr/local/lib/berth/network.pyz"
HOST_LOCK = "/run/berth/lxc-host.lock"  # held by whoever installs it
ALIVE = "berth-network-service"  # a folder in /run, which systemd keeps while the unit runs


def is_running() -> bool:
    return exists(f"/run/{ALIVE}")


def in_service() -> bool:
    """Whether it runs, and will after a boot. Asks no program, since every run with a port wants to know."""
    return is_running() and is_link(f"/etc/systemd/system/multi-user.target.wants/{UNIT}")
