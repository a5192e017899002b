"""kubelet's driver setting: from its config file, then its config directory, then its flag."""

from __future__ import annotations

import json
import re
from typing import Collection

from ..._changes.tree import Tree
from ..._formats import json_text, kubelet_yaml
from ..._formats.command_line import plain
from ..._formats.source_text import BOM, ParseError, from_utf16, stored_like
from ..config import CGROUPFS, Config
from ..launch import Launch, append_flag, describe_flag, replace_values
from .cgroup_names import warnings_of_a_switch

# kubeadm, EKS on Amazon Linux 2 and 2023, Kubespray
USUAL_FILES = (
    "/var/lib/kubelet/config.yaml",
    "/etc/kubernetes/kubelet/kubelet-config.json",
    "/etc/kubernetes/kubelet/config.json",
    "/etc/kubernetes/kubelet-config.yaml",
)
_KEY, _FLAG = "cgroupDriver", "cgroup-driver"
# Each setting that is read here, and the flag that overrides it.
_FLAGS = {
    _KEY: _FLAG,
    "cgroupRoot": "cgroup-root",
    "containerRuntimeEndpoint": "container-runtime-endpoint",
    "enforceNodeAllocatable": "enforce-node-allocatable",
    "featureGates": "feature-gates",
    "healthzBindAddress": "healthz-bind-address",
    "healthzPort": "healthz-port",
    "kubeReservedCgroup": "kube-reserved-cgroup",
    "staticPodPath": "pod-manifest-path",
    "systemReservedCgroup": "system-reserved-cgroup",
}


class KubeletConfig(Config):
    def __init__(self, tree: Tree, launch: Launch) -> None:
        super().__init__(tree, launch)
        self.path, directory = launch.path("config") or "", launch.path("config-dir")
        if not self.path and (launch.missing or not launch.flags_known):
            # The flags are not known yet, as in a machine image.
            self.path = next(filter(tree.exists, USUAL_FILES), "")
            directory = self.path and f"{self.path}.d"
        drop_ins = [path for path in tree.walk(directory) if path.endswith(".conf")] if directory else []
        self.inputs = list(filter(None, [self.path, directory, *drop_ins]))
        self._files = {path: _read(tree, path) for path in filter(None, [self.path, *drop_ins]) if tree.exists(path)}
        self._flags = launch.values(_FLAG)
        self._setters = [path for path, settings in self._files.items() if _KEY in settings]
        if self._flags:
            self.set_driver(plain(self._flags[-1]), describe_flag(f"--{_FLAG}", self._flags[-1]))
        elif self._setters:
            self.set_driver(self._files[self._setters[-1]][_KEY] or CGROUPFS, self._setters[-1])
        elif self.path in self._files or (not self.path and not launch.missing and launch.flags_known):
            self.driver = CGROUPFS
        else:
            absent = self.path or next(iter(launch.missing), "a configuration file or unit")
            self.not_applicable = (
                f"kubelet is not set up yet: {absent} is missing, which is written when the node joins"
            )

    def setting(self, key: str) -> str:
        from_files = (settings[key] for settings in reversed(list(self._files.values())) if key in settings)
        return self.launch.value(_FLAGS[key]) or next(from_files, "")

    def layers(self, key: str, flag: str) -> list[str]:
        """Each value of a setting, lowest precedence first. Flags replace all values from the files."""
        from_files = [settings[key] for settings in self._files.values() if key in settings]
        return [plain(value) for value in self.launch.values(flag)] or from_files

    def feature_gate(self, name: str) -> bool | None:
        texts = [settings.get("featureGates", "") for settings in self._files.values()]
        texts += map(plain, self.launch.values("feature-gates"))
        found = re.findall(rf"""^[^#\n]*\b{name}["']?\s*[:=]\s*(true|false)""", "\n".join(texts), re.M | re.I)
        return found[-1].lower() == "true" if found else None

    def edit(self, driver: str, excluded: Collection[str]) -> list[str]:
        if self.driver == driver:
            return []
        if self._flags:
            wrong = [value for value in self._flags if plain(value) != driver]
            replace_values(self.tree, self.launch, f"--{_FLAG}", wrong, driver)
        # A file that contradicts the flag is changed too: it takes over when an upgrade drops the flag.
        if self._setters or (self._files and not self._flags):
            self._edit_file(self._setters[-1] if self._setters else next(iter(self._files)), driver)
        elif not self._flags:
            append_flag(self.tree, self.launch, f"--{_FLAG}", driver)
        return warnings_of_a_switch(self.setting, driver)

    def _edit_file(self, path: str, driver: str) -> None:
        old, stored = self._files[path].get(_KEY), self.tree.read(path) or ""
        if old == driver:
            return
        text = from_utf16(stored)
        if _is_json(text):
            text = json_text.set_member(text, _KEY, driver)
        else:
            text = kubelet_yaml.set_value(text, path, _KEY, driver)
        self.tree.put(path, stored_like(stored, text), [(_KEY, old, driver)])


def _read(tree: Tree, path: str) -> dict[str, str]:
    """Top-level keys and their values as text."""
    text = from_utf16(tree.read(path) or "")
    if not _is_json(text):
        settings = {}
        for key, entry in kubelet_yaml.parse(text, path).entries.items():
            if entry.value is not None:
                settings[key] = entry.value
            elif key in _FLAGS:
                raise ParseError(path, text, entry.start, f"write {key} on one line, with no alias, tag or escape")
        return settings
    return {key: _as_text(value) for key, value in json_text.parse(text, path).items()}


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _is_json(text: str) -> bool:
    return text.lstrip(f"{BOM} \t\r\n").startswith("{")
