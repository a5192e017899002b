"""After the reboot: starts whatever ran before and has not restarted by itself, and checks the host's health."""

from __future__ import annotations

import os
import time
from dataclasses import replace
from typing import Any, Iterator

from .._changes import units
from .._driver.diagnosis import report
from .._driver.health import await_service, service_error
from .._host import commands
from .._host.codes import WARNING
from .._host.errors import BerthError, error_context
from .._host.waiting import wait_until
from .._host.wording import listed
from .._lxc.apply import lifecycle
from .._lxc.apply.locks import lock_container
from .._lxc.configs import read_config
from .._lxc.location import Location
from .._lxc.observe.host import Host
from .._lxc.observe.instances import find_instance
from .._runtimes.clients.docker_api import Docker
from .._runtimes.node import ObservedNode
from .._runtimes.observation import observe
from .census import docker_of, read_limits
from .model import Expectation, Request, boot_id


class Verification:
    def __init__(self, expected: Expectation, request: Request) -> None:
        self.expected, self.request = expected, request
        self.node = observe(timeout=request.timeout)
        self.started: list[str] = []

    def run(self, *, check_mode: bool) -> dict[str, Any]:
        expected, live = self.expected, self.node.installation.cgroup_mode
        if expected.boot_id == boot_id():
            raise BerthError(f"the host has not been rebooted since it was prepared for cgroup {expected.mode}")
        if live != expected.mode:
            raise BerthError(f"the host has booted with cgroup {live}, not {expected.mode}; compare /proc/cmdline")
        if not expected.verified:
            if check_mode:
                self.started = [*self._stopped_services(), *(each.name for each in self._stopped_guests())]
                self.started += [
                    expected.containers[each] for each, state in self._states() if not state.get("Running")
                ]
            else:
                self._restore_workloads()
                replace(expected, verified=True).save()
        drivers = report(self.node)
        return {
            "changed": bool(self.started),
            "live": live,
            "started": self.started,
            "components": drivers["components"],
            "problems": drivers["problems"],
        }

    def _restore_workloads(self) -> None:
        try:
            wait_until(_has_booted, timeout=self.request.timeout, longest_pause=3)  # a stuck job may be harmless
            self._observe()
            self.started += self._stopped_services()
            for name in self.expected.services:
                self._await_service(name)
            self._start_containers()
            self._start_guests()
            self._await_workloads()
            self._check_limits()
        except BerthError as error:
            raise BerthError(f"on cgroup {self.expected.mode}, {error}", changed=bool(self.started)) from None

    def _observe(self) -> ObservedNode:
        self.node = observe(timeout=self.request.timeout)
        return self.node

    def _stopped_services(self) -> list[str]:
        return [name for name in self.expected.services if not self.node.service(name).pid]

    def _await_service(self, name: str) -> None:
        timeout, booted_at = self.request.timeout, time.time() - time.monotonic()
        # Even if the unit is running: this resets the count of restarts from while its runtime was starting.
        units.control("start", self.node.service(name).unit, timeout)
        await_service(self.node, name, lambda: service_error(self._observe(), name), timeout=timeout, since=booted_at)

    def _docker(self) -> Docker | None:
        docker = docker_of(self.node)
        return docker.with_timeout(self.request.timeout) if docker else None

    def _states(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The state of each of Docker's containers that has not been removed meanwhile."""
        docker = self._docker()
        for container_id in self.expected.containers:
            if details := docker.inspect(container_id) if docker else {"State": {"Status": "unknown"}}:
                yield container_id, details["State"]

    def _start_containers(self) -> None:
        docker = self._docker()
        if docker is None:
            return
        for container_id, state in self._states():
            with error_context(f"the container {self.expected.containers[container_id]} does not start"):
                if not state["Running"]:
                    docker.request("POST", f"/containers/{container_id}/start")
                    self.started.append(self.expected.containers[container_id])
                if container_id in self.expected.paused and not state["Paused"]:
                    docker.request("POST", f"/containers/{container_id}/pause")

    def _stopped_guests(self) -> list[Location]:
        locations = (Location(os.path.basename(path), os.path.dirname(path)) for path in self.expected.guests)
        return [each for each in locations if read_config(each.file("config")) and not find_instance(each)]

    def _start_guests(self) -> None:
        host = Host()
        for location in self._stopped_guests():
            with lock_container(location), error_context(f"the LXC container {location.name}"):
                config = read_config(location.file("config"))
                if config and not find_instance(location):
                    lifecycle.start(location, config, host, timeout=self.request.timeout)
                    self.started.append(location.name)

    def _await_workloads(self) -> None:
        faults: list[str] = []

        def is_healthy() -> bool:
            faults[:] = self._faults()
            return not faults

        if not wait_until(is_healthy, timeout=self.request.timeout, longest_pause=5):
            raise BerthError(f"after {self.request.timeout:g} s {'; '.join(faults)}")

    def _faults(self) -> Iterator[str]:
        node, expected = self._observe(), self.expected
        down = [
            *(expected.containers[each] for each, state in self._states() if not _is_healthy(state)),
            *(location.name for location in self._stopped_guests()),
            *sorted(set(expected.static_pods) - {pod.name for pod in node.pods if pod.running}),
            *self._stopped_services(),
        ]
        if down:
            yield f"these are not running: {listed(down)}"
        findings = report(node)["findings"] if expected.consistent else []
        yield from (finding["reason"] for finding in findings if finding["severity"] != WARNING)

    def _check_limits(self) -> None:
        for words, finding in read_limits():
            if words in self.expected.limits and finding["verdict"] in ("not_enforced", "unsupported"):
                raise BerthError(f"{words} is no longer enforced: {finding['reason']}")


def _is_healthy(state: dict[str, Any]) -> bool:
    """Whether a container runs, or is a job that has exited successfully."""
    return state["Status"] in ("running", "paused") or (state["Status"] == "exited" and not state["ExitCode"])


def _has_booted() -> bool:
    return commands.run(["systemctl", "is-system-running"]).stdout.strip() not in ("initializing", "starting")
