"""The names and the state of berth-network.service."""

from __future__ import annotations

import sys

from .._host.files import read_text
from .._host.paths import exists, is_link
from .._host.stored import header_format

UNIT = "berth-network.service"
UNIT_FILE = f"/etc/systemd/system/{UNIT}"
PROGRAM = "/usr/local/lib/berth/network.pyz"
HOST_LOCK = "/run/berth/lxc-host.lock"  # held while the service is installed or updated
ALIVE = "berth-network-service"  # a directory in /run that systemd keeps while the unit runs
RUNNING_FORMAT = f"/run/{ALIVE}/record-format"  # written by the service when it starts
HEADER = "# Written by berth.containers, format "


def is_running() -> bool:
    return exists(f"/run/{ALIVE}")


def in_service() -> bool:
    """Whether the service is running and enabled. Runs no program, because every task with a port checks this."""
    return is_running() and is_link(f"/etc/systemd/system/multi-user.target.wants/{UNIT}")


def is_older_than(record_format: int) -> bool:
    """Whether an installed service, on disk or in memory, cannot read container records in this format."""
    on_disk = header_format(read_text(UNIT_FILE) or "", HEADER, path=UNIT_FILE, newest=sys.maxsize)
    if on_disk is None:
        return False
    # A run can be killed between writing the files and the restart.
    return on_disk < record_format or (is_running() and int(read_text(RUNNING_FORMAT) or 1) < record_format)
