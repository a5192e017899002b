"""CRI-O's driver, which is read but never edited."""

from __future__ import annotations

from .._changes.tree import Tree
from .._formats import toml
from .._formats.command_line import plain
from .clients.cri import SOCKETS
from .config import DEFAULT, SYSTEMD, Config
from .containerd.files import dig
from .launch import Launch, describe_flag
from .runtime import CriRuntime

CRIO_CONF = "/etc/crio/crio.conf"
_VARIABLE = "CONTAINER_CGROUP_MANAGER"


class CrioConfig(Config):
    def __init__(self, tree: Tree, launch: Launch) -> None:
        super().__init__(tree, launch)
        main = launch.path("config", "c") or plain(launch.variable(tree, "CONTAINER_CONFIG")) or CRIO_CONF
        directory = launch.path("config-dir", "d") or plain(launch.variable(tree, "CONTAINER_CONFIG_DIR"))
        # CRI-O reads every file in the directory, whatever its extension.
        self.inputs = [main, *tree.walk(directory or f"{CRIO_CONF}.d")]
        value, source, self.socket = SYSTEMD, DEFAULT, SOCKETS["crio"]
        for path in self.inputs:
            data = toml.parse(tree.read(path) or "", path).data
            self.socket = str(dig(data, "crio", "api", "listen") or self.socket)
            if dig(data, "crio", "runtime", "cgroup_manager") is not None:
                value, source = dig(data, "crio", "runtime", "cgroup_manager"), path
        flags = [("--cgroup-manager", flag) for flag in launch.values("cgroup-manager")]
        for name, traced in [(_VARIABLE, launch.variable(tree, _VARIABLE)), *flags]:
            if traced:
                value, source = plain(traced), describe_flag(name, traced)
        self.set_driver(value, source)
        self.socket = launch.value("listen") or self.socket


class Crio(CriRuntime):
    name = program = "crio"
    traces = (CRIO_CONF, f"{CRIO_CONF}.d")

    def read(self, launch: Launch) -> Config:
        return CrioConfig(self.installation.tree, launch)
