"""What kubelet and its runtime say exists on this node."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass, field
from typing import Iterator

from .._host.errors import BerthError
from .._host.files import list_directory, read_text
from .._host.processes import Process, command_line, process
from . import grpc
from .cri import Cri, running_runtimes
from .daemons import find_daemons
from .docker_api import Docker, running_docker
from .docker_owners import ENDED


@dataclass
class Census:
    kubelet: Process
    pods_directory: str
    pod_names: dict[str, str] = field(default_factory=dict)  # by UID, of each pod that has a sandbox
    ready_pods: set[str] = field(default_factory=set)
    unfinished: set[str] = field(default_factory=set)  # ids of containers and sandboxes that have not ended
    driver: str | None = None  # only if kubelet and its runtime are known to agree on it
    clients: list[Cri] = field(default_factory=list)  # the CRI runtimes that answered

    def has_pod(self, uid: str) -> bool:
        """Kubelet keeps a pod's directory until it has forgotten the pod and unmounted its volumes."""
        return uid in self.pod_names or os.path.isdir(f"{self.pods_directory}/{uid}")

    def is_current(self) -> bool:
        now = process(self.kubelet.pid)
        return now is not None and now.started == self.kubelet.started and now.state != "Z"


def take_census() -> Census:
    """Raises BerthError wherever the answer would be a guess."""
    pid = find_daemons(["kubelet"]).get("kubelet")
    kubelet = process(pid) if pid else None
    if not kubelet:
        raise BerthError("kubelet is not running, so it cannot be told which pods exist")
    settings = KubeletSettings(kubelet)
    census = Census(kubelet, f"/proc/{kubelet.pid}/root{settings.flags.get('--root-dir', '/var/lib/kubelet')}/pods")
    drivers = list(_ask_runtimes(census, settings))
    if not drivers:
        raise BerthError("kubelet's container runtime is not running, so it cannot confirm that a pod is gone")
    known = list_directory(census.pods_directory)
    if not os.path.isdir(census.pods_directory) or (census.ready_pods and census.ready_pods.isdisjoint(known)):
        raise BerthError(f"{census.pods_directory} does not hold the pods that are running")
    if settings.is_in_force() and (settings.value("--cgroup-driver", "cgroupDriver") or "cgroupfs") == drivers[0]:
        census.driver = drivers[0]
    return census


class KubeletSettings:
    """A running kubelet's flags, and the plain one-line values of its config files."""

    def __init__(self, kubelet: Process) -> None:
        words = [part for word in command_line(kubelet.pid) for part in word.split("=", 1)]
        self.flags = dict(zip(words, words[1:]))
        self._kubelet = kubelet
        root = f"/proc/{kubelet.pid}/root"
        self._files = [root + self.flags["--config"]] if "--config" in self.flags else []
        if folder := self.flags.get("--config-dir"):
            self._files += [
                f"{root}{folder}/{name}" for name in list_directory(root + folder) if name.endswith(".conf")
            ]

    def value(self, flag: str, key: str) -> str | None:
        setting = re.compile(rf"""^(?:[^#\n]*[\s{{,])?["']?{key}["']?\s*:\s*["']?([^\s"',}}]+)""", re.MULTILINE)
        written = [value for path in self._files for value in setting.findall((read_text(path) or "").lstrip("\ufeff"))]
        return self.flags.get(flag) or (written[-1] if written else None)

    def is_in_force(self) -> bool:
        """False if a file was edited after kubelet read it."""
        age = time.clock_gettime(time.CLOCK_BOOTTIME) - self._kubelet.started / os.sysconf("SC_CLK_TCK")
        started = time.time() - age + 0.02  # a process's start is rounded down to a clock tick
        return all(os.path.exists(path) and os.stat(path).st_mtime <= started for path in self._files)


def _ask_runtimes(census: Census, settings: KubeletSettings) -> Iterator[str | None]:
    """Fills the census, and gives the cgroup driver of each runtime that may be kubelet's."""
    endpoint = settings.value("--container-runtime-endpoint", "containerRuntimeEndpoint")
    docker = running_docker()
    if settings.flags.get("--container-runtime") == "docker" or "docker" in (endpoint or ""):
        if docker:
            yield _ask_docker(census, docker)
    elif endpoint:
        yield _ask_cri(census, Cri(endpoint))
    else:
        # The default was Docker up to kubelet 1.23, and is containerd now. Only the one in use has pods.
        drivers = {}
        for name, cri in running_runtimes().items():
            try:
                drivers[name] = _ask_cri(census, cri)
            except grpc.RpcError as error:
                if error.code != grpc.UNIMPLEMENTED:
                    raise
        if docker and not census.ready_pods:
            drivers["docker"] = _ask_docker(census, docker)
            if census.ready_pods:
                drivers = {"docker": drivers["docker"]}
        if drivers:
            agreed = set(drivers.values())
            yield agreed.pop() if len(agreed) == 1 else None


def _ask_cri(census: Census, cri: Cri) -> str | None:
    census.unfinished.update(container.id for container in cri.containers() if container.state != "exited")
    for sandbox in cri.sandboxes():
        census.pod_names[sandbox.uid] = sandbox.name
        if sandbox.ready:
            census.ready_pods.add(sandbox.uid)
            census.unfinished.add(sandbox.id)
    census.clients.append(cri)
    return cri.cgroup_driver() or _containerd_driver(cri)


def _containerd_driver(cri: Cri) -> str | None:
    """Before version 2, containerd tells it only as part of its configuration."""
    config = cri.status().get("config")
    if not isinstance(config, dict) or "containerd" not in config:
        return None
    section = config["containerd"]
    handler = (section.get("runtimes") or {}).get(section.get("defaultRuntimeName")) or {}
    uses_systemd = (handler.get("options") or {}).get("SystemdCgroup") or config.get("systemdCgroup")
    return "systemd" if uses_systemd else "cgroupfs"


def _ask_docker(census: Census, docker: Docker) -> str | None:
    for container in docker.containers(stopped_too=True):
        labels = container.get("Labels") or {}
        uid = labels.get("io.kubernetes.pod.uid")
        if container["State"] not in ENDED:
            census.unfinished.add(container["Id"])
        if uid:
            census.pod_names[uid] = labels.get("io.kubernetes.pod.name", uid)
            if container["State"] == "running":
                census.ready_pods.add(uid)
    return docker.info().get("CgroupDriver")
