"""Reads a host: its files, its services, and what its daemons say."""

from __future__ import annotations

from .._cgroups.hierarchies import cgroup_mode, find_hierarchies
from .._changes.tree import Tree
from .._host import paths, systemd
from .._host.errors import BerthError
from .._host.processes import command_line, process
from .containerd.runtime import Containerd
from .crio import Crio
from .daemons import find_daemons
from .docker.runtime import Dockerd
from .installation import CRI_DOCKER, Installation, Releases, Service
from .kubelet.runtime import Kubelet
from .node import Node
from .runtime import Runtime

RUNTIMES: tuple[type[Runtime], ...] = (Containerd, Dockerd, Crio)

_COMPONENTS: tuple[type[Runtime], ...] = (*RUNTIMES, Kubelet)
_PROGRAMS = {**{kind.name: kind.program for kind in _COMPONENTS}, CRI_DOCKER: "cri-dockerd"}
_BINDINGS = ("Requires", "BindsTo", "PartOf")
_LONGEST_ANSWER = 30  # seconds


def observe(
    root: str = "/",
    *,
    offline: bool = False,
    driver: str | None = None,
    releases: Releases | None = None,
    timeout: float = _LONGEST_ANSWER,
) -> Node:
    """Reads the host, or the image at `root`. The target `driver` and known `releases` only spare questions."""
    if not paths.is_directory(root):
        raise BerthError(f"root: {root} is not a directory")
    installation = _installation(Tree(root), offline, releases or {})
    runtimes = {found.name: found for found in (kind.find(installation) for kind in RUNTIMES) if found}
    kubelet = Kubelet.find(installation)
    if kubelet:
        kubelet.choose_runtime(runtimes)
    if not installation.offline:
        for runtime in runtimes.values():
            _ask(runtime, min(timeout, _LONGEST_ANSWER))
        if kubelet:
            kubelet.check_following(driver)
            if kubelet.service.pid:
                kubelet.ask(timeout)
    return Node(installation, runtimes, kubelet)


def _installation(tree: Tree, offline: bool, releases: Releases) -> Installation:
    units = {**{kind.name: kind.unit(tree) for kind in _COMPONENTS}, CRI_DOCKER: f"{CRI_DOCKER}.service"}
    if tree.root:
        services = {name: Service(unit) for name, unit in units.items()}
        return Installation(tree, services, offline=True, has_systemd=_boots_systemd(tree), releases=releases)
    services = _services(units, ask_systemd=not offline and systemd.is_running())
    return Installation(
        tree,
        services,
        offline=offline,
        has_systemd=_boots_systemd(tree) if offline else systemd.is_running(),
        cgroup_mode=cgroup_mode(find_hierarchies()),
        command_lines={name: command_line(service.pid) for name, service in services.items() if service.pid},
        releases=releases,
    )


def _boots_systemd(tree: Tree) -> bool:
    """Whether an image has systemd, or no init yet."""
    return any(map(tree.exists, ("/usr/lib/systemd/systemd", "/lib/systemd/systemd"))) or not tree.exists("/sbin/init")


def _services(units: dict[str, str], *, ask_systemd: bool) -> dict[str, Service]:
    properties = ("ActiveState", "MainPID", *_BINDINGS)
    states = systemd.show(list(units.values()), properties) if ask_systemd else [{} for _unit in units]
    daemons = find_daemons(_PROGRAMS.values())
    found = {}
    for (name, unit), state in zip(units.items(), states):
        main, daemon = process(int(state.get("MainPID", 0))), process(daemons.get(_PROGRAMS[name], 0))
        if main and main.name.startswith(_PROGRAMS[name]):
            daemon = main
        elif daemon and daemon.parent == daemons.get("dockerd"):  # Docker's private containerd
            daemon = None
        activity = state.get("ActiveState", "inactive")
        managed = activity != "inactive" and (daemon is None or main is not None)
        bound_to = frozenset(" ".join(state.get(binding, "") for binding in _BINDINGS).split())
        found[name] = Service(unit, daemon.pid if daemon else 0, managed, bound_to, activity == "deactivating")
    return found


def _ask(runtime: Runtime, timeout: float) -> None:
    if not runtime.service.pid:
        return
    if runtime.service.stopping:  # a connection now would make systemd start it again
        runtime.probe_error = f"{runtime.name} is being stopped; try again when it has"
        return
    try:
        runtime.ask(timeout)
    except BerthError as error:
        runtime.probe_error = f"{runtime.name} runs but does not answer: {error}"
