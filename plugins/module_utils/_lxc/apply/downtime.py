"""Stops a container for some work, and brings it back in the state that it had, even if the run fails or is killed."""

from __future__ import annotations

import os
import shlex
from contextlib import ExitStack, contextmanager
from typing import Iterator

from ..._host.errors import on_error
from ..._host.guardian import on_death
from ..._host.paths import exists
from ..batch import Entry
from ..cli import SAY_ERRORS, command, lxc
from ..hold import hold_of
from ..location import Location
from ..model import FROZEN, STOPPED, Actual
from ..observe.containers import observe_one
from ..observe.host import Host
from ..units import stock_unit_name, unit_name, unit_path
from . import lifecycle

_START_TIMEOUT = 120


class Downtime:
    """Every stop that a module makes goes through this class. A downtime lasts from `begin` to `resume` or `end`."""

    def __init__(self, outcome: Entry, host: Host, lock: int) -> None:
        self.location = outcome.location  # as LXC's tools know the container now
        self.stock_unit = False  # LXC's own lxc@NAME.service runs the container
        self.state = ""  # before the latest downtime
        self._outcome = outcome
        self._host = host
        self._lock = lock
        self._stop_timeout = 0.0
        self._guardians: ExitStack | None = None  # during a downtime
        self._is_guarded = False  # by a guardian of the caller

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Resumes the container if the block fails during a downtime."""
        try:
            with on_error(self._recover, "Starting the container again"):
                yield
        finally:
            self.end()

    @contextmanager
    def guarded_by_caller(self) -> Iterator[None]:
        """Starts no guardian within the block: the caller's has work to do before the container may start."""
        self._is_guarded = True
        try:
            yield
        finally:
            self._is_guarded = False

    def manage(self, actual: Actual, *, stock_enabled: bool) -> None:
        """Takes note of where the container is and of what runs it."""
        self.location = actual.location
        self.stock_unit = stock_enabled or lifecycle.runs_under_stock_unit(actual, self._host)

    def begin(self, state: str, stop_timeout: float) -> None:
        """From now on a failure or a kill brings the container back to this state."""
        self.end()
        self.state, self._stop_timeout = state, stop_timeout
        if state != STOPPED:
            self._guardians = ExitStack()
            self.follow(self.location, own_unit=exists(unit_path(self.location)))

    def follow(self, location: Location, *, own_unit: bool) -> None:
        """Has a guardian bring the container back at this location, if its config is there by then."""
        if self._guardians is not None and not self._is_guarded:
            unit = unit_name(location) if own_unit else stock_unit_name(location) if self.stock_unit else ""
            script = resume_script(location, self.state, unit=unit, stop_timeout=self._stop_timeout)
            self._guardians.enter_context(on_death(script, keep_open=[self._lock]))

    def stop(self, timeout: float) -> None:
        if lifecycle.stop(self.location, self._host, timeout=timeout, stock_unit=self.stock_unit):
            self._outcome.warnings.append(f"the container did not shut down within {timeout:g} s and was killed")

    @contextmanager
    def stopped(self, state: str, timeout: float) -> Iterator[None]:
        """Begins a downtime and stops the container when the block is entered. The downtime outlasts the block."""
        self.begin(state, timeout)
        self.stop(timeout)
        yield

    def resume(self, timeout: float = _START_TIMEOUT) -> bool:
        """Ends the downtime with the container back in its state. Returns whether that took a start."""
        if self._guardians is None:
            return False
        try:
            now = observe_one(self.location, self._host)
            if now.up or now.config is None or hold_of(now.config):
                return False
            lifecycle.start(now.location, now.config, self._host, timeout=timeout, stock_unit=self.stock_unit)
            if self.state == FROZEN:
                lxc("lxc-freeze", now.location)
            return True
        finally:
            self.end()

    def end(self) -> None:
        """Ends the downtime, and leaves the container as it is."""
        if self._guardians is not None:
            self._guardians.close()
            self._guardians = None

    def _recover(self) -> None:
        if self.resume():
            self._outcome.actions.append("started")


def resume_script(location: Location, state: str, *, unit: str, stop_timeout: float) -> str:
    """A script that finishes the stop, and brings the container back to this state. A held container stays down."""

    def tool(name: str, *words: str) -> list[str]:
        return command(name, location, *SAY_ERRORS, *words)

    stop = tool("lxc-stop", f"--timeout={max(1, round(stop_timeout))}")
    commands = [tool("lxc-unfreeze")]
    if unit:
        systemctl = ["systemctl", "--user"] if os.geteuid() else ["systemctl"]
        commands += [[*systemctl, "stop", unit], stop, [*systemctl, "reset-failed", unit], [*systemctl, "start", unit]]
    else:
        commands += [stop, tool("lxc-start")]
    if state == FROZEN:
        commands += [tool("lxc-wait", "--state=RUNNING", f"--timeout={_START_TIMEOUT}"), tool("lxc-freeze")]
    return "\n".join([f"[ -e {shlex.quote(location.file('config'))} ] || exit", *map(shlex.join, commands)])
