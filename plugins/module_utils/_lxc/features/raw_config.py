"""The `container_config` option: all layers, merged into one edit for each key."""

from __future__ import annotations

import re
from typing import Any, Collection, Dict, Iterable, Iterator, Mapping, NamedTuple

from ..._formats.lxc_config import Entry, Includes, Line, LxcConfig, accumulates, in_force
from ..._formats.lxc_legacy import translate_keys
from ..._host.errors import BerthError
from ..._host.findings import Finding
from ..._host.inputs import parse_lines
from ..configs import read_fstabs, read_includes
from ..model import Actual, Settings, Wanted
from ..mount_entries import KEY, MountEntry
from ..plan_facts import Facts
from ..record import Record
from ..values import one_line
from .base import Feature, not_applied
from .confinement import keep_confinement, on_host_root, weakening_settings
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

    def observe(self, wanted: Wanted, record: Record) -> Includes:
        """Reads the files that the task includes, and the fstab that it names."""
        include, fstab = (self.wanted(wanted).get(key, Edit((), False)) for key in ("lxc.include", "lxc.mount.fstab"))
        return {**read_includes(include.values), **read_fstabs(fstab.values)}

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        edits, before = self.wanted(wanted), settings.config
        if not edits:
            return settings
        config = with_edits(before.with_includes(self.observed(facts)), edits)
        if on_host_root(config) and not on_host_root(before):
            raise BerthError(
                "container_config would remove lxc.rootfs.path, and the container would run on the host's own root"
            )
        config, warnings = keep_confinement(before, config, edits)
        if config.values("lxc.idmap") != before.values("lxc.idmap"):
            warnings.append(
                "lxc.idmap changes, but the owners of the container's files do not; shift them before the next start"
            )
        return settings.with_config(config).with_warnings(*warnings, *_without_effect(config, edits, facts))

    def unmet(self, final: Settings, own: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> str:
        """Another option may add lines to a multi-valued key, but must not remove the lines set here."""
        for key in self.wanted(wanted):
            given, found = own.config.values(key), final.config.values(key)
            named = [value for value in given if value in self.wanted(wanted)[key].values]
            if not is_network_key(key) and (set(named) - set(found) if accumulates(key) else given != found):
                return f"both set {key}"
        return ""

    def drift(
        self, wanted: Wanted, actual: Actual, config: LxcConfig, accounted: Collection[Entry]
    ) -> Iterator[Finding]:
        for key, value in weakening_settings(config):
            if (key, value) not in accounted and not _is_named_by_network(key, wanted):
                reason = f"{f'{key} = {value}'.strip()} weakens confinement, and is not in the entry"
                fix = "name the key in container_config: with this value to keep it, or with a safe value or null"
                yield Finding("weakened", wanted.name, reason, fix)
        for key, edit in self.wanted(wanted).items():
            own = [line.value for line in config.lines if line.key == key]
            lacking = set(edit.values) - {*own, *config.values(key)}
            if not is_network_key(key) and (lacking if edit.values else own):
                yield not_applied(wanted, f"the key {key}")


RAW_CONFIG = RawConfig()


def _is_named_by_network(key: str, wanted: Wanted) -> bool:
    """Whether the key shares the host's network because the option `network` has the type none."""
    nics = wanted.features["network"].values() if is_network_key(key) else ()
    return any(nic and nic.get("type") == ("none",) for nic in nics)


def refuse_replaced(wanted: Wanted, option: str, *keys: str) -> None:
    """Raises if container_config replaces all lines of a key to which this option must add a line."""
    for key, edit in RAW_CONFIG.wanted(wanted).items():
        if key in keys and edit.replaces:
            raise BerthError(
                f"container_config replaces every {key}, and {option} adds one; write container_config as a list "
                "of 'key = value' lines, which adds lines instead"
            )


def parse_edits(layers: Iterable[object]) -> Edits:
    edits: Edits = {}
    for layer in layers:
        layer = parse_lines(layer)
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
    """Applies all edits except the network keys, whose order matters. The network feature applies those keys."""
    for key, edit in edits.items():
        if not (is_network_key(key) or _overrides_already(config, key, edit.values)):
            config = config.assign(key, edit.values) if edit.replaces else _with_added(config, key, edit.values)
    return config


def _overrides_already(config: LxcConfig, key: str, values: tuple[str, ...]) -> bool:
    """Whether the key's last lines are these, and override its earlier lines, which can then stay."""
    if not values or (accumulates(key) and "" not in values):
        return False
    own = tuple(line.value for line in config.lines if line.key == key)
    return own[-len(values) :] == values and config.values(key) == in_force(key, values)


def _with_added(config: LxcConfig, key: str, values: tuple[str, ...]) -> LxcConfig:
    """Adds the missing lines. A line for the same mount point or variable as an old line replaces the old line."""
    for value in values:
        if value not in config.values(key):
            lines = list(config.lines)
            old = (i for i, line in enumerate(lines) if line.key == key and line.value not in values)
            index = next((i for i in old if _subject(key, lines[i].value) == _subject(key, value)), None)
            if index is not None:
                lines[index] = lines[index].changed(key, value)
                config = config.with_lines(lines)
            config = config.add(key, [] if value in config.values(key) else [value])
    return config


def _subject(key: str, value: str) -> str:
    if key == KEY:
        return MountEntry.parse(value).target
    return value.partition("=")[0] if key.startswith("lxc.environment") else value


def _without_effect(config: LxcConfig, edits: Edits, facts: Facts) -> Iterator[str]:
    prefix = facts.host.cgroups.prefix
    honoured = (prefix, "lxc.cgroup.dir", "lxc.cgroup.relative")
    for key, edit in edits.items():
        if edit.values and key.startswith("lxc.cgroup") and not key.startswith(honoured):
            yield f"{key} has no effect on this host, where LXC honours only {prefix}*; limits works on both"
        if not (edit.values or is_network_key(key)) and config.values(key):
            yield f"{key} is still set, by {config.origin(key, config.get(key))}; set an empty value to override it"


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
        raise BerthError(f"container_config: unknown LXC key {key!r}; a key begins with 'lxc.' and has no spaces")
    return str(key)


def _checked(key: str, values: tuple[str, ...]) -> tuple[str, ...]:
    match = NIC_KEY.fullmatch(key)
    if match and match.group(2):
        return field_values(match.group(2), list(values), f"container_config: lxc.net.{match.group(1)}")
    if is_network_key(key) and any(values):
        raise BerthError(f"container_config: {key} takes no value; an empty value removes network devices")
    return values
