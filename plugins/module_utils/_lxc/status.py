"""Holds a host's containers against lxc_container_list, for the playbooks status and audit. Changes nothing."""

from __future__ import annotations

import time
from typing import Any, Iterator, Mapping, Sequence

from .._host.errors import BerthError, describe
from .._host.findings import Finding
from .._host.inputs import null_paths
from .._host.quantities import parse_duration
from .cli import adopt_user_environment
from .features.ephemeral import EPHEMERAL
from .features.ports import PORTS
from .location import Location
from .model import Actual, Wanted
from .observe.baseline import read_baseline
from .observe.containers import Observer, defined_in
from .observe.details import Details, read_details
from .observe.host import Host
from .options.layers import merged_options
from .options.wanted import parse_containers
from .plan.comparison import settings_drift, state_drift
from .storage.last_backup import LastBackup, read_last_backup
from .storage.times import parse_time
from .values import absolute_path

_DEFINITIONS = ("containers", "profile_definitions", "network_profile_definitions")


def read_status(listed: Mapping[str, Any] | None, lxc_path: str | None, disk_timeout: object) -> dict[str, Any]:
    """`listed` is the result of the lookup _lxc_compared. Without a list there is no drift."""
    timeout = parse_duration(disk_timeout, option="disk_timeout")
    adopt_user_environment()
    host = Host()
    entries = {wanted.location.key: wanted for wanted in _parse_list(listed or {}, host)}
    clones = {wanted.clone.location.key for wanted in entries.values() if wanted.clone}
    named = [wanted.location for wanted in entries.values()]
    directory = absolute_path(lxc_path or host.default_path, option="lxc_path")
    lxc_paths = list(dict.fromkeys((directory, *(location.lxc_path for location in named))))
    locations = {each.key: each for each in (*(each for path in lxc_paths for each in defined_in(path)), *named)}
    observed, unreadable = _observe(sorted(locations.values(), key=lambda each: (each.name, each.key)), host)
    details = read_details([actual for actual, _last in observed], host, disk_timeout=timeout)
    containers = []
    for actual, last in observed:
        key, name = actual.location.key, actual.location.name
        wanted, findings = entries.get(key), details[key].units.findings(name)
        if wanted and wanted.state == actual.state == "absent":
            continue
        if key in unreadable:
            findings.append(Finding("unreadable", name, unreadable[key], "inspect the container on its host"))
        elif wanted:
            findings += _drift(wanted, actual, details[key], host)
        elif entries and key not in clones:
            fix = "add the container to the list; the playbook adopt writes its entry"
            findings.append(Finding("unlisted", name, "the container is not in lxc_container_list", fix))
        containers.append(
            {
                **actual.describe(),
                **PORTS.describe(actual, host.facts),
                **details[key].describe(),
                "last_backup": last.describe(),
                "backup_age": round(time.time() - parse_time(last.created).timestamp()) if last.created else None,
                "findings": [finding.describe() for finding in findings],
            }
        )
    return {"changed": False, "containers": containers, "lxc_paths": lxc_paths, "compared": bool(entries)}


def list_findings(listed: Mapping[str, Any], lxc_path: str | None) -> list[dict[str, Any]]:
    """The findings of `read_status`, for the audit. A list that cannot be read is a finding too."""
    try:
        containers = read_status(listed, lxc_path, 0)["containers"]
    except BerthError as error:
        fix = "fix the error; until then, drift is not found"
        return [Finding("list_unreadable", "lxc_container_list", describe(error), fix).describe("subject")]
    return [{**finding, "subject": each["name"]} for each in containers for finding in each["findings"]]


def _parse_list(listed: Mapping[str, Any], host: Host) -> list[Wanted]:
    if listed.get("error"):
        raise BerthError(listed["error"])
    if not listed.get("containers"):
        return []
    defaults = listed.get("defaults", {})
    options = {**defaults, "nulls": null_paths(defaults), **{key: listed.get(key) for key in _DEFINITIONS}}
    return parse_containers(merged_options(options), host.default_path)


def _observe(locations: Sequence[Location], host: Host) -> tuple[list[tuple[Actual, LastBackup]], dict[str, str]]:
    """Each container with its last backup; and by `Location.key`, why a container could not be read."""
    observer, observed, unreadable = Observer(locations, host), [], {}
    for location in locations:
        try:
            observed.append((observer.observe(location), read_last_backup(location)))
        except (BerthError, OSError) as error:
            observed.append((Actual(location, state="unknown"), LastBackup()))
            unreadable[location.key] = describe(error)
    return observed, unreadable


def _drift(wanted: Wanted, actual: Actual, details: Details, host: Host) -> Iterator[Finding]:
    yield from state_drift(wanted, actual, ephemeral=bool(EPHEMERAL.wanted(wanted)))
    yield from settings_drift(wanted, actual, read_baseline(wanted, host), details.os_release)
