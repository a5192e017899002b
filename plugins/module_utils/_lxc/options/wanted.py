"""What the task wants of each container: merged options, checked, with their defaults."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from typing import Any, Mapping, Sequence

from ..._cgroups.limit_files import V1_FILES, V2_FILES
from ..._host.errors import BerthError, error_context
from ..._host.quantities import parse_duration
from ..features.bootstrap import Bootstrap, parse_bootstrap, script_text
from ..features.limits import Limits, parse_limits
from ..features.mounts import Mounts, parse_mounts
from ..features.network.options import Network, parse_network
from ..features.raw_config import Edits, is_network_key, parse_edits
from ..location import Location
from ..record import Policy
from ..values import absolute_path, container_name, flag, whole_number
from .source import Source, parse_source

_SUFFIXES = {"gzip": ".tar.tgz", "bzip2": ".tar.bz2", "none": ".tar"}


@dataclass(frozen=True)
class WaitFor:
    address: str | None = None  # "ipv4", "ipv6" or "" for none; None leaves it to the default
    port: int = 0
    command: str = ""
    timeout: float = 120


@dataclass(frozen=True)
class Wanted:
    location: Location
    state: str = "started"
    source: Source = field(default_factory=Source)
    network: Network = field(default_factory=dict)
    mounts: Mounts = field(default_factory=dict)
    edits: Edits = field(default_factory=dict)
    limits: Limits = field(default_factory=dict)
    autostart: bool | None = None
    policy: Policy | None = None
    ephemeral: bool | None = None
    protected: bool | None = None
    migrate_config: bool = False
    defer_restart: bool = False
    stop_timeout: float = 60
    wait_for: WaitFor = field(default_factory=WaitFor)
    bootstrap: Bootstrap | None = None
    command: str = ""
    command_timeout: float = 1800
    archive: str = ""  # the file to write
    clone: Wanted | None = None  # the copy that clone_name asks for

    @property
    def name(self) -> str:
        return self.location.name

    @property
    def names_network(self) -> bool:
        return bool(self.network) or any(map(is_network_key, self.edits))


def parse_containers(merged: Sequence[Mapping[str, Any]], default_path: str) -> list[Wanted]:
    containers = []
    for position, options in enumerate(merged, 1):
        if "name" not in options:
            raise BerthError(f"entry {position} of containers has no name")
        with error_context(f"container {options['name']!r}"):
            containers.append(_parse(options, default_path))
    seen = set()
    for wanted in (*containers, *(wanted.clone for wanted in containers if wanted.clone)):
        if wanted.location.key in seen:
            raise BerthError(f"the container name {wanted.name!r} is given twice; list each container once")
        seen.add(wanted.location.key)
    folders = sorted(
        (w.source.directory + "/", w.name) for w in containers if w.source.directory and w.state != "absent"
    )
    for (outer, first), (inner, second) in zip(folders, folders[1:]):
        if inner.startswith(outer):
            raise BerthError(f"directory: {first} and {second} would share {inner}; give each a rootfs of its own")
    return containers


def _parse(options: Mapping[str, Any], default_path: str) -> Wanted:
    name = container_name(options["name"])
    stop_timeout = parse_duration(options.get("stop_timeout", 60), option="stop_timeout")
    wanted = Wanted(
        location=Location(name, absolute_path(options.get("lxc_path", default_path), option="lxc_path")),
        state=options.get("state", "started"),
        source=parse_source(options, name),
        network=parse_network(options.get("network", {})),
        mounts=parse_mounts(options.get("mounts", {})),
        edits=parse_edits(options.get("container_config", ())),
        limits=parse_limits(options.get("limits", {})),
        autostart=options.get("autostart"),
        policy=_policy(options["restart_policy"], stop_timeout) if "restart_policy" in options else None,
        ephemeral=options.get("ephemeral"),
        protected=options.get("protected"),
        migrate_config=options.get("migrate_config", False),
        defer_restart=options.get("on_change") == "defer",
        stop_timeout=stop_timeout,
        wait_for=_wait_for(options.get("wait_for", {})),
        bootstrap=parse_bootstrap(options.get("bootstrap", {})),
        command=script_text(options.get("container_command", ""), option="container_command"),
        command_timeout=parse_duration(options.get("command_timeout", "30m"), option="command_timeout"),
        archive=_archive(options),
    )
    if "clone_name" in options:
        wanted = replace(wanted, clone=_clone(wanted, options))
    _refuse_contradictions(wanted)
    return wanted


def _policy(given: Mapping[str, Any], stop_timeout: float) -> Policy:
    if "name" not in given:
        raise BerthError("restart_policy needs a name: never, on-failure or always")
    policy = Policy(
        name=given["name"],
        retries=whole_number(given.get("retries", 5), option="restart_policy.retries", highest=10000),
        window=parse_duration(given.get("window", "10m"), option="restart_policy.window"),
        delay=parse_duration(given.get("delay", 1), option="restart_policy.delay"),
        stop_timeout=stop_timeout,
    )
    if policy.delay * (policy.retries + 1) >= policy.window:
        raise BerthError("restart_policy could never give up: the retries, each after its delay, outlast the window")
    return policy


def _wait_for(given: Mapping[str, Any]) -> WaitFor:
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
        raise BerthError("archive needs archive_path, the folder for the tarball")
    if os.geteuid():
        raise BerthError("archive needs root: an ordinary user cannot read the files of its container")
    folder = absolute_path(options["archive_path"], option="archive_path")
    return os.path.join(folder, options["name"] + _SUFFIXES[options.get("archive_compression", "gzip")])


def _clone(wanted: Wanted, options: Mapping[str, Any]) -> Wanted:
    location = Location(container_name(options["clone_name"], option="clone_name"), wanted.location.lxc_path)
    snapshot = options.get("clone_snapshot", False) or wanted.source.store == "overlay"
    # A snapshot of a plain directory is an overlay, which LXC chooses when no store is named.
    store = "" if snapshot and wanted.source.store == "dir" else wanted.source.store
    source = Source(clone_from=wanted.name, snapshot=snapshot, store=store, timeout=wanted.source.timeout)
    return Wanted(location, "stopped", source)


def _refuse_contradictions(wanted: Wanted) -> None:
    if wanted.state == "clone" and not wanted.clone:
        raise BerthError("state: clone needs clone_name; to make this container from another, use clone_from")
    if wanted.state == "absent" and wanted.clone and wanted.clone.source.snapshot:
        raise BerthError("a snapshot depends on its source, so it cannot go with state: absent; make a full clone")
    if wanted.autostart is not None and "lxc.start.auto" in wanted.edits:
        raise BerthError("autostart and container_config both set lxc.start.auto; keep one")
    for name in wanted.limits:
        keys = {f"lxc.cgroup.{file}" for file in V1_FILES[name]} | {f"lxc.cgroup2.{file}" for file in V2_FILES[name]}
        for key in keys & {key for key, edit in wanted.edits.items() if edit.values}:
            raise BerthError(f"limits.{name} and container_config both set {key}; keep one")
    doomed = [mount.source for mount in wanted.mounts.values() if mount] + [wanted.archive]
    for path in filter(wanted.location.contains, filter(None, doomed)):
        raise BerthError(f"{path} lies in the container's own folder, which is deleted with it; choose a place outside")
