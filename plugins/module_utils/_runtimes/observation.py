"""Reads a host: its files, its services, and what its daemons say."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any

from .._cgroups.hierarchies import cgroup_mode, find_hierarchies
from .._changes.tree import Tree
from .._host import systemd
from .._host.commands import run
from .._host.errors import BerthError
from .._host.processes import command_line, process
from .._host.waiting import wait_until
from .clients import grpc
from .clients.cri import SOCKETS, Cri
from .clients.docker_api import Docker, socket_of
from .config import CGROUPFS, SYSTEMD
from .containerd.config import GOVERNED_TYPES, LEGACY, ContainerdConfig, is_driver_key
from .containerd.files import dig
from .crio import CrioConfig
from .daemons import find_daemons
from .installation import PROGRAMS, Installation, Releases, parse_release
from .kubelet import running as running_kubelet
from .kubelet.config import KubeletConfig
from .node import CRI_DOCKER, Component, Node, Service
from .placement import started_at
from .workloads import cri_pods, docker_workloads

_DAEMONS = {**PROGRAMS, CRI_DOCKER: "cri-dockerd"}
_BINDINGS = ("Requires", "BindsTo", "PartOf")
_PATIENCE = 30  # the most seconds for one answer of a daemon
_STARTUP = 15  # seconds for which a daemon that has just started may refuse to answer


def observe(
    root: str = "/",
    *,
    offline: bool = False,
    driver: str | None = None,
    releases: Releases | None = None,
    timeout: float = _PATIENCE,
) -> Node:
    """`driver`, at which a switch aims, and the `releases` of an earlier look only spare questions."""
    if not os.path.isdir(root):
        raise BerthError(f"root: {root} is not a directory")
    tree = Tree(root)
    installation = Installation(tree, offline=offline or bool(tree.root), releases=releases or {})
    services = {name: Service(installation.unit(name)) for name in _DAEMONS}
    mode = None if tree.root else cgroup_mode(find_hierarchies())
    if not tree.root:
        services = _services(services, ask_systemd=not offline and systemd.is_running())
        installation.command_lines = {name: command_line(one.pid) for name, one in services.items() if one.pid}
    if not installation.offline:
        installation.docker_default = SYSTEMD if mode == "v2" and systemd.is_running() else CGROUPFS
    configs = {name: config for name in PROGRAMS for config in [installation.config(name)] if config}
    components = {name: Component(config, services[name]) for name, config in configs.items()}
    node = Node(installation, components, mode, services[CRI_DOCKER])
    kubelet = configs.get("kubelet")
    if isinstance(kubelet, KubeletConfig) and not kubelet.not_applicable:
        node.runtime_name = installation.runtime_of(kubelet, configs)
    if not installation.offline:
        _ask_daemons(node, driver, min(timeout, _PATIENCE))
    return node


def _services(services: dict[str, Service], *, ask_systemd: bool) -> dict[str, Service]:
    units = [service.unit for service in services.values()]
    properties = ("ActiveState", "MainPID", *_BINDINGS)
    states = systemd.show(units, properties) if ask_systemd else [{} for _unit in units]
    daemons = find_daemons(_DAEMONS.values())
    found = {}
    for name, unit, state in zip(services, units, states):
        main, daemon = process(int(state.get("MainPID", 0))), process(daemons.get(_DAEMONS[name], 0))
        if main and main.name.startswith(_DAEMONS[name]):
            daemon = main
        elif daemon and daemon.parent == daemons.get("dockerd"):  # Docker's private containerd
            daemon = None
        activity = state.get("ActiveState", "inactive")
        managed = activity != "inactive" and (daemon is None or main is not None)
        bound_to = frozenset(" ".join(state.get(binding, "") for binding in _BINDINGS).split())
        found[name] = Service(unit, daemon.pid if daemon else 0, managed, bound_to, activity == "deactivating")
    return found


def _ask_daemons(node: Node, driver: str | None, timeout: float) -> None:
    for name, component in node.components.items():
        if name == "kubelet" or not component.service.pid:
            continue
        try:
            if component.service.stopping:  # a connection now would make systemd start it again
                component.silence = f"{name} is being stopped; try again when it has"
            elif name == "docker":
                _ask_docker(component, node.cri_docker, timeout)
            elif isinstance(component.config, (ContainerdConfig, CrioConfig)) and not component.config.not_applicable:
                _ask_cri(component, Cri(component.config.socket, timeout=timeout), with_pods=name == node.runtime_name)
        except BerthError as error:
            component.silence = f"{name} runs but does not answer: {error}"
    kubelet = node.components.get("kubelet")
    if kubelet and isinstance(kubelet.config, KubeletConfig):
        node.follows_runtime = _follows_runtime(node, kubelet.config, driver)
        kubelet.live = _kubelet_driver(node, kubelet.service.pid) if kubelet.service.pid else None


def _ask_docker(component: Component, cri_docker: Service, timeout: float) -> None:
    component.client = docker = Docker(socket_of(component.service.pid), component.service.pid, timeout=timeout)
    component.live = docker.info().get("CgroupDriver")
    component.workloads = docker_workloads(docker)
    if cri_docker.pid:
        with suppress(grpc.RpcError):
            component.answer = Cri(SOCKETS["cri-dockerd"], timeout=timeout).cgroup_driver()


def _ask_cri(component: Component, cri: Cri, *, with_pods: bool) -> None:
    config, pid = component.config, component.service.pid

    def initialised() -> bool:
        try:
            cri.status()
        except grpc.RpcError as error:
            return error.code == grpc.UNIMPLEMENTED
        return True

    try:
        status = cri.status()
    except grpc.RpcError as error:
        if error.code == grpc.DEADLINE_EXCEEDED:  # it hangs, and each further question would cost as long
            raise
        if error.code == grpc.UNIMPLEMENTED and isinstance(config, ContainerdConfig):
            if not config.faults and config.unchanged_since(started_at(pid)):
                config.not_applicable = "its CRI plugin did not load; `journalctl -u containerd` says why"
            return
        wait_until(initialised, timeout=_STARTUP)
        status = cri.status()
    component.client = cri
    component.live = component.answer = cri.cgroup_driver()
    if isinstance(config, ContainerdConfig):
        release = parse_release(cri.version()[1]) or config.release
        if release >= (1, 5):
            component.live_handlers = live_handlers(status.get("config"), release)
        elif config.unchanged_since(started_at(pid)):  # such a daemon hides its handlers' options
            component.live_handlers = dict(config.handlers)
        component.live = component.live_handlers.get(config.leading)
    if with_pods:
        component.workloads = cri_pods(cri)


def live_handlers(config: Any, release: tuple[int, ...]) -> dict[str, str | None]:
    """From the configuration in containerd's CRI status."""
    drivers: dict[str, str | None] = {}
    for name, handler in (dig(config, "containerd", "runtimes") or {}).items():
        kind, options = handler.get("runtimeType"), handler.get("options")
        if kind == LEGACY and options is None:
            drivers[name] = SYSTEMD if config.get("systemdCgroup") else CGROUPFS
        elif kind in GOVERNED_TYPES:
            values = [value for key, value in sorted((options or {}).items()) if is_driver_key(key, release)] or [False]
            drivers[name] = SYSTEMD if values[-1] is True else CGROUPFS if values[-1] is False else None
    return drivers


def _follows_runtime(node: Node, config: KubeletConfig, driver: str | None) -> bool:
    runtime = node.runtime
    if runtime is None or runtime.config.not_applicable:
        return False
    if not runtime.answer and not (isinstance(runtime.config, ContainerdConfig) and runtime.config.release >= (2,)):
        return False
    if len({config.driver, runtime.config.driver, runtime.answer, driver} - {None}) == 1 and config.driver:
        return False  # all say the same, and starting kubelet to learn its release is slow
    release = node.installation.release("kubelet", config.launch) or ()
    gate = config.feature_gate("KubeletCgroupDriverFromCRI")
    return release >= (1, 28) and (release >= (1, 31) if gate is None else gate)


def _kubelet_driver(node: Node, pid: int) -> str | None:
    """kubelet tells nobody without credentials, so the evidence is weighed, strongest first."""
    started = started_at(pid)
    placed = [pod.placement for pod in sorted(node.pods, key=lambda pod: pod.created_at) if pod.placement]
    if placed and started_at(placed[-1].pid) > started:
        return placed[-1].parent_driver
    return _driver_at_start(node, pid) or _logged_driver(pid) or (placed[-1].parent_driver if placed else None)


def _driver_at_start(node: Node, pid: int) -> str | None:
    """Holds if nothing that kubelet consulted has changed since."""
    if node.runtime:
        answering = node.cri_docker if node.runtime_name == "docker" else node.runtime.service
        if node.runtime.answer and not 0 < started_at(answering.pid) <= started_at(pid):
            return None
        if node.follows_runtime:
            return node.runtime.answer
    with suppress(BerthError):  # the files may have been broken since
        config = running_kubelet.config_of(pid)
        if config.launch.values("cgroup-driver") or config.unchanged_since(started_at(pid)):
            return config.driver
    return None


def _logged_driver(pid: int) -> str | None:
    started = int(started_at(pid))
    with suppress(BerthError):
        log = run(["journalctl", f"_PID={pid}", "--output=cat", f"--since=@{started - 1}", f"--until=@{started + 300}"])
        found = re.search(r'Node ?Config.*CgroupDriver"?:"?(systemd|cgroupfs)', log.stdout)
        return found.group(1) if found else None
    return None
