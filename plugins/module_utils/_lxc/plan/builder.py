"""Collects a container's steps, and knows the state that they lead to."""

from __future__ import annotations

from ..._formats.lxc_config import LxcConfig
from ..errors import ContainerError
from ..features.network.feature import manages_network
from ..model import FROZEN, RUNNING, STOPPED, Wanted
from ..plan_facts import Facts
from ..seeds import seeds_of
from ..steps import Archive, Clone, Freeze, Restart, Start, Step, Stop, Thaw


class StepBuilder:
    def __init__(self, wanted: Wanted, config: LxcConfig, state: str) -> None:
        self.state = state
        self.steps: list[Step] = []
        self._wanted = wanted
        self._config = config
        # A seed copies files during the start, which may take as long as a creation.
        timeout = max(wanted.wait_for.timeout, wanted.source.timeout if seeds_of(config) else 0)
        self._start = Start(config, timeout, awaits_static_addresses=manages_network(wanted))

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

    def stop(self, *, pause: bool = False) -> None:
        self.add(self._pause() if pause else Stop(self._wanted.stop_timeout))
        self.state = STOPPED

    def restart(self) -> None:
        self.add(self._start if self.state == STOPPED else Restart(self._pause(), self._start))
        self.state = RUNNING

    def convert(self, begin: Step, shift: Step, *, is_up: bool) -> None:
        """The conversion itself brings the container back after a failure."""
        self.add(begin, *([Stop(self._wanted.stop_timeout)] if is_up else []), shift)
        self.state = STOPPED

    def rebuild(self, step: Step) -> None:
        """The step stops the container itself, as late as it can."""
        self.add(step)
        self.state = STOPPED

    def _pause(self) -> Stop:
        # A container that is stopped for now, and that its unit is about to restart, counts as running.
        return Stop(self._wanted.stop_timeout, resume=FROZEN if self.state == FROZEN else RUNNING)

    def clone(self, *, resumes: bool) -> None:
        """Creates the clone that `clone_name` asks for, which needs the container stopped."""
        if self._wanted.clone:
            if self.state != STOPPED:
                self.stop(pause=resumes)
            self.add(Clone(self._wanted.clone))

    def archive(self, facts: Facts) -> None:
        """Writes the tarball, if one is wanted. It replaces no file but this container's own tarball."""
        path = self._wanted.archive
        if not path:
            return
        if facts.archived not in (None, self._config.get("lxc.rootfs.path") or None):
            what = (
                f"holds another container, whose rootfs was {facts.archived}"
                if facts.archived
                else "is not an archive of this container"
            )
            raise ContainerError(f"{path} {what}; move the file away, or choose another archive_path")
        self.add(Archive(path, self._wanted.source.timeout, facts.archived))
