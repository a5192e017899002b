"""containerd's driver: the option SystemdCgroup, which each CRI handler has for itself."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Callable, Collection

from ..._changes.tree import Setting, Tree
from ..._formats.toml_edit import Value, remove_items, set_values
from ..._host.errors import BerthError
from ..clients.cri import SOCKETS
from ..config import CGROUPFS, DEFAULT, SYSTEMD, Config, gpu_warning
from ..launch import Launch
from . import files as containerd_files
from .files import GRPC, Layer, dig
from .handlers import DRIVER_KEY, GOVERNED_TYPES, LEGACY, RUNC, is_driver_key

CONFIG_TOML = "/etc/containerd/config.toml"
_OLD_TABLES = {"untrusted": "untrusted_workload_runtime", "default": "default_runtime"}


@dataclass
class Handler:
    table: tuple[str, ...]  # below the plugin
    layer: Layer  # the last layer that defines the handler, or the layer to write it to
    type: str = ""
    has_options: bool = False
    binary: str = ""
    settings: dict[str, tuple[Layer, Any]] = field(default_factory=dict)  # by each spelling of the key
    implicit: bool = False  # the type is the built-in default, which 1.x drops once the table is written


class ContainerdConfig(Config):
    def __init__(self, tree: Tree, launch: Launch, release: tuple[int, ...] | None, path: str = "") -> None:
        super().__init__(tree, launch)
        self.path = path or launch.path("config", "c") or CONFIG_TOML
        self._files = containerd_files.load(tree, self.path, release)
        oldest = containerd_files.oldest_release(self._files)
        # In an image, 2.0 stands for any 2.x, and a file may show that the release is later.
        self.release = max(release, oldest) if release == (2, 0) else release or oldest
        self.inputs = [file.path for file in self._files]
        addresses = [launch.value("address", "a")]
        for file in reversed(self._files):
            addresses += [dig(file.data, "plugins", "io.containerd.server.v1.grpc", "address")]
            addresses += [dig(file.data, "grpc", "address")]
        self.socket = str(next(filter(None, addresses), SOCKETS["containerd"]))
        self._layers = containerd_files.layers(self._files, self.release)
        self._deprecated = self.release < (2,) and self._layers[-1].get("systemd_cgroup") is True
        self._pending: dict[str, dict[tuple[str, ...], tuple[object, Value]]] = {}  # file -> key -> old and new
        self.default_handler = "runc"
        self._handlers = self._read_handlers()
        self.handlers = {name: self._driver_of(h) for name, h in self._handlers.items() if h.type in GOVERNED_TYPES}
        self.main_handler = self.default_handler
        disabled_in = containerd_files.cri_disabled_in(self._files, self.release)
        self.cri_disabled = bool(disabled_in)
        if disabled_in:
            self.not_applicable = f"CRI is disabled in {disabled_in}, and only CRI has a cgroup driver"
        else:
            self._decide()
        self.other_handlers = [name for name in self._handlers if name not in self.handlers]

    def _read_handlers(self) -> dict[str, Handler]:
        handlers: dict[str, Handler] = {}
        if self.release >= (2,) or self._layers[-1].get("containerd", "runtimes") is None:
            handlers["runc"] = Handler(("containerd", "runtimes", "runc"), self._layers[-1], RUNC, implicit=True)
        for layer in self._layers:
            self.default_handler = str(layer.get("containerd", "default_runtime_name") or self.default_handler)
            runtimes = layer.get("containerd", "runtimes") or {}
            if not isinstance(runtimes, dict):
                raise BerthError(f"{layer.file.path}: runtimes must be a table; correct the file and run again")
            tables: dict[str, tuple[str, ...]] = {name: ("containerd", "runtimes", name) for name in runtimes}
            for name, table in _OLD_TABLES.items():
                if self.release < (2,) and layer.get("containerd", table, "runtime_type"):
                    tables[name] = ("containerd", table)
                    self.default_handler = name if name == "default" else self.default_handler
            for name, keys in tables.items():
                self._merge(handlers.setdefault(name, Handler(keys, layer)), layer)
        # The built-in handler counts only if it is the default handler; otherwise no file uses it.
        return {name: found for name, found in handlers.items() if not found.implicit or name == self.default_handler}

    def _merge(self, handler: Handler, layer: Layer) -> None:
        handler.layer, handler.implicit = layer, False
        handler.type = str(layer.get(*handler.table, "runtime_type") or handler.type)
        options = layer.get(*handler.table, "options")
        if isinstance(options, dict):
            handler.has_options = True
            handler.binary = next((str(options[key]) for key in options if key.lower() == "binaryname"), handler.binary)
            handler.settings.update({key: (layer, options[key]) for key in options if is_driver_key(key, self.release)})

    def _driver_of(self, handler: Handler) -> str | None:
        if handler.type == LEGACY and not handler.has_options:
            return SYSTEMD if self._deprecated else CGROUPFS
        values = {repr(value) for _layer, value in handler.settings.values()} or {"False"}
        return {"True": SYSTEMD, "False": CGROUPFS}.get(values.pop()) if len(values) == 1 else None

    def _decide(self) -> None:
        default, where = self._handlers.get(self.default_handler), self._layers[-1].file.path
        if default is None:
            self.faults.append(f"{where} does not define the default handler {self.default_handler}, so CRI fails")
        elif not default.type:
            self.faults.append(f"{where} gives the handler {self.default_handler} no runtime_type, so new pods fail")
        elif self._deprecated and default.type != LEGACY:
            self.faults.append(f"{where} sets the deprecated systemd_cgroup, with which CRI does not load")
        for table in containerd_files.ignored_tables(self._files, self._layers):
            self.remarks.append(
                f'containerd {".".join(map(str, self.release[:2]))} ignores the handlers under plugins."{table.plugin}"'
                f" in {table.file.path}: the name does not match the file's version, or an import replaces the table"
            )
        if len({file.version for file in self._files} - {0}) > 1:
            self.remarks.append(f"{self.path} and its imports mix config versions, which can drop settings")
        self.invalid += [
            f"containerd's handler {name} has no single true or false for {DRIVER_KEY}"
            for name, driver in self.handlers.items()
            if driver is None
        ]
        if default and default.type and default.type not in GOVERNED_TYPES:
            self.main_handler = min(self.handlers, default="")
            self.not_applicable = "" if self.main_handler else "none of containerd's handlers uses runc"
        handler = self._handlers.get(self.main_handler)
        if handler:
            self.driver = self._driver_of(handler)
            paths = [layer.file.path for layer, _value in handler.settings.values()]
            self.source = paths[-1] if paths else where if self._deprecated else DEFAULT

    def enable_cri(self) -> None:
        names = containerd_files.cri_plugins(self._files, self.release)
        for file in self._files:
            before = file.data.get("disabled_plugins", [])
            after = [name for name in before if name not in names]
            if after != before:
                edit = partial(remove_items, key="disabled_plugins", unwanted=names)
                self._put(file.path, edit, [("disabled_plugins", json.dumps(before), json.dumps(after))])

    def edit(self, driver: str, excluded: Collection[str]) -> list[str]:
        self._repair()
        warnings = []
        for name, handler in self._handlers.items():
            if name in excluded:
                continue
            if handler.type not in GOVERNED_TYPES:
                warnings.append(
                    f"containerd's handler {name} ({handler.type or 'no runtime_type'}) is left unchanged: runsc, Kata "
                    "and other runtimes take their cgroup driver from a configuration of their own"
                )
            elif self._driver_of(handler) != driver:
                self._edit_handler(name, handler, driver == SYSTEMD)
                if "nvidia" in name + handler.binary and driver == SYSTEMD:
                    warnings.append(gpu_warning(f"containers of the handler {name}"))
        self._put_pending()
        return warnings

    def _repair(self) -> None:
        layer = self._layers[-1]
        default = self._handlers.get(self.default_handler)
        if default is None or not default.type:
            if self.default_handler != "runc":
                raise BerthError(f"{self.faults[0]}; correct the file and run again")
            default = self._handlers.setdefault("runc", Handler(("containerd", "runtimes", "runc"), layer))
            self._set(default.layer, (*default.table, "runtime_type"), None, RUNC)
            default.type = RUNC
        if self._deprecated and default.type != LEGACY:
            self._set(layer, ("systemd_cgroup",), True, False)
            self._deprecated = False

    def _edit_handler(self, name: str, handler: Handler, value: bool) -> None:
        if handler.type == LEGACY and not handler.has_options and name == self.default_handler:
            self._set(handler.layer, ("systemd_cgroup",), handler.layer.get("systemd_cgroup"), value)
            return
        layer = handler.layer
        if not layer.file.data:  # an empty file can be given the version that every release reads
            layer = Layer(layer.file, GRPC)
            self._write(layer.file.path, ("version",), None, 2)
        if handler.implicit:
            self._set(layer, (*handler.table, "runtime_type"), None, RUNC)
        for key, (where, old) in (handler.settings or {DRIVER_KEY: (layer, None)}).items():
            if old is not value:
                self._set(where, (*handler.table, "options", key), old, value)

    def _set(self, layer: Layer, keys: tuple[str, ...], old: object, new: bool | str) -> None:
        self._write(layer.file.path, ("plugins", layer.plugin, *keys), old, new)

    def _write(self, path: str, keys: tuple[str, ...], old: object, new: Value) -> None:
        self._pending.setdefault(path, {})[keys] = (old, new)

    def _put_pending(self) -> None:
        """Edits each file once, however many handlers it has."""
        for path, changes in self._pending.items():
            settings = [
                (".".join(keys[2:] or keys), None if old is None else json.dumps(old, default=str), json.dumps(new))
                for keys, (old, new) in changes.items()
            ]
            self._put(path, partial(set_values, values={keys: new for keys, (_old, new) in changes.items()}), settings)
        self._pending = {}

    def _put(self, path: str, edit: Callable[[str, str], str], settings: list[Setting]) -> None:
        stored = self.tree.read(path) or ""
        readable = containerd_files.with_line_feeds(stored)
        text = edit(readable, path)
        self.tree.put(path, text if readable == stored else text.replace("\n", "\r"), settings)
