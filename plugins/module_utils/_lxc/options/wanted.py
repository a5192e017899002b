"""Validates each container's merged options, applies the defaults, and returns a `Wanted`."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace
from typing import Any, Iterator, Mapping, Sequence

from ..._host.errors import BerthError, error_context, option_name
from ..._host.paths import real_path
from ..._host.quantities import parse_duration
from ..features.registry import FEATURES
from ..location import Location
from ..model import Source, StorageRequest, WaitFor, Wanted
from ..values import absolute_path, container_name, flag, script_text, whole_number
from .source import SOURCE_OPTIONS, parse_source

_SUFFIXES = {"gzip": ".tar.tgz", "bzip2": ".tar.bz2", "none": ".tar"}

# No option has a default here: defaults apply after the merge, or they would hide a profile's value.
CONTAINER_OPTIONS: dict[str, Mapping[str, Any]] = {
    "name": {"type": "str"},
    "state": {"type": "str", "choices": ["started", "stopped", "frozen", "restarted", "absent", "present", "clone"]},
    "profile": {"type": "list", "elements": "str"},
    "lxc_path": {"type": "path"},
    "migrate_config": {"type": "bool"},
    "on_change": {"type": "str", "choices": ["restart", "defer"]},
    "stop_timeout": {"type": "raw"},
    "wait_for": {
        "type": "dict",
        "options": {
            "address": {"type": "raw"},
            "port": {"type": "int"},
            "command": {"type": "str"},
            "timeout": {"type": "raw"},
        },
    },
    "container_command": {"type": "str"},
    "command_timeout": {"type": "raw"},
    "clone_name": {"type": "str"},
    "clone_snapshot": {"type": "bool"},
    "archive": {"type": "bool"},
    "archive_path": {"type": "path"},
    "archive_compression": {"type": "str", "choices": list(_SUFFIXES)},
    **SOURCE_OPTIONS,
    **{name: option for feature in FEATURES for name, option in feature.options.items()},
}


def parse_containers(merged: Sequence[Mapping[str, Any]], default_path: str) -> list[Wanted]:
    containers = []
    for position, options in enumerate(merged, 1):
        if "name" not in options:
            raise BerthError(f"entry {position} of {option_name('containers')} has no name")
        with error_context(f"container {options['name']!r}"):
            containers.append(_parse(options, default_path))
    listed = [*containers, *(wanted.clone for wanted in containers if wanted.clone)]
    keys = Counter(wanted.location.key for wanted in listed)
    for feature in FEATURES:
        keys.update(wanted.location.sibling(name).key for wanted in listed for name in feature.other_names(wanted))
    for key, count in keys.items():
        if count > 1:
            raise BerthError(f"the container name {os.path.basename(key)!r} is given twice; list each container once")
    for path, count in Counter(real_path(wanted.archive) for wanted in containers if wanted.archive).items():
        if count > 1:
            raise BerthError(f"{count} containers would be archived to {path}; give each lxc_path an archive_path")
    return containers


def _parse(options: Mapping[str, Any], default_path: str) -> Wanted:
    name = container_name(options["name"])
    wanted = Wanted(
        location=Location(name, absolute_path(options.get("lxc_path", default_path), option="lxc_path")),
        state=options.get("state", "started"),
        source=parse_source(options, name),
        features=_features(options),
        migrate_config=options.get("migrate_config", False),
        defer_restart=options.get("on_change") == "defer",
        stop_timeout=parse_duration(options.get("stop_timeout", 60), option="stop_timeout"),
        wait_for=parse_wait_for(options.get("wait_for", {})),
        command=script_text(options.get("container_command", ""), option="container_command"),
        command_timeout=parse_duration(options.get("command_timeout", "30m"), option="command_timeout"),
        archive=_archive(options),
        names_state="state" in options,
        warnings=(*options["warnings"], *_unused(options)),
        inherited=frozenset(options.get("inherited", ())),
    )
    if "clone_name" in options:
        wanted = replace(wanted, clone=_clone(wanted, options))
    if wanted.state == "clone" and not wanted.clone:
        raise BerthError("state: clone needs clone_name; to create this container from another, use clone_from")
    if wanted.state == "absent" and wanted.clone and wanted.clone.source.snapshot:
        raise BerthError(
            "a snapshot depends on its source, so state: absent cannot be used; create a full clone instead"
        )
    for feature in FEATURES:
        feature.check_options(wanted)
    return wanted


def _unused(options: Mapping[str, Any]) -> Iterator[str]:
    if options.get("clone_snapshot") and "clone_name" not in options:
        yield "clone_snapshot has no effect: it applies only with clone_name"
    if options.get("convert") and not {"unprivileged", "idmap"} & set(options):
        yield "convert has no effect: it applies only with unprivileged or idmap"
    if options.get("container_command") and options.get("state") == "absent":
        yield "container_command has no effect with state: absent"


def _features(options: Mapping[str, Any]) -> dict[str, Any]:
    return {feature.name: feature.parse(options) for feature in FEATURES}


def parse_wait_for(given: Mapping[str, Any]) -> WaitFor:
    address = given.get("address")
    if address not in (None, "ipv4", "ipv6"):
        address = "ipv4" if flag(address, option="wait_for.address (unless ipv4 or ipv6)") else ""
    return WaitFor(
        address=address,
        port=whole_number(given["port"], option="wait_for.port", lowest=1, highest=65535) if "port" in given else 0,
        command=script_text(given.get("command", ""), option="wait_for.command"),
        timeout=parse_duration(given.get("timeout", 120), option="wait_for.timeout"),
    )


def _archive(options: Mapping[str, Any]) -> str:
    if not options.get("archive"):
        return ""
    if "archive_path" not in options:
        raise BerthError("archive needs archive_path, the directory for the tarball")
    directory = absolute_path(options["archive_path"], option="archive_path")
    return os.path.join(directory, options["name"] + _SUFFIXES[options.get("archive_compression", "gzip")])


def _clone(wanted: Wanted, options: Mapping[str, Any]) -> Wanted:
    kind = wanted.source.storage.kind
    source = Source(
        clone_from=wanted.name,
        snapshot=options.get("clone_snapshot", False) or kind == "overlay",
        snapshot_option="clone_snapshot",
        storage=StorageRequest(kind),
        timeout=wanted.source.timeout,
    )
    location = wanted.location.sibling(container_name(options["clone_name"], option="clone_name"))
    return Wanted(location, _features({}), "stopped", source)
