"""Lists the workloads that a reboot would stop, and which of them must run again afterwards."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Iterator

from .._changes.tree import Tree
from .._host.errors import BerthError
from .._host.paths import status
from .._limits.model import KINDS
from .._limits.observe import describe_limits
from .._lxc.configs import read_config
from .._lxc.location import Location
from .._lxc.observe.instances import find_instances
from .._readiness.guests import every_guest
from .._runtimes.clients.docker_api import Docker
from .._runtimes.node import ObservedNode
from .._runtimes.workloads import CONTAINER, STATIC_POD


@dataclass
class Census:
    disrupted: list[dict[str, Any]] = field(default_factory=list)
    containers: dict[str, str] = field(default_factory=dict)
    paused: list[str] = field(default_factory=list)
    guests: list[str] = field(default_factory=list)
    static_pods: list[str] = field(default_factory=list)


def take_census(node: ObservedNode) -> Census:
    census = Census()
    for component in node.components.values():
        if component.probe_error:
            raise BerthError(f"cannot tell which workloads a reboot would stop, because {component.probe_error}")
    for pod in (pod for pod in node.pods if pod.running):
        census.disrupted.append({"kind": pod.kind, "name": pod.name})
        if pod.kind == STATIC_POD:
            census.static_pods.append(pod.name)
    docker = docker_of(node)
    for container in node.containers:
        if details := docker and docker.inspect(container.id):
            lost = bool(details["HostConfig"].get("AutoRemove"))
            census.disrupted.append({"kind": CONTAINER, "name": container.name, "lost": lost})
            # A container that keeps exiting is left to its restart policy, and is not blamed on the new mode.
            if not (lost or container.orchestrated or details["State"].get("Restarting")):
                census.containers[container.id] = container.name
                if details["State"].get("Paused"):
                    census.paused.append(container.id)
    for location in _running_guests():
        config, lxc_path = read_config(location.file("config")), status(location.lxc_path)
        lost = config is None or config.get("lxc.ephemeral") == "1"
        census.disrupted.append({"kind": "lxc", "name": location.name, "lost": lost})
        if not lost and lxc_path and not lxc_path.st_uid:  # root must not start a user's container
            census.guests.append(location.directory)
    return census


def docker_of(node: ObservedNode) -> Docker | None:
    client = node.runtimes["docker"].client if "docker" in node.runtimes else None
    return client if isinstance(client, Docker) else None


def read_limits() -> Iterator[tuple[str, dict[str, Any]]]:
    """A description of each container limit, with its finding. The descriptions are stored in reboot.json."""
    for finding in describe_limits([kind for kind in KINDS if kind != "unit"], None)["findings"]:
        # On v2, any reload of systemd removes Docker's swap limit, so the reboot is not to blame.
        if (finding["kind"], finding["limit"]) != ("docker", "swap"):
            yield "the {limit} limit of the {kind} container {owner}".format(**finding), finding


def _running_guests() -> list[Location]:
    instances = find_instances(every_guest(Tree()))
    return sorted((instance.location for instance in instances.values()), key=lambda location: location.directory)
