"""The job of lxc_container_ext: what the handlers of its steps share."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..._host.paths import exists
from ..location import Location
from ..model import Actual
from ..outcome import Outcome
from ..record import read_record, write_record
from .creation.images import Images
from .logs import StartLogs
from .runner import Job


@dataclass
class Context(Job):
    outcome: Outcome
    images: Images | None = None
    actual: Actual = field(init=False)  # as the current plan found the container
    logs: StartLogs | None = None  # of the last start that succeeded
    untried: bool = False  # the container has settings that no start has used yet
    on_trial: bool = False  # this run has started the container with new settings, which have yet to prove themselves
    trial: ExitStack = field(default_factory=ExitStack)  # closing it ends the guardianship of a conversion
    trial_pipe: int = -1  # that guardian waits for the programs that have this descriptor

    def __post_init__(self) -> None:
        super().__post_init__()
        self.actual = self.outcome.before
        self.downtime.location = self.actual.location

    @property
    def location(self) -> Location:
        """As LXC's tools know the container now."""
        return self.downtime.location

    def update_record(self, **fields: Any) -> None:
        """Writes only a change, and nothing for an ephemeral container that LXC has deleted or is deleting."""
        old = read_record(self.location)
        new = replace(old, **fields)
        if new != old and exists(self.location.file("config")):
            with suppress(FileNotFoundError):
                write_record(self.location, new)
