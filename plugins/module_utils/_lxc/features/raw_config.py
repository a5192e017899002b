"""The `container_config` option: its layers folded into one edit for each key."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Dict, Iterable, Mapping

from ..._formats.lxc_config import Line, LxcConfig, accumulates
from ..._formats.lxc_legacy import translate_keys
from ..._host.errors import BerthError
from ..values import one_line
from .network.nics import NIC_KEY
from .network.options import field_values


@dataclass(frozen=True)
class Edit:
    values: tuple[str, ...]
    replaces: bool  # or adds to the lines that the key has


Edits = Dict[str, Edit]


def parse_edits(layers: Iterable[object]) -> Edits:
    edits: Edits = {}
    for layer in layers:
        given = _from_mapping(layer) if isinstance(layer, dict) else _from_lines(layer)
        for key, (_old_key, values) in zip(translate_keys(key for key, _values in given), given):
            if not key:
                continue
            replaces = isinstance(layer, dict) or not accumulates(key) or "" in values
            values = _checked(key, values)
            earlier = edits.get(key, Edit((), False))
            more = tuple(value for value in values if value not in earlier.values)
            edits[key] = Edit(values, True) if replaces else Edit(earlier.values + more, earlier.replaces)
    return edits


def is_network_key(key: str) -> bool:
    return key == "lxc.net" or NIC_KEY.fullmatch(key) is not None


def with_edits(config: LxcConfig, edits: Edits) -> LxcConfig:
    """Applies all but the network keys, whose order matters: network.py has those."""
    for key, edit in edits.items():
        if is_network_key(key):
            continue
        if edit.replaces:
            config = config.assign(key, edit.values)
        else:
            config = config.add(key, [value for value in edit.values if value not in config.values(key)])
    return config


def _from_mapping(layer: Mapping[Any, Any]) -> list[tuple[str, tuple[str, ...]]]:
    given = []
    for key, value in layer.items():
        values = [] if value is None else value if isinstance(value, list) else [value]
        if str(key).endswith(".hwaddr"):
            field_values("hwaddr", value, f"container_config: {key.rpartition('.')[0]}")
        given.append((_key(key), tuple(one_line(item, option=f"container_config: {key}") for item in values)))
    return given


def _from_lines(layer: object) -> list[tuple[str, tuple[str, ...]]]:
    given: list[tuple[str, tuple[str, ...]]] = []
    for item in layer if isinstance(layer, list) else [layer]:
        text = one_line(item, option="a line of container_config").strip()
        if text and not text.startswith("#"):
            if "=" not in text:
                raise BerthError(f"container_config: {text!r} is not of the form 'key = value'")
            given.append((_key(text.partition("=")[0].strip()), (Line.parse(text).value,)))
    return given


def _key(key: object) -> str:
    if not re.fullmatch(r"lxc\.[^\s=\0]+", str(key)):
        raise BerthError(f"container_config: unknown LXC key {key!r}; a key begins with 'lxc.' and has no blanks")
    return str(key)


def _checked(key: str, values: tuple[str, ...]) -> tuple[str, ...]:
    match = NIC_KEY.fullmatch(key)
    if match and match.group(2):
        return field_values(match.group(2), list(values), f"container_config: lxc.net.{match.group(1)}")
    if is_network_key(key) and any(values):
        raise BerthError(f"container_config: {key} takes no value; left empty, it removes devices")
    return values
