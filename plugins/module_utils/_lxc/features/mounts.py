"""The `mounts` option: host paths bound into a container."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from typing import Any, Dict, Mapping, Optional

from ..._formats.lxc_config import Line, LxcConfig
from ..._host.errors import BerthError, unknown
from ..._host.mounts import unescape
from ..._host.quantities import is_number
from ..values import absolute_path, flag, whole_number

_KEY = "lxc.mount.entry"
_FIELDS = ("source", "read_only", "create", "owner", "group")


@dataclass(frozen=True)
class Mount:
    source: str
    read_only: bool | None = None
    create: bool = False
    owner: int | None = None
    group: int | None = None


@dataclass(frozen=True)
class SourceState:
    is_directory: bool
    uid: int
    gid: int


@dataclass(frozen=True)
class SourceChange:
    """Makes the directory if it is missing, and gives it to these ids of the host (-1 leaves one)."""

    path: str
    uid: int
    gid: int


Mounts = Dict[str, Optional[Mount]]  # the path inside -> what is bound there; None removes


def parse_mounts(given: Mapping[Any, Any]) -> Mounts:
    mounts: Mounts = {}
    for path, fields in given.items():
        target = absolute_path(path, option="mounts: the path inside")
        if target == "/":
            raise BerthError("mounts: / is the container's root file system and cannot be mounted over")
        mounts[target] = None if fields is None else _parse(fields, f"mounts.{target}")
    return mounts


def with_mounts(config: LxcConfig, mounts: Mounts, sources: Mapping[str, SourceState | None]) -> LxcConfig:
    # Parents first, or a parent would hide what is mounted below it.
    for target, mount in sorted(mounts.items()):
        lines = list(config.lines)
        places = [index for index, line in enumerate(lines) if _target(line) == target]
        if mount is None:
            config = config.with_lines(line for index, line in enumerate(lines) if index not in places)
            continue
        state = sources.get(mount.source)
        entry = _entry(target, mount, lines[places[-1]].value if places else "", state is None or state.is_directory)
        if places:
            lines[places[-1]] = lines[places[-1]].changed(_KEY, entry)
            config = config.with_lines(line for index, line in enumerate(lines) if index not in places[:-1])
        else:
            below = (index for index, line in enumerate(lines) if _target(line).startswith(target + "/"))
            config = config.add(_KEY, [entry], at=next(below, None))
    return config


def source_changes(mounts: Mounts, sources: Mapping[str, SourceState | None], config: LxcConfig) -> list[SourceChange]:
    changes = []
    for target, mount in mounts.items():
        if mount is None:
            continue
        state = sources.get(mount.source)
        if state is None and not mount.create:
            raise BerthError(f"mounts.{target}: the source {mount.source} does not exist; make it, or set create: true")
        # A directory made for the container belongs to its root unless the task says otherwise.
        default = 0 if state is None else None
        uid = _host_id(config, "u", default if mount.owner is None else mount.owner)
        gid = _host_id(config, "g", default if mount.group is None else mount.group)
        if state is None or uid not in (-1, state.uid) or gid not in (-1, state.gid):
            changes.append(SourceChange(mount.source, uid, gid))
    return changes


def bound_sources(config: LxcConfig) -> list[str]:
    rows = (entry.split() for entry in config.values(_KEY))
    return [unescape(row[0]) for row in rows if len(row) > 3 and {"bind", "rbind"} & set(row[3].split(","))]


def _escape(path: str) -> str:
    return re.sub(r"[ \t\\]", lambda match: f"\\{ord(match.group()):03o}", path)


def _parse(fields: object, option: str) -> Mount:
    if not isinstance(fields, dict) or not fields.get("source"):
        raise BerthError(f"{option} needs a source, as in {{source: /srv/data}}")
    for key in fields:
        if key not in _FIELDS:
            raise unknown(f"key of {option}", key, _FIELDS)
    given = {key: value for key, value in fields.items() if value is not None}
    return Mount(
        absolute_path(given["source"], option=f"{option}.source"),
        flag(given["read_only"], option=f"{option}.read_only") if "read_only" in given else None,
        flag(given.get("create", False), option=f"{option}.create"),
        *(whole_number(given[key], option=f"{option}.{key}") if key in given else None for key in ("owner", "group")),
    )


def _target(line: Line) -> str:
    fields = line.value.split()
    return posixpath.normpath("/" + unescape(fields[1]).lstrip("/")) if line.key == _KEY and len(fields) > 1 else ""


def _entry(target: str, mount: Mount, old: str, is_directory: bool) -> str:
    """Keeps the options of the old entry that the task does not speak of."""
    fields = old.split()
    options = fields[3].split(",") if len(fields) > 3 else []
    bound = bool({"bind", "rbind"} & set(options))
    same_source = bound and posixpath.normpath(unescape(fields[0])) == mount.source
    if same_source and mount.read_only in (None, "ro" in options):
        return old
    options = options if bound else ["bind"]
    if not same_source:
        options = [option for option in options if not option.startswith("create=")]
        options.append("create=dir" if is_directory else "create=file")
    if mount.read_only is not None:
        options = [option for option in options if option not in ("ro", "rw")] + ["ro"] * mount.read_only
    return f"{_escape(mount.source)} {_escape(target[1:])} none {','.join(options)} 0 0"


def _host_id(config: LxcConfig, kind: str, inside: int | None) -> int:
    rows = map(str.split, config.values("lxc.idmap"))
    ranges = [row for row in rows if len(row) == 4 and row[0] == kind and all(map(is_number, row[1:]))]
    if inside is None or not ranges:
        return -1 if inside is None else inside
    for _kind, first, host, length in ranges:
        if 0 <= inside - int(first) < int(length):
            return int(host) + inside - int(first)
    raise BerthError(f"mounts: the id {inside} lies outside the container's lxc.idmap")
