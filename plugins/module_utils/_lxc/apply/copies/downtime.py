"""Stops a container for some work, and puts it back in its state on `resume`, or if the run fails or is killed."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Sequence

from ...._host.errors import on_error
from ...._host.guardian import on_death
from ...cli import lxc
from ...model import FROZEN, RUNNING, STOPPED, Actual
from ...observe.containers import observe_one
from ...observe.host import Host
from .. import lifecycle
from ..recovery import restart_script

_START_TIMEOUT = 120


class Downtime(ExitStack):
    def __init__(self, actual: Actual, host: Host, locks: Sequence[int], *, stop_timeout: float) -> None:
        super().__init__()
        self.state = RUNNING if actual.restart_pending else actual.state  # the one to go back to
        self._actual = actual
        self._host = host
        self._locks = locks
        self._stop_timeout = stop_timeout
        self._stock_unit = actual.unit.stock_enabled or lifecycle.runs_under_stock_unit(actual, host)
        self._guarded = False

    def stop(self) -> None:
        if self.state != STOPPED and not self._guarded:
            self._guarded = True
            # A container that is held stays down.
            script = restart_script(self._actual.location, stop_timeout=self._stop_timeout, stock_unit=self._stock_unit)
            self.enter_context(on_death(script, keep_open=self._locks))
            self.enter_context(on_error(self.resume, "Starting it again"))
        lifecycle.stop(self._actual.location, self._host, timeout=self._stop_timeout, stock_unit=self._stock_unit)

    def resume(self) -> None:
        now = observe_one(self._actual.location, self._host)
        if self.state != STOPPED and now.config and not now.up:
            lifecycle.start(now.location, now.config, self._host, timeout=_START_TIMEOUT, stock_unit=self._stock_unit)
            if self.state == FROZEN:
                lxc("lxc-freeze", now.location)
