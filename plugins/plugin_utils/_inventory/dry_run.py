"""Tells the inventory plugin which containers only a real run would have started.

A task cannot remove a host from the inventory, and runs in a different process from the plugin. So the task writes the
names to Ansible's temporary directory for this run, and the role then refreshes the inventory.
"""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Iterable

from ansible import constants


def record_not_running(host: str, names: Iterable[str]) -> None:
    with _path(host).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}\n" for name in names)


def not_running(host: str) -> set[str]:
    path = _path(host)
    return set(path.read_text(encoding="utf-8").split()) if path.exists() else set()


def _path(host: str) -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, f"berth-not-running-{hashlib.sha256(host.encode()).hexdigest()}")
