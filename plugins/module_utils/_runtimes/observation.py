"""Reads a host's config files and services, and queries its daemons."""

from __future__ import annotations

from .._cgroups.hierarchies import cgroup_mode, find_hierarchies
from .._changes.tree import Tree
from .._host import paths, systemd
from .._host.errors import BerthError
from .._host.processes import command_line
from .containerd.runtime import Containerd
from .crio import Crio
from .docker.runtime import Dockerd
from .installation import CRI_DOCKER, Installation, Service
from .kubelet.runtime import Kubelet
from .node import ObservedNode
from .runtime import Runtime
from .services import read_services

RUNTIMES: tuple[type[Runtime], ...] = (Containerd, Dockerd, Crio)

_COMPONENTS: tuple[type[Runtime], ...] = (*RUNTIMES, Kubelet)
_PROGRAMS = {**{kind.name: kind.program for kind in _COMPONENTS}, CRI_DOCKER: "cri-dockerd"}
_MAX_TIMEOUT = 30  # seconds


def observe(
    root: str = "/",
    *,
    offline: bool = False,
    driver: str | None = None,
    earlier: Installation | None = None,
    timeout: float = _MAX_TIMEOUT,
) -> ObservedNode:
    """Reads the host, or the image at `root`. The target `driver` only avoids a slow query of kubelet's version.

    An `earlier` observation supplies the versions, and the flags of a daemon that has been stopped since.
    """
    if not paths.is_directory(root):
        raise BerthError(f"root: {root} is not a directory", option="root")
    installation = _installation(Tree(root), offline, earlier)
    runtimes = {found.name: found for found in (kind.find(installation) for kind in RUNTIMES) if found}
    kubelet = Kubelet.find(installation)
    if kubelet:
        kubelet.choose_runtime(runtimes)
    if not installation.offline:
        for runtime in runtimes.values():
            _ask(runtime, min(timeout, _MAX_TIMEOUT))
        if kubelet:
            kubelet.check_following(driver)
            if kubelet.service.pid:
                kubelet.ask(timeout)
    return ObservedNode(installation, runtimes, kubelet)


def _installation(tree: Tree, offline: bool, earlier: Installation | None) -> Installation:
    releases, command_lines = (earlier.releases, dict(earlier.command_lines)) if earlier else ({}, {})
    units = {**{kind.name: kind.unit(tree) for kind in _COMPONENTS}, CRI_DOCKER: f"{CRI_DOCKER}.service"}
    if tree.root:
        services = {name: Service(unit) for name, unit in units.items()}
        return Installation(tree, services, offline=True, has_systemd=_boots_systemd(tree), releases=releases)
    services = read_services(units, _PROGRAMS, ask_systemd=not offline and systemd.is_running())
    command_lines.update((name, command_line(service.pid)) for name, service in services.items() if service.pid)
    return Installation(
        tree,
        services,
        offline=offline,
        has_systemd=_boots_systemd(tree) if offline else systemd.is_running(),
        cgroup_mode=cgroup_mode(find_hierarchies()),
        command_lines=command_lines,
        releases=releases,
    )


def _boots_systemd(tree: Tree) -> bool:
    """Whether an image has systemd, or no init yet."""
    return any(map(tree.exists, ("/usr/lib/systemd/systemd", "/lib/systemd/systemd"))) or not tree.exists("/sbin/init")


def _ask(runtime: Runtime, timeout: float) -> None:
    if not runtime.service.pid:
        return
    if runtime.service.stopping:  # a connection now would make systemd start it again
        runtime.probe_error = f"{runtime.name} is being stopped; try again when it has stopped"
        return
    try:
        runtime.ask(timeout)
    except BerthError as error:
        runtime.probe_error = f"{runtime.name} is running but does not answer: {error}"
