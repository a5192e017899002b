"""Plans a switch on a host. Additional facts are read only for the components and steps involved."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection

from .._changes.tree import Tree
from .._changes.writable import write_obstacle
from .._host.errors import BerthError
from .._runtimes.clients.docker_api import Docker, socket_of
from .._runtimes.config import SYSTEMD
from .._runtimes.docker.config import is_slice
from .._runtimes.node import ObservedNode
from .._runtimes.runtime import Runtime
from . import eks
from .containers import inspect_all, keeps_temporary_containers
from .model import Draft, DriverJournal, Obstacles, Plan, Request
from .plan import plan_switch, select
from .refusals import check_plan
from .rewriters import rewrite_warnings


def checked_plan(node: ObservedNode, request: Request, due: Collection[str] = ()) -> tuple[Plan, Obstacles]:
    """The plan, whose edits are put into the node's tree. Raises if the switch is refused."""
    selection = select(node, request)
    plan = plan_switch(node, request, selection, _draft_edits(node, request, selection.names), due)
    obstacles = _find_obstacles(node, request, plan)
    check_plan(node, request, plan, obstacles)
    return plan, obstacles


def _draft_edits(node: ObservedNode, request: Request, selected: Collection[str]) -> Draft:
    """Edits the files in memory, and rereads each component's files as its program would."""
    installation, tree = node.installation, node.installation.tree
    edited, warnings = {}, []
    unrelated = set(tree.edits)  # such as the boot loader's files
    for name in selected:
        earlier = dict(tree.edits)
        # Two programs may share an environment file, in which an edit moves the other's flags.
        component = _read_again(node.components[name]) if earlier else node.components[name]
        if component.config.cri_disabled:  # selected only with enable_cri
            component.config.enable_cri()
            component = _read_again(component)
        warnings += component.config.edit(request.driver, request.exclude_handlers)
        if tree.edits != earlier:
            edited[name] = _read_again(component).config
    if installation.offline:
        eks.edit_templates(installation, selected, request.driver, request.exclude_handlers)
    if {"containerd", "kubelet"} & set(selected):
        warnings += eks.boot_warnings(installation, request.driver)
    own = [edit for path, edit in tree.edits.items() if path not in unrelated]
    warnings += rewrite_warnings(tree, own, request.driver)
    return Draft(list(tree.edits.values()), edited, warnings)


def _find_obstacles(node: ObservedNode, request: Request, plan: Plan) -> Obstacles:
    """Checks with the affected daemons whether the plan can work."""
    answering = {
        name: component
        for name, component in node.components.items()
        if name in plan.restarts and component.service.pid and not (component.probe_error or node.installation.offline)
    }
    docker = answering.get("docker")
    found = _docker_obstacles(docker.service.pid, request) if docker else Obstacles()
    found = replace(found, unwritable=_unwritable(node.installation.tree, plan))
    if not request.restart_services:
        return replace(found, lost=())
    rejections = {name: component.validate() for name, component in answering.items() if not component.config.refusal}
    client = node.runtime.client if node.runtime and plan.pods else None
    stuck = []
    if client and not client.network_ready():
        stuck = [pod.name for pod in plan.pods if pod.running and not client.on_host_network(pod.id)]
    return replace(found, rejections=rejections, stuck_pods=stuck)


def _read_again(component: Runtime) -> Runtime:
    found = component.find(component.installation)
    if found is None:
        raise BerthError(f"{component.name} was removed while its files were being read; run again")
    return found


def _docker_obstacles(pid: int, request: Request) -> Obstacles:
    docker, parents, lost = Docker(socket_of(pid), pid, timeout=request.timeout), [], []
    survive = keeps_temporary_containers(docker.info())
    for details in inspect_all(docker):
        name, settings = details["Name"].lstrip("/"), details["HostConfig"]
        if request.driver == SYSTEMD and not is_slice(settings.get("CgroupParent") or ""):
            parents.append(f"{name} ({settings['CgroupParent']})")
        if settings.get("AutoRemove") and details["State"].get("Running") and not survive:
            lost.append(name)
    return Obstacles(foreign_parents=parents, lost=lost)


def _unwritable(tree: Tree, plan: Plan) -> dict[str, str]:
    written = [edit.path for edit in plan.edits]
    if written or plan.touches_services:
        written.append(DriverJournal.path())
    return {path: reason for path in written for reason in [write_obstacle(tree.real(path))] if reason}
