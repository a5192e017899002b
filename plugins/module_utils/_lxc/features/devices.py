"""The `devices` option: host device nodes that are bind-mounted into a container, and their cgroup rules."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from stat import S_ISBLK, S_ISCHR
from typing import Any, Collection, Dict, Iterator, Mapping, NamedTuple, Optional

from ..._formats.lxc_config import Entry, Line, LxcConfig
from ..._host.errors import BerthError, check_known
from ..._host.findings import Finding
from ..._host.paths import encode, status
from ..host_facts import HostFacts
from ..ids import IdMap
from ..location import Location
from ..model import Actual, Carried, Copying, How, Settings, Wanted
from ..mount_entries import KEY, MountEntry, all_mounts
from ..plan_facts import Facts
from ..record import Record
from ..values import absolute_path, flag
from .base import Feature, Part, not_applied, own_settings, unnamed
from .mounts import MOUNTS, unaccounted_mounts
from .raw_config import refuse_replaced

_V1, _V2 = "lxc.cgroup.devices.", "lxc.cgroup2.devices."


class Device(NamedTuple):
    """None leaves a field as the container has it."""

    path: str | None = None
    optional: bool | None = None


class DeviceNode(NamedTuple):
    numbers: str  # as in a rule: `c 10:200`; empty for a file that is no device
    mode: int = 0o666
    uid: int = 0
    gid: int = 0
    has_acl: bool = False


Devices = Dict[str, Optional[Device]]  # by the path on the host; None removes


class HostDevices(Feature[Devices]):
    options = {"devices": {"type": "dict"}}

    def parse(self, options: Mapping[str, Any]) -> Devices:
        return dict(_parse(path, fields) for path, fields in options.get("devices", {}).items())

    def check_options(self, wanted: Wanted) -> None:
        targets = [device.path or source for source, device in self.wanted(wanted).items() if device]
        for target in targets:
            if target in MOUNTS.wanted(wanted):
                raise BerthError(f"devices and mounts both name {target} in the container; set only one")
        if targets:
            refuse_replaced(wanted, "devices", KEY, *(family + "allow" for family in (_V1, _V2)))

    def observe(self, wanted: Wanted, record: Record) -> dict[str, DeviceNode | None]:
        """The node at each path; None if the path does not exist."""
        return {path: _read_node(path) for path in self.wanted(wanted)}

    def carry(self, carried: Carried, copying: Copying) -> Carried:
        """A device that a rule names by its path may have other numbers on another host."""
        rules = (value for key, value in carried.config.entries if key.endswith(".devices.allow"))
        named = {word for rule in rules for word in rule.split()}
        devices: dict[str, object] = {each.source: {} for each in all_mounts(carried.config) if each.source in named}
        return carried.with_options(devices=devices) if devices and copying.how is How.MOVE else carried

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        # Removals come first, because another device may take the same path.
        for source, device in sorted(self.wanted(wanted).items(), key=lambda item: item[1] is not None):
            node = self.observed(facts)[source]
            if device is None:
                settings = settings.with_config(_without_device(settings.config, source, node))
            else:
                config, optional = _with_entry(settings.config, wanted.location, source, device)
                settings = _with_access(settings.with_config(config), source, node, facts.host, optional=optional)
        return settings

    def check_settings(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> None:
        for source, device in self.wanted(wanted).items():
            rows = _binds(settings.config, wanted.location)
            own = [row for row in rows if row.source == source]
            if device is None and own:
                raise BerthError(f"devices: {source} is bound by an include or by container_config; remove it there")
            other = next((row for row in rows if own and row.target == own[-1].target and row.source != source), None)
            if other:
                raise BerthError(
                    f"devices: {source} and {other.source} would both be at {other.target} in the container"
                )

    def describe(self, actual: Actual, host: HostFacts) -> Mapping[str, Any]:
        found = [row for row in _binds(actual.config, actual.location) if row.is_device] if actual.config else []
        return {"devices": {row.source: {"path": row.target, "optional": "optional" in row.options} for row in found}}

    def drift(
        self, wanted: Wanted, actual: Actual, config: LxcConfig, accounted: Collection[Entry]
    ) -> Iterator[Finding]:
        for entry in self.unnamed(config, wanted, accounted):
            yield unnamed("device", wanted, entry.source)
        for source, device in self.wanted(wanted).items():
            is_bound = any(entry.source == source for entry in all_mounts(config))
            if _with_entry(config, wanted.location, source, device)[0] is not config if device else is_bound:
                yield not_applied(wanted, f"the device {source}")

    def unnamed(self, config: LxcConfig, wanted: Wanted, accounted: Collection[Entry]) -> list[MountEntry]:
        entries = unaccounted_mounts(config, wanted, accounted)
        return [entry for entry in entries if entry.is_device and entry.source not in self.wanted(wanted)]

    def without_unnamed(
        self, config: LxcConfig, wanted: Wanted, accounted: Collection[Entry], nodes: Mapping[str, DeviceNode | None]
    ) -> LxcConfig:
        entries = self.unnamed(config, wanted, accounted)
        texts = {entry.text for entry in entries}
        # A node that stays bound at another path still needs its rule.
        staying = {entry.source for entry in all_mounts(config) if entry.text not in texts}
        for source in {entry.source for entry in entries} - staying:
            config = _without_device(config, source, nodes.get(source), kept=accounted)
        return config.without(lambda line: line.key == KEY and line.value in texts)

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        own, rules = own_settings(config, KEY), own_settings(config, _V1 + "allow", _V2 + "allow")
        for row in _binds(config, actual.location):
            if row.is_device and (KEY, row.text) in own and set(row.options) <= {"bind", "create=file", "optional"}:
                fields = {"path": row.target != row.source and row.target, "optional": "optional" in row.options}
                device = {key: value for key, value in fields.items() if value}
                naming = [(key, value) for key, value in rules if row.source in value.split()]
                yield Part({"devices": {row.source: device}}, [(KEY, row.text), *naming])


DEVICES = HostDevices()


def read_bound_nodes(config: LxcConfig) -> dict[str, DeviceNode | None]:
    return {entry.source: _read_node(entry.source) for entry in all_mounts(config) if entry.is_device}


def _binds(config: LxcConfig, location: Location) -> list[MountEntry]:
    """The bind mounts, each with its target as the container sees the path."""
    return [each._replace(target=each.inside(config, location)) for each in all_mounts(config) if each.is_bind]


def _parse(path: object, fields: object) -> tuple[str, Device | None]:
    source = _path(path, "devices: the path on the host")
    if not source.startswith("/dev/"):
        raise BerthError(f"devices: {source} is not below /dev; use mounts for other files")
    if fields is None:
        return source, None
    if not isinstance(fields, dict):
        raise BerthError(f"devices.{source} must be a mapping, such as {{}} or {{path: /dev/inside}}, or null")
    check_known(f"key of devices.{source}", fields, Device._fields)
    inside, optional = fields.get("path"), fields.get("optional")
    return source, Device(
        None if inside is None else _path(inside, f"devices.{source}.path"),
        None if optional is None else flag(optional, option=f"devices.{source}.optional"),
    )


def _path(given: object, option: str) -> str:
    path = absolute_path(given, option=option)
    if path in ("/", "/dev") or re.search(r"[\s\\]", path):
        raise BerthError(f"{option} {path!r} must name a device node, with no space or backslash")
    return path


def _read_node(path: str) -> DeviceNode | None:
    found = status(path)
    if found is None:
        return None
    kind = "c" if S_ISCHR(found.st_mode) else "b" if S_ISBLK(found.st_mode) else ""
    numbers = kind and f"{kind} {os.major(found.st_rdev)}:{os.minor(found.st_rdev)}"
    node = DeviceNode(numbers, found.st_mode & 0o777, found.st_uid, found.st_gid)
    with suppress(OSError):  # not every file system has attributes
        return node._replace(has_acl="system.posix_acl_access" in os.listxattr(encode(path)))
    return node


def _with_access(
    settings: Settings, source: str, node: DeviceNode | None, host: HostFacts, *, optional: bool
) -> Settings:
    """Adds the cgroup rule for the node, if the container has rules. Raises if the node could still not be opened."""
    config = settings.config
    if node and not node.numbers:
        raise BerthError(f"devices: {source} is not a device node; name each node, or use mounts for a directory")
    if node and not _may_open(config, node):
        raise BerthError(
            f"devices: this unprivileged container could not open {source} (owner {node.uid}:{node.gid}, mode "
            f"{node.mode:o}); have udev give it mode 666, or an owner or group within the container's lxc.idmap, "
            "or set unprivileged: false"
        )
    if node is None and not optional:
        settings = settings.with_missing(f"the device {source} does not exist; load its driver, or set optional: true")
    # LXC looks a path up at each start, as numbers may differ from boot to boot, but does not start if it is missing.
    rule = f"{source} rwm" if not optional else f"{node.numbers} rwm # {source}" if node else ""
    # The rule for v2 is harmless on v1, and keeps the device usable after a move there. LXC 7 rejects the reverse.
    for family in (_V2,) if host.cgroups.unified else (_V1, _V2):
        own = [line for line in config.lines if line.key == family + "allow" and _names(line, source)]
        keeps = optional and node is None
        stale = [line for line in own if line.value != rule and not (keeps and "#" in line.value)]
        config = config.without(stale.__contains__)
        if not _is_allowed(config, family, source, node):
            config = config.without(own.__contains__).add(family + "allow", [rule]) if rule else config
            if not rule:
                note = f"{source} is missing; when it exists, run this task again to allow access to the device"
                settings = settings.with_warnings(note)
    return settings.with_config(config)


def _with_entry(config: LxcConfig, location: Location, source: str, device: Device) -> tuple[LxcConfig, bool]:
    """The config with the node bound, and whether it is optional."""
    rows = [row for row in _binds(config, location) if row.source == source and row.target]
    old = rows[-1] if rows else MountEntry("", source, source, ("bind", "create=file"))
    optional = "optional" in old.options if device.optional is None else device.optional
    if rows and device.path in (None, old.target) and optional == ("optional" in old.options):
        return config, optional
    options = [each for each in old.options if each != "optional"]
    if optional:
        options.append("optional")
    entry = f"{source} {(device.path or old.target)[1:]} none {','.join(options)} 0 0"
    config = config.without(lambda line: line.key == KEY and line.value == old.text != "")
    return config.add(KEY, [entry]), optional


def _without_device(config: LxcConfig, source: str, node: DeviceNode | None, kept: Collection[Entry] = ()) -> LxcConfig:
    def belongs(line: Line) -> bool:
        if line.key in (_V1 + "allow", _V2 + "allow"):
            by_hand = bound and node is not None and line.value.split()[:2] == node.numbers.split()
            return _names(line, source) or (by_hand and "#" not in line.value)
        return line.key == KEY and MountEntry.parse(line.value).source == source

    bound = any(entry.source == source for entry in all_mounts(config))
    return config.without(lambda line: belongs(line) and (line.key, line.value) not in kept)


def _names(rule: Line, source: str) -> bool:
    return source in rule.value.split()


def _is_allowed(config: LxcConfig, family: str, source: str, node: DeviceNode | None) -> bool:
    """Whether the rules allow reads and writes. No rules allow everything; on v2 a first rule denies the rest."""
    rules: list[tuple[str, str]] = []
    for key, value in (entry for entry in config.entries if entry[0].startswith(family)):
        rules = [*rules, (key, value)] if value else [rule for rule in rules if rule[0] != key]
    allowed = not rules or family == _V1
    kind, major, minor = re.split("[ :]", node.numbers) if node else ("?", "?", "?")
    for key, value in rules:
        words, allows = value.split(), key.endswith("allow")
        covers = re.match(rf"[a{kind}]\s(\*|{re.escape(major)}):(\*|{re.escape(minor)})\s(\w+)", value)
        access = set("rw" if words == ["a"] or source in words else covers.group(3) if covers else "") & set("rw")
        if len(access) == 2 or (access and not allows):
            allowed = allows
    return allowed


def _may_open(config: LxcConfig, node: DeviceNode) -> bool:
    """A bound node keeps its owner, and root inside has no power over the files of an id that is not mapped."""
    id_map = IdMap.of(config)
    mapped = id_map.inside("u", node.uid) is not None or id_map.inside("g", node.gid) is not None
    return mapped or node.has_acl or bool(node.mode & 0o006)
