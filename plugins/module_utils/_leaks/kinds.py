"""The kinds of leaked cgroups, and the class that checks each kind."""

from __future__ import annotations

from .lxc.owners import LxcOwners
from .model import Kind

KINDS = ["lxc", "docker", "kubernetes"]


def owners(kind: str) -> Kind:
    """The checker of one kind. The runtimes' clients are compiled only for a task that needs them."""
    if kind == "lxc":
        return LxcOwners()
    from .docker import DockerOwners
    from .pods import PodOwners

    return DockerOwners() if kind == "docker" else PodOwners()
