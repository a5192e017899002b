"""What a step's handler gets beside the step."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ..._host.paths import exists
from ..location import Location
from ..observe.host import Host
from ..outcome import Outcome
from ..record import read_record, write_record
from .creation.images import Images
from .logs import StartLogs


@dataclass
class Context:
    outcome: Outcome  # takes the warnings and details
    host: Host
    lock: int  # long-running tools inherit it: if this process is killed, the next run waits for them
    location: Location  # as LXC's tools know the container now
    images: Images | None = None
    stock_unit: bool = False  # LXC's own lxc@NAME.service runs it
    logs: StartLogs | None = None  # of the last start that succeeded

    def update_record(self, **fields: Any) -> None:
        """Writes only a change, and nothing for an ephemeral container that LXC has deleted or is deleting."""
        old = read_record(self.location)
        new = replace(old, **fields)
        if new != old and exists(self.location.file("config")):
            with suppress(FileNotFoundError):
                write_record(self.location, new)
