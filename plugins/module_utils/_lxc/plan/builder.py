"""Collects a container's steps, and knows the state that they lead to."""

from __future__ import annotations

from ..._formats.lxc_config import LxcConfig
from ..features.network.feature import manages_network
from ..model import FROZEN, RUNNING, STOPPED, Wanted
from ..steps import Archive, Clone, Freeze, Restart, Start, Step, Stop, Thaw


class StepBuilder:
    def __init__(self, wanted: Wanted, config: LxcConfig, state: str) -> None:
        self.state = state
        self.steps: list[Step] = []
        self._wanted = wanted
        self._start = Start(config, wanted.wait_for.timeout, awaits_static_addresses=manages_network(wanted))
        self._stop = Stop(wanted.stop_timeout)

    def add(self, *steps: Step) -> None:
        self.steps += steps

    def move_to(self, state: str) -> None:
        """Adds the steps that lead to this state, if any."""
        if state == self.state:
            return
        if state == STOPPED:
            self.stop()
        elif self.state != RUNNING:
            self.add(self._start if self.state == STOPPED else Thaw())
        if state == FROZEN:
            self.add(Freeze())
        self.state = state

    def stop(self) -> None:
        self.add(self._stop)
        self.state = STOPPED

    def restart(self) -> None:
        self.add(self._start if self.state == STOPPED else Restart(self._stop, self._start))
        self.state = RUNNING

    def clone(self) -> None:
        """Makes the copy that `clone_name` asks for, which needs the container stopped."""
        if self._wanted.clone:
            self.move_to(STOPPED)
            self.add(Clone(self._wanted.clone))

    def archive(self) -> None:
        """Writes the tarball, if one is wanted."""
        if self._wanted.archive:
            self.add(Archive(self._wanted.archive, self._wanted.source.timeout))
