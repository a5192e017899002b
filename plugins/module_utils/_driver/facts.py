"""What the planner needs to know beyond the node. It is read only for the components and steps concerned."""

from __future__ import annotations

from typing import Collection

from .._host.errors import BerthError
from .._runtimes.clients.docker_api import POD_MEMBER, Docker, socket_of
from .._runtimes.config import SYSTEMD
from .._runtimes.docker.config import is_slice
from .._runtimes.node import Node
from .._runtimes.runtime import Runtime
from . import eks
from .model import Draft, Obstacles, Plan, Request


def draft_edits(node: Node, request: Request, selected: Collection[str]) -> Draft:
    """Edits the files in memory, and reads each component's back as its program would."""
    installation, tree = node.installation, node.installation.tree
    edited, warnings = {}, []
    for name in selected:
        earlier = dict(tree.edits)
        # Two programs may share an environment file, in which an edit moves the other's flags.
        component = _read_again(node.components[name]) if earlier else node.components[name]
        warnings += component.edit(request.driver, request.exclude_handlers)
        if tree.edits != earlier:
            edited[name] = _read_again(component).config
    if installation.offline:
        eks.edit_templates(installation, selected, request.driver, request.exclude_handlers)
    if {"containerd", "kubelet"} & set(selected):
        warnings += eks.boot_warnings(installation, request.driver)
    return Draft(list(tree.edits.values()), edited, warnings)


def find_obstacles(node: Node, request: Request, plan: Plan) -> Obstacles:
    """Asks the daemons that the plan touches whether it can work."""
    answering = {
        name: component
        for name, component in node.components.items()
        if name in plan.restarts and component.service.pid and not (component.probe_error or node.installation.offline)
    }
    docker = answering.get("docker")
    parents = _foreign_parents(docker.service.pid, request.timeout) if docker and request.driver == SYSTEMD else []
    if not request.restart_services:
        return Obstacles(parents)
    rejections = {name: component.validate() for name, component in answering.items() if not component.config.refusal}
    client = node.runtime.client if node.runtime and plan.pods else None
    stuck = []
    if client and not client.network_ready():
        stuck = [pod.name for pod in plan.pods if pod.running and not client.on_host_network(pod.id)]
    return Obstacles(parents, rejections, stuck)


def _read_again(component: Runtime) -> Runtime:
    found = component.find(component.installation)
    if found is None:
        raise BerthError(f"{component.name} was removed while its files were being read; run again")
    return found


def _foreign_parents(pid: int, timeout: float) -> list[str]:
    docker, rejected = Docker(socket_of(pid), pid, timeout=timeout), []
    for item in docker.containers(stopped_too=True):
        details = None if POD_MEMBER in (item.get("Labels") or {}) else docker.inspect(item["Id"])
        if details and not is_slice(details["HostConfig"].get("CgroupParent") or ""):
            rejected.append(f"{details['Name'].lstrip('/')} ({details['HostConfig']['CgroupParent']})")
    return rejected
