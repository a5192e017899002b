"""Tells the controller what long work is doing. Only names and steps are told, and nothing is written to a disk.

The action plugin names an abstract socket. It is opened with the first work, and gives each caller the state so far.
"""

from __future__ import annotations

import json
import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any

VARIABLE = "BERTH_PROGRESS"

_address = os.environ.pop(VARIABLE, "")
_lock = threading.Lock()
_began: dict[str, float] = {}
_under_way: dict[str, str] = {}
_ended: list[str] = []


def begin(subject: str, step: str) -> None:
    with _lock:
        if _address and not _began:
            with suppress(OSError):  # the work matters more than word of it
                _listen()
        _began[subject], _under_way[subject] = time.monotonic(), step


def at(subject: str, step: str) -> None:
    """Notes the next step of work that has begun."""
    with _lock:
        if subject in _under_way:
            _under_way[subject] = step


def end(subject: str, outcome: str) -> None:
    """An empty outcome gets no line."""
    with _lock:
        _under_way.pop(subject, None)
        if outcome:
            _ended.append(f"{subject}: {outcome} ({time.monotonic() - _began[subject]:.0f} s)")


def for_result() -> dict[str, Any]:
    """For the lines that the controller has not fetched by the end."""
    return {VARIABLE: list(_ended)} if _address and _ended else {}


def _listen() -> None:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(f"\0{_address}")
    listener.listen()
    threading.Thread(target=_serve, args=[listener], daemon=True).start()


def _serve(listener: socket.socket) -> None:
    while True:
        caller = listener.accept()[0]
        with _lock:
            state = json.dumps({"ended": _ended, "under_way": _under_way})
        with caller, suppress(OSError):
            caller.settimeout(5)
            caller.sendall(state.encode())
