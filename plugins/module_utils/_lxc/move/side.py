"""What the source and the target of a move have in common."""

from __future__ import annotations

import os
from typing import Any, ContextManager

from ..._host.mounts import read_mounts
from ..._host.places import locate
from ..apply.runner import Job, locked_job
from ..errors import ContainerError
from ..model import FROZEN, RUNNING, STOPPED, Actual
from ..observe.containers import observe_one
from ..observe.host import Host
from ..observe.neighbours import neighbours
from ..run import manage_containers
from ..selection import Selected
from .model import Request
from .steps import HANDLERS

TASK_STATES = {RUNNING: "started", FROZEN: "frozen", STOPPED: "stopped"}


class Side:
    """One host of a move. Each public method of a subclass is a step of the module, and returns its result keys."""

    def __init__(self, request: Request, host: Host) -> None:
        self.request = request
        self.host = host
        self.location = request.location
        self.outcome = Selected(request.location, named=True)

    def observe(self) -> Actual:
        return observe_one(self.location, self.host)

    def users_of(self, source: str) -> tuple[str, ...]:
        """The other containers on this host that use a mount's source."""
        place = locate(source, read_mounts(os.getpid()))
        return tuple(user.name for user in neighbours(self.host).sharing(place, self.location))

    def locked(self) -> ContextManager[Job]:
        return locked_job(self.outcome, self.host, HANDLERS)

    def converge(self, *, dry_run: bool = False, **options: Any) -> None:
        """Does what a task of lxc_container_ext would, with all its checks. That takes the container's lock itself."""
        params = {"name": self.location.name, "lxc_path": self.location.lxc_path, "parallel": 1, **options}
        result = manage_containers(params, check_mode=dry_run or self.host.predicting)
        if not dry_run:
            self.outcome.actions += result["lxc_container"]["actions"]
            self.outcome.warnings += result["warnings"]
        if result.get("failed"):
            raise ContainerError(result["lxc_container"]["msg"])
