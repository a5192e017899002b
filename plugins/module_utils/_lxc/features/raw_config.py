"""The `container_config` option: its layers folded into one edit for each key."""

from __future__ import annotations

import re
from typing import Any, Dict, Iterable, Mapping, NamedTuple

from ..._formats.lxc_config import Includes, Line, LxcConfig, accumulates
from ..._formats.lxc_legacy import translate_keys
from ..._host.errors import BerthError
from ..configs import read_includes
from ..model import Actual, Facts, Settings, Wanted
from ..values import one_line
from .base import Feature
from .network.nics import NIC_KEY, is_network_key
from .network.options import field_values


class Edit(NamedTuple):
    values: tuple[str, ...]
    replaces: bool  # or adds to the lines that the key has


Edits = Dict[str, Edit]


class RawConfig(Feature[Edits]):
    options = {"container_config": {"type": "raw"}}

    def parse(self, options: Mapping[str, Any]) -> Edits:
        return parse_edits(options.get("container_config", ()))

    def observe(self, wanted: Wanted) -> Includes:
        """Reads the files that the task includes."""
        edit = self.wanted(wanted).get("lxc.include")
        return read_includes(edit.values if edit else ())

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        edits, prefix = self.wanted(wanted), facts.host.cgroups.prefix
        keys = (key for key, edit in edits.items() if edit.values and key.startswith("lxc.cgroup"))
        ignored = (key for key in keys if not key.startswith((prefix, "lxc.cgroup.dir", "lxc.cgroup.relative")))
        config = with_edits(settings.config.with_includes(self.observed(facts)), edits)
        return settings.with_config(config).with_warnings(
            *(
                f"{key} has no effect on this host, where LXC honours only {prefix}*; limits works on both"
                for key in ignored
            )
        )


RAW_CONFIG = RawConfig()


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


def with_edits(config: LxcConfig, edits: Edits) -> LxcConfig:
    """Applies all but the network keys, whose order matters: the network feature has those."""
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
