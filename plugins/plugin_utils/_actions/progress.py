"""Shows on the controller what a module's long work is doing, by asking the host beside the task."""

from __future__ import annotations

import copy
import json
import os
import shlex
import threading
import time
from typing import Any, Callable, Mapping, Sequence

from ansible.errors import AnsibleError

from ...module_utils._host.wording import some

FIRST_LOOK = 5  # seconds; a task with nothing to do has ended by then
_BETWEEN_LOOKS = 3
_BETWEEN_REPORTS = 20
# It needs no privileges, and so no password.
_CLIENT = (
    "import socket, sys; s = socket.socket(socket.AF_UNIX); s.settimeout(5); s.connect('\\0' + sys.argv[1]);"
    "sys.stdout.write(s.makefile().read())"
)

State = Mapping[str, Any]  # as the module tells it; empty if it does not


def asker(connection: Any, address: str) -> Callable[[], State]:
    """Asks over a twin of the task's connection. Only ssh and local are known to bear that."""
    if connection.transport not in ("ssh", "local"):
        return dict
    twin = copy.copy(connection)
    twin.become = None

    def ask() -> State:
        command = shlex.join(["python3", "-I", "-S", "-c", _CLIENT, address])
        try:
            state: State = json.loads(twin.exec_command(command, sudoable=False)[1])
        except (AnsibleError, OSError, ValueError):
            return {}
        return state

    return ask


def new_address() -> str:
    return f"berth-progress-{os.urandom(8).hex()}"


class Reporter:
    """Decides which lines to show."""

    def __init__(self, show: Callable[[str], None], title: str) -> None:
        self._show = show
        self._title = title
        self._shown = 0
        self._reported = 0.0

    def update(self, state: State, elapsed: float) -> None:
        self.ended(state.get("ended", ()))
        if elapsed - self._reported >= _BETWEEN_REPORTS:
            self._reported = elapsed
            steps = [f"{subject} ({step})" for subject, step in state.get("under_way", {}).items()]
            self._show(f"under way after {elapsed:.0f} s: {some(steps) or self._title}")

    def ended(self, lines: Sequence[str]) -> None:
        for line in lines[self._shown :]:
            self._show(line)
        self._shown = max(self._shown, len(lines))


class Follower(threading.Thread):
    """Looks at the host from time to time until it is stopped."""

    def __init__(self, ask: Callable[[], State], reporter: Reporter) -> None:
        super().__init__(daemon=True)
        self._ask = ask
        self._reporter = reporter
        self._began = time.monotonic()
        self._done = threading.Event()
        self._turn = threading.Lock()

    def run(self) -> None:
        pause = FIRST_LOOK
        while not self._done.wait(pause):
            state = self._ask()
            with self._turn:
                if not self._done.is_set():
                    self._reporter.update(state, time.monotonic() - self._began)
            pause = _BETWEEN_LOOKS if state else FIRST_LOOK

    def stop(self, ended: Sequence[str]) -> None:
        """Shows the rest of these lines, unless the work was short."""
        with self._turn:
            self._done.set()
            if time.monotonic() - self._began > FIRST_LOOK:
                self._reporter.ended(ended)
