"""One run of lxc_container_info: describes containers and their problems."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any, Iterable, Iterator, Mapping, Sequence

from .._formats.lxc_legacy import is_legacy
from .._host.errors import BerthError, describe
from .._host.findings import Finding
from .._host.quantities import parse_duration
from .cli import adopt_user_environment, parse_error
from .features.registry import FEATURES
from .hold import hold_of
from .host_facts import HostFacts
from .location import Location
from .model import Actual
from .observe.backup_problems import BackupAudit
from .observe.containers import Observer, defined_in
from .observe.host import Host
from .record import CREATING
from .repository import parse_repository
from .storage.last_backup import LastBackup, read_last_backup
from .storage.snapshots import read_snapshots
from .values import absolute_path, container_name


def describe_containers(
    name: str | None,
    lxc_path: str | None,
    backup_max_age: object = None,
    backup_repositories: Sequence[Mapping[str, Any]] = (),
    details: bool = False,
    disk_timeout: object = 0,
) -> dict[str, Any]:
    max_age = None if backup_max_age in (None, "") else parse_duration(backup_max_age, option="backup_max_age")
    repositories = [parse_repository(each, prefix="backup_repositories.") for each in backup_repositories]
    disk_time = parse_duration(disk_timeout, option="disk_timeout")
    adopt_user_environment()
    host = Host()
    directory = absolute_path(lxc_path or host.default_path, option="lxc_path")
    locations = [found for found in defined_in(directory) if name is None or found.name == container_name(name)]
    observer = Observer(locations, host)
    audit = BackupAudit(datetime.now(timezone.utc), max_age, repositories)
    containers = [_entry(location, observer, host.facts, audit, details) for location in locations]
    if details:
        _add_details(dict(zip(locations, containers)), observer, host, disk_time)
    return {"changed": False, "containers": containers, "lxc_installed": not host.lxc_missing}


def _entry(
    location: Location, observer: Observer, host: HostFacts, audit: BackupAudit, details: bool
) -> dict[str, Any]:
    try:
        actual = observer.observe(location, limits=details)
        last, problems = read_last_backup(location), list(_problems(actual, host))
        if actual.config and not (hold_of(actual.config) or actual.new):  # the others have findings of their own
            problems += audit.problems(location, actual.config, actual.record, last)
        snapshots = [{"name": each.name, "created": each.manifest.created} for each in read_snapshots(location)]
        copies = {"snapshots": snapshots, "last_backup": last.describe()}
        definition = _definition(actual, host) if details else {}
        return {**_description(actual, host), **copies, **definition, **_findings_result(problems)}
    except (BerthError, OSError) as error:
        problem = Finding("unreadable", location.name, describe(error), "inspect the container on its host")
        copies = {"snapshots": [], "last_backup": LastBackup().describe()}
        return {**_description(Actual(location, state="unknown"), host), **copies, **_findings_result([problem])}


def _add_details(entries: Mapping[Location, dict[str, Any]], observer: Observer, host: Host, disk_time: float) -> None:
    from .observe.details import Details, read_details  # compiled only for this

    readable = {location: entry for location, entry in entries.items() if entry["state"] != "unknown"}
    found = read_details([*map(observer.observe, readable)], host, disk_timeout=disk_time)
    for location, entry in entries.items():
        details = found.get(location.key, Details())
        entry.update(details.describe())
        for key, more in _findings_result(details.units.findings(location.name)).items():
            entry[key] += more


def _description(actual: Actual, host: HostFacts) -> dict[str, Any]:
    description = actual.describe()
    for feature in FEATURES:
        description.update(feature.describe(actual, host))
    return description


def _definition(actual: Actual, host: HostFacts) -> dict[str, Any]:
    from .definition import define, without_secrets  # compiled only for this

    try:
        entry, notes = without_secrets(define(actual, host))
    except BerthError as error:
        entry, notes = {}, [describe(error)]
    return {"definition": entry, "definition_notes": notes}


def _findings_result(problems: Iterable[Finding]) -> dict[str, Any]:
    findings = [problem.describe() for problem in problems]
    return {"findings": findings, "problems": [f"{each['reason']}; {each['cure']}" for each in findings]}


def _problems(actual: Actual, host: HostFacts) -> Iterator[Finding]:
    name, config = actual.location.name, actual.config
    if actual.record.phase == CREATING or "partial" in actual.files:
        yield Finding("half_made", name, "the creation is running or was interrupted", "run the task again")
    elif config is None:
        yield Finding("no_config", name, "the container has no config", "remove the container with state: absent")
    elif any(is_legacy(line.key) for line in config.lines):
        reason = "the config has LXC 2 keys, which LXC cannot load"
        yield Finding("legacy_config", name, reason, "run the container's task with migrate_config: true")
    elif host.lxc_missing:
        reason = "the config cannot be loaded, because classic LXC (lxc-start) is not installed"
        yield Finding("bad_config", name, reason, "install LXC, for instance with the role lxc_host")
    elif error := parse_error(config):
        yield Finding("bad_config", name, f"LXC cannot load the config: {error}", "correct the config")
    else:
        if not config.get("lxc.rootfs.path"):
            yield Finding(
                "no_rootfs", name, "the config has no lxc.rootfs.path", "set the key, or remove the container"
            )
        for conflict in (conflict for conflict in actual.conflicts if conflict.is_itself):
            yield Finding(
                "runs_elsewhere",
                name,
                f"{conflict.who} runs on this container's rootfs",
                "stop that container, or use its name in the task",
            )
        if hold := hold_of(config):
            reason, fix = hold.explain()
            yield Finding("held", name, f"the container is kept from starting: {reason}", fix)
        if actual.restart_due:
            yield Finding("restart_due", name, "a change waits for a restart", "use state: restarted")
        for feature in FEATURES:
            yield from feature.problems(actual, config, host)
