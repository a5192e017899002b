"""Edits the cgroup drivers' files for the next boot. Nothing is restarted: the reboot applies the edits."""

from __future__ import annotations

from .._driver import model
from .._driver.facts import checked_plan
from .._host.errors import BerthError
from .._runtimes.config import DEFAULT
from .._runtimes.docker.config import DockerConfig
from .._runtimes.node import ObservedNode
from .model import Request


def draft_drivers(node: ObservedNode, request: Request, *, changes_version: bool) -> list[str]:
    """Puts the edits into the node's tree, and returns warnings."""
    tree, warnings = node.installation.tree, []
    if model.DriverJournal.load(tree):
        raise BerthError("a switch of the cgroup driver was interrupted here; run that switch again first")
    if request.driver and set(node.components) & set(request.components or model.EDITABLE):
        wanted = model.Request(
            request.driver,
            request.components,
            exclude_handlers=request.exclude_handlers,
            restart_services=False,
            root=request.root,
        )
        plan, _obstacles = checked_plan(node, wanted)
        warnings = plan.warnings
    docker = node.runtimes.get("docker")
    if changes_version and docker and docker.configured and not docker.config.refusal:
        # Docker's default follows the mode, so the reboot alone would make it differ from kubelet's driver.
        drafted = type(docker).find(node.installation) or docker
        if drafted.config.source == DEFAULT:
            DockerConfig(tree, drafted.config.launch, None).edit(docker.configured, ())
    return warnings


def drivers_left(node: ObservedNode, request: Request) -> list[str]:
    """The warnings for a host that needs no reboot. containerd's driver matters only through kubelet's."""
    names = [name for name in ("docker", "kubelet") if name in (request.components or model.EDITABLE)]
    return [
        f"{name} stays on {component.configured}, as no reboot is needed; use the switch_cgroup_driver playbook"
        for name, component in node.components.items()
        if request.driver and name in names and component.configured not in (None, request.driver)
    ]
