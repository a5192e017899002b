"""The journal of a switch of the cgroup driver."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Mapping

from .._changes.journal import Journal
from .._host.stored import optional

STATE = "/var/lib/berth/cgroup-driver"


@dataclass
class DriverJournal(Journal):
    directory: ClassVar[str] = STATE

    containers: list[str] = field(default_factory=list)  # Docker containers that must run again
    static_pods: list[str] = field(default_factory=list)  # static pods that must run again
    removed_pods: list[str] = field(default_factory=list)
    dependants: tuple[str, ...] = optional(())  # active units that systemd stops along with the services
    paused: tuple[str, ...] = optional(())  # the `containers` that must be paused again
    policies: Mapping[str, Mapping[str, Any]] | None = optional(None)  # suspended restart policies
