"""The limits of running LXC containers."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import partial
from typing import Iterator

from .._cgroups.limit_files import CgroupSupport
from .._formats.lxc_config import LxcConfig
from .._host.errors import BerthError, describe
from .._host.files import list_directory
from .._host.processes import cgroups_of, process
from .._lxc.configs import read_config
from .._lxc.features.limit_keys import configured_limits
from .._lxc.location import Location
from .._lxc.observe.host import Host
from .._lxc.observe.instances import find_instances
from .._lxc.observe.payload import payload_path
from .kernel import Kernel
from .model import LimitFinding, Subject, Value, plain

_LIMITS = ("memory", "swap", "cpus", "cpuset", "pids")


def lxc_subjects(lxc_path: str | None, kernel: Kernel) -> Iterator[Subject | LimitFinding]:
    host = Host()
    directory = lxc_path or host.default_path
    for instance in find_instances(Location(name, directory) for name in list_directory(directory)).values():
        name, path = instance.location.name, instance.location.file("config")
        try:
            config = read_config(path)
            if config is None:
                raise BerthError(f"{path} is missing")
            intended, ignored = intent(config, kernel.support)
        except (BerthError, OSError) as error:
            yield LimitFinding("config_unreadable", name, describe(error), f"correct {path}", kind="lxc")
            continue
        # Where LXC created no cgroup for the container, it shares the monitor's cgroup with other processes.
        shared = cgroups_of(instance.monitor).items()
        paths = (pair for pair in cgroups_of(instance.init).items() if pair not in shared)
        cgroups = {controllers: payload_path(path, config) for controllers, path in paths}
        live = kernel.parse(kernel.read(cgroups))
        if cgroups and process(instance.init):  # not while the container starts or stops
            yield Subject(
                "lxc", name, intended, live, partial(_setter, name, lxc_path), ignored=ignored, cgroups=cgroups
            )


def intent(config: LxcConfig, support: CgroupSupport) -> tuple[dict[str, Value], dict[str, str]]:
    """The limits that a config sets, and the reason for each limit that this host ignores."""
    other = replace(support, unified=not support.unified)
    honoured, other_family = configured_limits(config, support), configured_limits(config, other)
    intended: dict[str, Value] = {}
    ignored = {}
    for limit in _LIMITS:
        key = support.prefix + support.files[limit][-1]
        if limit in honoured:
            intended[limit] = honoured[limit]
        elif limit in other_family and not config.get(key):
            intended[limit] = other_family[limit]
            ignored[limit] = f"this host ignores {other.prefix}{other.files[limit][-1]}; it reads {key}"
        if limit != "cpuset" and isinstance(intended.get(limit), str):
            raise BerthError(f"the {limit} limit {intended[limit]!r} is not a positive number")
    return intended, ignored


def _setter(name: str, lxc_path: str | None, limit: str, value: Value) -> str:
    """A task, as one line of YAML."""
    path_option = f", lxc_path: {json.dumps(lxc_path, ensure_ascii=False)}" if lxc_path else ""
    options = f"name: {json.dumps(name, ensure_ascii=False)}{path_option}, state: present"
    return f"berth.containers.lxc_container_ext: {{{options}, limits: {{{limit}: {json.dumps(plain(value))}}}}}"
