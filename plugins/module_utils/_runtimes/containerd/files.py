"""Which tables of which files containerd reads for CRI. The rules differ between 1.x, 2.0 to 2.2, and 2.3."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from ..._changes.tree import Tree
from ..._formats import toml
from ..._host.errors import BerthError

SHORT, GRPC, RUNTIME = "cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"
IMAGES = "io.containerd.cri.v1.images"
_NEWEST_CONFIG = 4


@dataclass(frozen=True)
class File:
    path: str
    data: dict[str, Any]

    @property
    def version(self) -> int:
        """The file's config version; 0 if the file has none."""
        return int(self.data.get("version", 0))


@dataclass(frozen=True)
class Layer:
    file: File
    plugin: str

    def get(self, *keys: str) -> Any:
        return dig(self.file.data, "plugins", self.plugin, *keys)


def dig(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def with_line_feeds(text: str) -> str:
    """Converts lone CRs to line feeds, as 1.x does, unless a comment would then include the rest of the file."""
    return text if "\n" in text or "#" in text else text.replace("\r", "\n")


def load(tree: Tree, path: str, release: tuple[int, ...] | None) -> list[File]:
    """The main file and its imports, breadth first. Later files win."""
    files: dict[str, File] = {}
    pending = [path]
    while pending:
        path = pending.pop(0)
        if path in files:
            continue
        text = tree.read(path)
        if text is None and files:
            raise BerthError(f"containerd cannot start: it imports {path}, which does not exist")
        files[path] = _checked(File(path, toml.parse(with_line_feeds(text or ""), path).data))
        for name in files[path].data.get("imports", []):
            beside = os.path.normpath(os.path.join(os.path.dirname(path), name))
            pending += tree.glob(beside if _globs_beside(release) else name) if "*" in name else [beside]
    return list(files.values())


def oldest_release(files: list[File]) -> tuple[int, ...]:
    """The release whose rules apply when containerd's version is unknown."""
    return {3: (2, 0), 4: (2, 3)}.get(max(file.version for file in files), (1, 7))


def layers(files: list[File], release: tuple[int, ...]) -> list[Layer]:
    """The tables that define the handlers, lowest precedence first. Never empty: an edit needs a table."""
    if release < (2,):
        plugin = GRPC if _last_version(files) >= 2 else SHORT
        # An import replaces the whole plugin section.
        return _present([Layer(file, plugin) for file in files])[-1:] or [Layer(files[0], plugin)]
    if release < (2, 3):
        # Merged first and migrated afterwards. A file with no version counts as the newest, so it is never migrated.
        new = [Layer(file, RUNTIME) for file in files]
        if _last_version(files, at_least=2) != 2 or any(layer.get("containerd", "runtimes") for layer in new):
            return _present(new) or new[:1]
        return _present([_old_table(file) for file in files]) or [_old_table(files[0])]
    each = [_own_table(file) for file in files]
    return _present(each) or each[:1]


def ignored_tables(files: list[File], used: list[Layer]) -> list[Layer]:
    """Tables that define handlers, but that containerd ignores."""
    tables = (Layer(file, plugin) for file in files for plugin in (SHORT, GRPC, RUNTIME))
    return [table for table in tables if table.get("containerd", "runtimes") and table not in used]


def cri_plugins(files: list[File], release: tuple[int, ...]) -> set[str]:
    """The names in disabled_plugins that turn CRI off."""
    return {SHORT} if release < (2,) and _last_version(files) < 2 else {SHORT, GRPC, RUNTIME, IMAGES}


def cri_disabled_in(files: list[File], release: tuple[int, ...]) -> str | None:
    names = cri_plugins(files, release)
    return next((file.path for file in files if names & set(file.data.get("disabled_plugins", []))), None)


def _checked(file: File) -> File:
    version = file.data.get("version", 0)
    if isinstance(version, bool) or not isinstance(version, int) or not 0 <= version <= _NEWEST_CONFIG:
        raise BerthError(f"{file.path} has version {version!r}; this collection knows 1 to {_NEWEST_CONFIG}")
    for key in ("imports", "disabled_plugins"):
        value = file.data.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise BerthError(f"{file.path}: {key} must be a list of strings; correct the file and run again")
    return file


def _globs_beside(release: tuple[int, ...] | None) -> bool:
    """Whether a relative pattern starts at the importing file. Earlier releases start at their working directory."""
    return release is None or len(release) < 3 or release >= (1, 7, 16) or (1, 6, 29) <= release < (1, 7)


def _last_version(files: list[File], at_least: int = 1) -> int:
    return next((file.version for file in reversed(files) if file.version >= at_least), 0)


def _present(tables: list[Layer]) -> list[Layer]:
    return [table for table in tables if table.get() is not None]


def _old_table(file: File) -> Layer:
    return Layer(file, SHORT if file.version < 2 and Layer(file, GRPC).get() is None else GRPC)


def _own_table(file: File) -> Layer:
    new, old = Layer(file, RUNTIME), _old_table(file)
    migrated = file.version < 3 or (file.version == 3 and old.get("containerd", "runtimes"))
    return old if migrated and not new.get("containerd", "runtimes") else new
