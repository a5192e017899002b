"""Docker's driver: the exec option native.cgroupdriver, as a flag or in daemon.json."""

from __future__ import annotations

import re
from typing import Collection

from ..._changes.tree import Tree
from ..._formats import json_text
from ..._formats.command_line import plain
from ..._formats.source_text import BOM, from_utf16, stored_like
from ..._host.errors import BerthError
from ..config import DEFAULT, SYSTEMD, Config, gpu_warning
from ..launch import Launch, append_flag, describe_flag, replace_values

SNAP_UNIT = "snap.docker.dockerd.service"
DAEMON_JSON = "/etc/docker/daemon.json"
SNAP_DAEMON_JSON = "/var/snap/docker/current/config/daemon.json"
_GPU_HOOK = "/usr/bin/nvidia-container-runtime-hook"  # which `docker run --gpus` needs
_OPTION = "native.cgroupdriver"
_ENTRY = re.compile(r"\s*native\.cgroupdriver\s*=\s*(.*?)\s*", re.IGNORECASE | re.DOTALL)


class DockerConfig(Config):
    def __init__(self, tree: Tree, launch: Launch, default: str | None) -> None:
        """Reads Docker's config. `default` depends on how the machine was booted, so it is None for an image."""
        super().__init__(tree, launch)
        self.path = launch.path("config-file") or (SNAP_DAEMON_JSON if launch.unit == SNAP_UNIT else DAEMON_JSON)
        self.inputs = [self.path]
        stored = tree.read(self.path)
        self._stored = stored or ""
        self._text = from_utf16(self._stored)
        self.needs_docker_23 = stored is not None and (self._text.startswith(BOM) or not stored.strip())
        self._data = json_text.parse(self._text, self.path)
        self._entries = self._data.get("exec-opts") or []
        if not isinstance(self._entries, list) or not all(isinstance(entry, str) for entry in self._entries):
            raise BerthError(f"{self.path}: exec-opts must be a list of strings; correct the file and run again")
        self._flags = launch.values("exec-opt")
        if self._flags and "exec-opts" in self._data:
            raise BerthError(
                f"Docker cannot start with both {describe_flag('--exec-opt', self._flags[0])} and exec-opts in "
                f"{self.path}; remove one of them"
            )
        options = [plain(flag) for flag in self._flags] or self._entries
        self._matches = {index: found for index, found in enumerate(map(_ENTRY.fullmatch, options)) if found}
        self._decide(default)

    def _decide(self, default: str | None) -> None:
        values = {match.group(1) for match in self._matches.values()}
        if not values:
            self.driver = default
            return
        source = describe_flag("--exec-opt", self._flags[max(self._matches)]) if self._flags else self.path
        if len(values) == 1:
            self.set_driver(values.pop(), source)
        else:
            self.source = source
            self.invalid.append(f"{source} sets several drivers: Docker uses the first until version 27, then the last")

    def edit(self, driver: str, excluded: Collection[str]) -> list[str]:
        parent = self.launch.value("cgroup-parent") or self._data.get("cgroup-parent")
        if driver == SYSTEMD and not is_slice(str(parent or "")):
            raise BerthError(
                f"Docker's cgroup-parent {parent!r} is not a slice, so the systemd driver would reject it; "
                "change it to a name that ends in .slice, or remove it"
            )
        if self.driver == driver:
            return []
        wrong = {index: match for index, match in self._matches.items() if match.group(1) != driver}
        if not self._flags:
            self._edit_file(wrong, driver)
        elif self.source == DEFAULT:  # with any such flag, exec-opts in the file would be fatal
            append_flag(self.tree, self.launch, "--exec-opt", f"{_OPTION}={driver}")
        else:
            values = [self._flags[index][match.start(1) : match.end(1)] for index, match in wrong.items()]
            replace_values(self.tree, self.launch, f"--exec-opt {_OPTION}", values, driver)
        return [gpu_warning("Docker's containers")] if driver == SYSTEMD and self._serves_gpus() else []

    def _serves_gpus(self) -> bool:
        named = [self._data.get("default-runtime"), self._data.get("runtimes")]
        named += map(plain, self.launch.values("default-runtime", "add-runtime"))
        return "nvidia" in str(named) or self.tree.exists(_GPU_HOOK)

    def _edit_file(self, wrong: dict[int, re.Match[str]], driver: str) -> None:
        text, entry = self._text, f"{_OPTION}={driver}"
        if self._data.get("exec-opts") is None:
            text = json_text.set_member(text, "exec-opts", [entry])
        else:
            for index in wrong or [len(self._entries)]:
                text = json_text.set_list_item(text, "exec-opts", index, entry)
        old = ", ".join(match.group(1) for match in wrong.values()) or None
        self.tree.put(self.path, stored_like(self._stored, text), [(f"exec-opts {_OPTION}", old, driver)])


def is_slice(parent: str) -> bool:
    """Whether Docker's systemd driver accepts this cgroup parent."""
    return not parent or (parent.endswith(".slice") and parent != ".slice")
