"""The options that say what a new container is created from, and on which storage."""

from __future__ import annotations

import os
import re
import shlex
from typing import TYPE_CHECKING, Any, Iterator, Mapping

from ..._host.errors import BerthError
from ..._host.inputs import parse_lines
from ..._host.quantities import parse_duration, parse_size
from ..ids import ISOLATED, SHARED
from ..model import Source, StorageRequest
from ..storage.kinds import kind_named
from ..values import absolute_path, container_name, one_line

if TYPE_CHECKING:
    from ..repository import Repository

_MEGABYTE = 1024 * 1024
_LEVELS = [spell(level) for level in ("INFO", "ERROR", "DEBUG") for spell in (str.upper, str.lower, str.title)]

SOURCES = ("template", "image", "clone_from")
_NOT_WITH_A_BACKUP = (*SOURCES, "template_options", "snapshot", "config")
SOURCE_OPTIONS: dict[str, dict[str, Any]] = {
    "template": {"type": "str"},
    "template_options": {"type": "raw", "aliases": ["options"]},
    "image": {"type": "path"},
    "clone_from": {"type": "str"},
    "restore_from": {"type": "raw"},
    "snapshot": {"type": "bool"},
    "config": {"type": "path"},
    "backing_store": {
        "type": "str",
        "aliases": ["backing"],
        "choices": ["dir", "lvm", "loop", "btrfs", "overlayfs", "overlay", "zfs"],
    },
    "lv_name": {"type": "str", "aliases": ["lvname"]},
    "vg_name": {"type": "str", "aliases": ["vgname"]},
    "thinpool": {"type": "str"},
    "fs_type": {"type": "str", "aliases": ["fstype"]},
    "fs_size": {"type": "raw", "aliases": ["size"]},
    "directory": {"type": "path"},
    "zfs_root": {"type": "str"},
    "unprivileged": {"type": "bool"},
    "idmap": {"type": "str", "choices": [SHARED, ISOLATED]},
    "create_timeout": {"type": "raw"},
    "container_log": {"type": "bool"},
    "container_log_level": {"type": "str", "choices": _LEVELS},
}


def parse_source(options: Mapping[str, Any], name: str) -> Source:
    if options.get("restore_from"):  # from any layer, so that an entry's template cannot create an empty container
        options = {key: value for key, value in options.items() if key not in _NOT_WITH_A_BACKUP}
        if str(options.get("backing_store")).startswith("overlay"):
            options = {**options, "backing_store": "dir"}
    storage, cloned = _storage(options, name), "clone_from" in options
    original, slash, snapshot = options.get("clone_from", "").partition("/")
    if not original:  # a path, which the name check rejects with an explanation
        original = options.get("clone_from", "")
    if storage.directory and (cloned or storage.kind not in ("", "dir")):
        raise BerthError("directory works only with backing_store: dir and a template or an image")
    if cloned and original == name:
        raise BerthError("clone_from names the container itself")
    if "idmap" in options and options.get("unprivileged") is False:
        raise BerthError("idmap and unprivileged: false contradict each other: a privileged container has no id map")
    restore_from, repository = _restore_from(options.get("restore_from"))
    return Source(
        template=one_line(options.get("template", ""), option="template"),
        template_options=_template_options(options.get("template_options", ())),
        image=_path(options, "image"),
        clone_from=container_name(original, option="clone_from") if cloned else "",
        clone_snapshot=container_name(snapshot, option="the snapshot of clone_from") if slash else "",
        restore_from=restore_from,
        repository=repository,
        snapshot=options.get("snapshot", False) or storage.kind == "overlay",
        base_config=_path(options, "config"),
        storage=storage,
        unprivileged=True if "idmap" in options else options.get("unprivileged"),
        idmap=options.get("idmap", ""),
        log_level=options.get("container_log_level", "INFO").upper() if options.get("container_log") else "",
        timeout=parse_duration(options.get("create_timeout", "30m"), option="create_timeout"),
        unused=tuple(_unused(options, storage)),
    )


def _restore_from(given: object) -> tuple[str, Repository | None]:
    if isinstance(given, str) and given.lstrip().startswith("{"):
        given = parse_lines(given)
    if not given:
        return "", None
    if isinstance(given, dict):
        from ..repository import parse_restore_from

        return parse_restore_from(given)
    # Anything but a path may be a repository's URL, with a password in it, and is not quoted back.
    if not isinstance(given, str) or re.match(r"\w+:|\s*\{", given):
        raise BerthError("restore_from must be an absolute path, or a mapping with repository and password_file")
    return absolute_path(os.path.expanduser(os.path.expandvars(given)), option="restore_from"), None


def _unused(options: Mapping[str, Any], storage: StorageRequest) -> Iterator[str]:
    """Warns of each option that has no effect on a new container with this source and storage."""
    cloned = "/" not in options.get("clone_from", "/")  # of a container, whose kind of storage it keeps by default
    new = not (cloned and options.get("snapshot"))
    lvm = storage.kind == "lvm" and new
    sized = kind_named(storage.kind).sized
    conditions = {
        "template_options": ("template" in options, "template"),
        "snapshot": ("clone_from" in options, "clone_from"),
        "config": ("clone_from" not in options, "a template or an image"),
        "fs_size": (sized or (cloned and not storage.kind), "backing_store: lvm or loop"),
        "fs_type": (sized and new, "a new backing_store: lvm or loop"),
        "zfs_root": (storage.kind == "zfs" and new, "a new backing_store: zfs"),
        **dict.fromkeys(("lv_name", "thinpool"), (lvm, "a new backing_store: lvm")),
    }
    for option, (counts, companion) in conditions.items():
        if options.get(option) and not counts:
            yield f"{option} has no effect: it applies only with {companion}"


def _storage(options: Mapping[str, Any], name: str) -> StorageRequest:
    def text(option: str, default: str = "") -> str:
        return one_line(options.get(option, default), option=option)

    kind = kind_named(text("backing_store", "lvm" if "vg_name" in options else ""))
    return StorageRequest(
        kind="".join(kind.names[:1]),
        directory=_path(options, "directory"),
        # A clone without a storage type gets its source's type, which may take a size.
        size=_size(options["fs_size"]) if "fs_size" in options and (kind.sized or not kind.names) else "",
        file_system=text("fs_type"),
        volume_group=text("vg_name"),
        volume_name=text("lv_name") or name,
        thin_pool=text("thinpool"),
        zfs_root=text("zfs_root"),
    )


def _path(options: Mapping[str, Any], option: str) -> str:
    return absolute_path(options[option], option=option) if option in options else ""


def _size(value: object) -> str:
    size = parse_size(value, option="fs_size")
    if size < _MEGABYTE:
        raise BerthError(f"fs_size: {value} is only {size} bytes; add a unit, as in 500M or 5G")
    return f"{-(-size // _MEGABYTE)}M"


def _template_options(given: object) -> tuple[str, ...]:
    words: list[object] = []
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")):
        given = parse_lines(given)
    if isinstance(given, dict):
        for key, value in given.items():
            option = key if str(key).startswith("-") else f"--{key}"
            for item in value if isinstance(value, list) else [value]:
                words += [option] if item is True else [] if item is None or item is False else [option, item]
    elif isinstance(given, (list, tuple)):
        words = list(given)
    else:
        try:
            words = list(shlex.split(str(given)))
        except ValueError as error:
            raise BerthError(f"template_options cannot be split into words: {error}") from None
    # LXC copies the words into the config's header.
    return tuple(one_line(word, option="template_options") for word in words)
