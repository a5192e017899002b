"""Reports progress to the controller. Only names and steps are reported, and nothing is written to disk.

The action plugin names an abstract socket. The first `begin` opens the socket, and each client gets the current state.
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
            with suppress(OSError):  # a failure to report progress must not stop the work
                _listen()
        _began[subject], _under_way[subject] = time.monotonic(), step


def at(subject: str, step: str) -> None:
    """Records the current step of a subject for which `begin` was called."""
    with _lock:
        if subject in _under_way:
            _under_way[subject] = step


def end(subject: str, outcome: str) -> None:
    """Records the outcome of a subject. An empty outcome is not shown."""
    with _lock:
        _under_way.pop(subject, None)
        if outcome:
            _ended.append(f"{subject}: {outcome} ({time.monotonic() - _began[subject]:.0f} s)")


def for_result() -> dict[str, Any]:
    """The outcome lines for the module's result, as the controller may not have polled the last ones."""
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
