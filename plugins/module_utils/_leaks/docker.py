"""Decides whether the cgroups of Docker containers are in use."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any, Mapping, Sequence

from .._host.errors import BerthError
from .._host.processes import all_pids, live_process, read_proc
from .._runtimes.clients.docker_api import ENDED, Docker, running_docker
from .boundaries import namespace
from .model import Cgroup, CgroupDir, Keep, Kind, Match, Role

_CONTAINER = re.compile(r"docker-([0-9a-f]{64})\.scope|([0-9a-f]{64})")
# The cgroups of kubelet, of rootless daemons, of builds, and of daemons inside LXC containers.
_NOT_THIS_DAEMON = re.compile(r"(.*-)?kubepods(\.slice)?|user\.slice|buildkit|lxc(\.payload)?")


def judge(details: Mapping[str, Any] | None, *, other_daemon: bool) -> Keep | None:
    """Why a container's cgroup must stay. `details` are Docker's, or None if Docker does not know the id."""
    if details is None:
        return Keep("another Docker daemon is running, and may own the cgroup") if other_daemon else None
    state = details["State"]["Status"]
    return None if state in ENDED else Keep(f"the container {details['Name'].lstrip('/')} is {state}", in_use=True)


class DockerOwners(Kind):
    name = "docker"
    _docker: Docker | None = None
    _doubt: Keep | None = None

    def recognise(self, parent: CgroupDir, leaf: str) -> Match | None:
        found = _CONTAINER.fullmatch(leaf)
        if not found:
            return None
        container_id = found.group(1) or found.group(2)
        name = self._names.get(container_id)
        # Elsewhere, a bare id that Docker does not know could be any runtime's.
        if found.group(1) or name or parent.path.endswith("/docker"):
            return Match(leaf, Role.PAYLOAD, (container_id, name) if name else (container_id,))
        return None

    def may_search(self, place: CgroupDir) -> bool:
        return not _NOT_THIS_DAEMON.fullmatch(place.path.rpartition("/")[2]) and super().may_search(place)

    def observe(self, found: Sequence[Cgroup]) -> None:
        if self._doubt:
            self.warnings.append(f"no Docker cgroup was removed: {self._doubt.reason}")

    def in_use(self, cgroup: Cgroup) -> Keep | None:
        """Inspects the container: unlike a listing, an inspection waits for a start that is in progress."""
        if self._doubt or not self._docker:
            return self._doubt
        try:
            details = self._docker.inspect(cgroup.owners[0])
        except BerthError as error:
            self._doubt = Keep(str(error))
            self.warnings.append(f"some Docker cgroups could not be checked: {error}")
            return self._doubt
        return judge(details, other_daemon=details is None and self._other_daemon_runs)

    def last_check(self, cgroup: Cgroup) -> Keep | None:
        """Asks Docker again: `docker start` reuses an exited container's old directory."""
        return self.in_use(cgroup)

    @cached_property
    def _names(self) -> dict[str, str]:
        self._docker = running_docker()
        try:
            if not self._docker:
                raise BerthError("Docker is not running, so it cannot confirm that the container is gone")
            listed = self._docker.containers(stopped_too=True)
        except BerthError as error:
            self._doubt = Keep(str(error))
            return {}
        return {each["Id"]: (each.get("Names") or [each["Id"]])[0].lstrip("/") for each in listed}

    @cached_property
    def _other_daemon_runs(self) -> bool:
        named = [each.pid for each in map(live_process, all_pids()) if each and each.name == "dockerd"]
        ours = namespace(1, "pid")
        return sum(namespace(pid, "pid") == ours and "\nUid:\t0\t" in read_proc(pid, "status") for pid in named) > 1
