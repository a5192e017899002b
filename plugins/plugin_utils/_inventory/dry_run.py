"""Tells the inventory plugin which containers only a real run would have started.

A task cannot take a host out of the inventory, and it runs in another process than the plugin. So it leaves a note in
the folder that Ansible makes for this one run and deletes at its end, and the role has the inventory read again.
"""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Iterable

from ansible import constants


def note_not_running(host: str, names: Iterable[str]) -> None:
    with _note(host).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}\n" for name in names)


def not_running(host: str) -> set[str]:
    note = _note(host)
    return set(note.read_text(encoding="utf-8").split()) if note.exists() else set()


def _note(host: str) -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, f"berth-not-running-{hashlib.sha256(host.encode()).hexdigest()}")
