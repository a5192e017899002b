"""One run of _lxc_definitions: the definitions of a host's containers, for the playbook adopt."""

from __future__ import annotations

import os
from typing import Any, Sequence

from .._host.errors import BerthError, describe, option_name
from .._host.paths import is_directory, real_path
from .cli import adopt_user_environment
from .definition import define, without_secrets
from .errors import ContainerError
from .features.ephemeral import is_ephemeral
from .hold import MOVED, hold_of
from .location import Location
from .observe.containers import Observer, defined_in
from .observe.host import Host
from .observe.instances import root_instances
from .values import absolute_path


def read_definitions(lxc_paths: Sequence[str], secrets: bool) -> dict[str, Any]:
    adopt_user_environment()
    host = Host()
    locations = [location for directory in _directories(lxc_paths, host) for location in defined_in(directory)]
    observer = Observer(locations, host)
    containers = [_container(location, observer, host, secrets) for location in locations]
    warnings = [
        f"{option_name('lxc_paths')}: this host has no directory {path}" for path in lxc_paths if not is_directory(path)
    ]
    return {"changed": False, "containers": containers, "warnings": [] if secrets else warnings}


def _directories(lxc_paths: Sequence[str], host: Host) -> list[str]:
    """LXC's default, the named directories, and those from which root runs containers."""
    named = [absolute_path(path, option="lxc_paths") for path in lxc_paths]
    running = [] if os.geteuid() else [instance.location.lxc_path for instance in root_instances()]
    # The scratch containers that verify backups run from hidden directories.
    found = [path for path in running if "/.berth-" not in path]
    directories: dict[str, str] = {}
    for path in (host.default_path, *named, *found):
        directories.setdefault(real_path(path), path)
    return list(directories.values())


def _container(location: Location, observer: Observer, host: Host, secrets: bool) -> dict[str, Any]:
    result = {"name": location.name, "lxc_path": location.lxc_path}
    try:
        actual = observer.observe(location, limits=True)
        if hold := hold_of(actual.config, MOVED):
            raise ContainerError(hold.explain()[0])
        if actual.config and is_ephemeral(actual.config):
            raise ContainerError("the container is ephemeral, and will be gone after its next stop")
        definition = define(actual, host.facts)
    except (BerthError, OSError) as error:
        return {**result, "definition": {}, "notes": [describe(error)]}
    entry = (definition if secrets else without_secrets(definition)).entry
    return {**result, "definition": entry, "notes": definition.notes}
