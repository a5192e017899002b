"""Docker, and cri-dockerd if kubelet uses it."""

from __future__ import annotations

from contextlib import suppress

from ..._changes.tree import Tree
from ..._formats.command_line import plain
from ..._host.commands import run
from ..clients import grpc
from ..clients.cri import SOCKETS, Cri
from ..clients.docker_api import Docker, socket_of
from ..config import CGROUPFS, SYSTEMD, Config
from ..installation import CRI_DOCKER
from ..launch import Launch, unit_files
from ..placement import placed
from ..runtime import Runtime
from .config import DAEMON_JSON, SNAP_DAEMON_JSON, SNAP_UNIT, DockerConfig


class Dockerd(Runtime):
    name, program = "docker", "dockerd"
    traces = (DAEMON_JSON, SNAP_DAEMON_JSON)
    _needs_version_23 = _has_cri_dockerd = False

    @classmethod
    def unit(cls, tree: Tree) -> str:
        usual = super().unit(tree)
        return SNAP_UNIT if tree.exists(SNAP_DAEMON_JSON) and not unit_files(tree, usual) else usual

    def read(self, launch: Launch) -> Config:
        installation = self.installation
        default = SYSTEMD if installation.cgroup_mode == "v2" and installation.has_systemd else CGROUPFS
        config = DockerConfig(installation.tree, launch, None if installation.offline else default)
        self._needs_version_23 = config.needs_docker_23
        self._has_cri_dockerd = bool(unit_files(installation.tree, installation.services[CRI_DOCKER].unit))
        return config

    def ask(self, timeout: float) -> None:
        self.client = docker = Docker(socket_of(self.service.pid), self.service.pid, timeout=timeout)
        self.live = docker.info().get("CgroupDriver")
        self.workloads = placed(docker.workloads())
        if self.installation.services[CRI_DOCKER].pid:
            with suppress(grpc.RpcError):
                self.answer = Cri(SOCKETS["cri-dockerd"], timeout=timeout).cgroup_driver()

    @property
    def can_run_pods(self) -> bool:
        return self._has_cri_dockerd

    def validate(self) -> str:
        launch = self.config.launch
        if not launch.binary:
            return ""
        if (self.release() or ()) >= (23,):
            done = run([launch.binary, "--validate", *map(plain, launch.words)])
            return done.stderr.strip()[-500:] if done.rc else ""
        if self._needs_version_23:
            return f"Docker before 23 cannot read {self.config.path}, which is empty or has a byte order mark"
        return ""
