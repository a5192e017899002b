"""Which programs a host or an image has, and what their files say."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Dict, Optional, Tuple

from .._changes.tree import Tree
from .._host.commands import run
from .._host.errors import BerthError
from .config import Config
from .containerd.config import CONFIG_TOML, ContainerdConfig
from .crio import CRIO_CONF, CrioConfig
from .docker.config import DAEMON_JSON, SNAP_DAEMON_JSON, SNAP_UNIT, DockerConfig
from .kubelet.config import USUAL_FILES, KubeletConfig
from .launch import Launch, read_launch, unit_files

Releases = Dict[str, Optional[Tuple[int, ...]]]

EKS_CONTAINERD_CONFIG = "/etc/eks/containerd/containerd-config.toml"
PROGRAMS = {"containerd": "containerd", "docker": "dockerd", "crio": "crio", "kubelet": "kubelet"}
_TRACES = {
    "containerd": (CONFIG_TOML, EKS_CONTAINERD_CONFIG),
    "docker": (DAEMON_JSON, SNAP_DAEMON_JSON),
    "crio": (CRIO_CONF, f"{CRIO_CONF}.d"),
    "kubelet": USUAL_FILES,
}
_DISTRIBUTIONS = {
    "k3s": ("/var/lib/rancher/k3s/", "/run/k3s/"),
    "RKE2": ("/var/lib/rancher/rke2/",),
    "MicroK8s": ("/var/snap/microk8s/",),
}


@dataclass
class Installation:
    tree: Tree
    offline: bool  # no program may be run or asked
    docker_default: str | None = None
    command_lines: dict[str, list[str]] = field(default_factory=dict)  # of the daemons that run
    releases: Releases = field(default_factory=dict)

    def unit(self, name: str) -> str:
        if name == "docker" and self.tree.exists(SNAP_DAEMON_JSON):
            return "docker.service" if unit_files(self.tree, "docker.service") else SNAP_UNIT
        return f"{name}.service"

    def config(self, name: str) -> Config | None:
        """None if the program is not installed. Files that cannot be used give a config with a refusal."""
        launch = Launch(PROGRAMS[name], self.unit(name))
        try:
            launch = read_launch(self.tree, launch.program, launch.unit, self.command_lines.get(name, ()))
            self._refuse_generated(name, launch)
            if not (launch.binary or launch.files or name in self.command_lines or self._has_files(name)):
                return None
            if name == "docker":
                return DockerConfig(self.tree, launch, self.docker_default)
            if name == "containerd":
                return ContainerdConfig(self.tree, launch, self.release(name, launch))
            return CrioConfig(self.tree, launch) if name == "crio" else KubeletConfig(self.tree, launch)
        except BerthError as error:
            unusable = Config(self.tree, launch)
            unusable.refusal, unusable.source = str(error), "unknown"
            return unusable

    def release(self, name: str, launch: Launch) -> tuple[int, ...] | None:
        if name not in self.releases and launch.binary:
            if not self.offline:
                self.releases[name] = parse_release(run([launch.binary, "--version"]).stdout)
            elif name == "containerd":  # Go leaves the names of modules in a program
                marks = {b"github.com/containerd/containerd/v2/": (2, 0), b"github.com/containerd/containerd/": (1, 7)}
                self.releases[name] = marks.get(self.tree.contains(launch.binary, *marks) or b"")
        return self.releases.get(name)

    def runtime_of(self, kubelet: KubeletConfig, configs: dict[str, Config]) -> str:
        """The name of kubelet's runtime, or its endpoint if that is none known here."""
        if kubelet.launch.value("container-runtime") == "docker":
            return "docker"
        endpoint = kubelet.setting("containerRuntimeEndpoint")
        if not endpoint:
            return "docker" if "docker" in configs and self._talks_to_docker(kubelet, configs) else "containerd"
        path = self.tree.resolve(endpoint.replace("unix://", "", 1))
        for name, config in configs.items():
            if isinstance(config, (ContainerdConfig, CrioConfig)) and self.tree.resolve(config.socket) == path:
                return name
        return next((name for name in ("containerd", "crio", "docker") if name in os.path.basename(path)), endpoint)

    def _talks_to_docker(self, kubelet: KubeletConfig, configs: dict[str, Config]) -> bool:
        """Until 1.23 that was the default."""
        if kubelet.launch.binary:
            return bool(self.tree.contains(kubelet.launch.binary, b"k8s.io/kubernetes/pkg/kubelet/dockershim"))
        return "containerd" not in configs or bool(configs["containerd"].not_applicable)

    def _has_files(self, name: str) -> bool:
        return any(map(self.tree.exists, _TRACES[name]))

    def _refuse_generated(self, name: str, launch: Launch) -> None:
        named = " ".join(filter(None, [launch.path("config", "c"), launch.value("container-runtime-endpoint")]))
        for distribution, folders in _DISTRIBUTIONS.items():
            embedded = name in ("kubelet", "containerd") and not launch.files and self.tree.exists(folders[0])
            if embedded or any(folder in named for folder in folders):
                raise BerthError(
                    f"{distribution} writes the configuration of its {name} anew at each start, which would undo "
                    f"an edit; set the driver in {distribution}'s own options or template"
                )


def parse_release(text: str) -> tuple[int, ...] | None:
    match = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, match.groups())) if match else None
