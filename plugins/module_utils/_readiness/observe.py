"""Reads the node, and what runs on it."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from .._changes.tree import Tree
from .._host.files import read_text
from .._runtimes.config import DEFAULT
from .._runtimes.containerd import files
from .._runtimes.containerd.config import ContainerdConfig
from .._runtimes.launch import find_program
from .._runtimes.node import ObservedNode
from .._runtimes.observation import observe
from . import upstream
from .containers import observe_containers
from .guests import observe_guests
from .model import KubeletFacts, NodeFacts, Workloads
from .programs import running_programs
from .versions import find_systemd, kernel_release, parse_version, program_version, systemd_version

_TIMEOUT = 20
_OTHER_PROGRAMS = {"runc": "runc", "crun": "crun", "lxc": "lxc-start"}


def observe_host(tree: Tree) -> NodeFacts:
    node = observe(tree.root or "/", timeout=_TIMEOUT)
    components, mode = node.components, node.installation.cgroup_mode
    unread = {name: each.config.refusal for name, each in components.items() if each.config.refusal}
    docker = components.get("docker")
    return NodeFacts(
        mode=mode,
        versions=_versions(node, tree),
        controllers=_controllers(mode),
        unlisted_controllers=() if tree.root else unlisted_controllers(read_text("/proc/cgroups") or ""),
        v2_is_backported=upstream.V2_BACKPORTED_KERNEL in kernel_release(tree),
        kubelet=_kubelet(node),
        drivers={name: each.configured for name, each in components.items()},
        docker_has_default_driver=docker is not None and docker.config.source == DEFAULT,
        without_cri={
            name: each.config.not_applicable for name, each in node.runtimes.items() if each.config.not_applicable
        },
        containerd_tables=list(_containerd_tables(node, tree)),
        unread=unread,
    )


def observe_workloads(tree: Tree, lxc_path: str | None) -> Workloads:
    """In an image nothing runs, so only LXC guests are read."""
    found = Workloads()
    if not tree.root:
        observe_containers(found)
    observe_guests(tree, lxc_path, found)
    if not tree.root:
        found.programs = running_programs(found.names)
    return found


def unlisted_controllers(proc_cgroups: str) -> list[str]:
    listed = {name for line in proc_cgroups.splitlines() for name in line.split()[:1]}
    return [name for name in upstream.OPENJDK_WITHOUT if name not in listed]


def _versions(node: ObservedNode, tree: Tree) -> dict[str, str | None]:
    versions = {"kernel": parse_version(kernel_release(tree))}
    if systemd := find_systemd(tree):
        versions["systemd"] = systemd_version(tree, systemd)
    for name, component in node.components.items():
        versions[name] = program_version(tree, name, component.config.launch.binary)
    for name, program in _OTHER_PROGRAMS.items():
        if path := find_program(tree, program):
            versions[name] = program_version(tree, name, path)
    if node.runtimes and "crun" not in versions:  # a runtime starts its containers with one of the two
        versions.setdefault("runc", None)
    return versions


def _controllers(mode: str | None) -> frozenset[str] | None:
    """The controllers that the kernel has enabled."""
    if mode is None:
        return None
    if mode == "v2":
        return frozenset((read_text("/sys/fs/cgroup/cgroup.controllers") or "").split())
    rows = (line.split() for line in (read_text("/proc/cgroups") or "").splitlines())
    return frozenset(row[0] for row in rows if row[-1:] == ["1"])


def _kubelet(node: ObservedNode) -> KubeletFacts | None:
    settings = node.kubelet.settings if node.kubelet else None
    if settings is None or not node.runtime_name:
        return None
    fails, singly = (
        "".join(settings.layers(key, flag)[-1:]).lower()
        for key, flag in (("failCgroupV1", "fail-cgroupv1"), ("singleProcessOOMKill", "single-process-oom-kill"))
    )
    fatal = {"failCgroupV1: true": fails == "true", "singleProcessOOMKill: false": singly == "false"}
    return KubeletFacts(
        runtime=node.runtime_name,
        dockershim=node.runtime_name == "docker" and "cri-dockerd" not in settings.setting("containerRuntimeEndpoint"),
        allows_v1=fails == "false",
        kills_singly=singly == "true",
        only_on_v2=[setting for setting, is_set in fatal.items() if is_set],
    )


def _containerd_tables(node: ObservedNode, tree: Tree) -> Iterator[tuple[str, Mapping[str, Any]]]:
    config = node.runtimes["containerd"].config if "containerd" in node.runtimes else None
    if not isinstance(config, ContainerdConfig):
        return
    for file in files.load(tree, config.path, config.release):
        for plugin in (files.SHORT, files.GRPC, files.RUNTIME, files.IMAGES):
            if isinstance(table := files.dig(file.data, "plugins", plugin), dict):
                yield file.path, table
