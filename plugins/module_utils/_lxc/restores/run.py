"""One run of the playbook restore on a host."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, Mapping, NamedTuple, Sequence

from ..._host.commands import which
from ..._host.errors import BerthError, describe, invalid
from ..apply.runner import Job
from ..backups.policy import Listed, named_as_policy, overridden, parse_policy, read_listed
from ..batch import report
from ..errors import ContainerError
from ..location import Location
from ..model import Actual
from ..observe.containers import observe_one
from ..observe.host import Host
from ..selection import Selected, containers_directory, work_through
from ..storage.last_backup import read_last_backup
from ..storage.tarballs import origin_of
from ..values import absolute_path
from . import catalogue, plan
from .catalogue import Catalogue
from .choice import Point, Seeker, choose, find_point
from .creation import create
from .drill import drill
from .files import check_destination, restore_files
from .replace import birth_of, replace_container
from .request import DRILL, FILES, LIST, RESTORE, Request, read_request
from .source import Source, read_options


class _Work(NamedTuple):
    entry: Selected
    source: Source
    kind: str  # FILES, DRILL, or a fate


class _Run(NamedTuple):
    request: Request
    params: Mapping[str, Any]
    host: Host
    backups: Catalogue
    point: Point
    is_rebuilt: bool


def restore(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    request, host = read_request(params), Host(predicting=check_mode)
    read_options(params)
    lxc_path = absolute_path(params["lxc_path"] or host.default_path, option="lxc_path")
    listed = read_listed(params["listed"], host.default_path)
    host.task_lxc_paths.update([lxc_path, *(each.location.lxc_path for each in listed)])
    names_repository = params["repository"] or any(each.policy.get("repository") for each in listed)
    if check_mode and names_repository and not which("restic"):
        return {"changed": False, "warnings": ["check mode cannot look into the repository until restic is installed"]}
    backups = Catalogue(lxc_path)
    problems = _open_stores(backups, params, listed if request.operation == LIST else _named(request, listed))
    point = find_point(request.at, backups.found)
    common = {"operation": request.operation, "places": backups.places}
    if request.operation == LIST:
        failure = {"failed": True, "msg": "\n".join(problems)} if problems else {}
        return {"changed": False, **common, "backups": list(backups.listing(request, point)), **failure}

    if request.operation == FILES:
        check_destination(request.to, host)
    chosen = plan.select(request.containers, listed, backups.containers_of(request.from_host), lxc_path)
    if not chosen and not listed and problems:
        raise BerthError(problems[0])
    is_rebuilt = not any(map(_was_backed_up, chosen))
    entries, work = _decide(_Run(request, params, host, backups, point, is_rebuilt), chosen)
    warnings = _create([each for each in work if each.kind == plan.CREATE], params, check_mode=check_mode)
    others = {each.entry.location.key: each for each in work if each.kind != plan.CREATE}

    def carry_out(entry: Selected, job: Job) -> None:
        _entry, source, kind = others[entry.location.key]
        if kind == FILES:
            restore_files(request, source, entry, job)
        elif kind == DRILL:
            drill(source, entry, job)
        else:
            replace_container(request, source, entry, job)

    work_through([each.entry for each in others.values()], carry_out, host, {})
    result = report(entries, Selected.texts)
    return {**result, **common, "warnings": [*warnings, *result["warnings"]]}


def _named(request: Request, listed: Sequence[Listed]) -> list[Listed]:
    return [each for each in plan.select(request.containers, listed, [], "/") if each in listed]


def _open_stores(backups: Catalogue, params: Mapping[str, Any], listed: Sequence[Listed]) -> list[str]:
    """Returns what went wrong. A store that is down does not keep a container from being restored from another."""
    problems: dict[str, str] = {}
    for name, given in [("", {}), *((each.location.name, each.policy) for each in listed if each.policy)]:
        try:
            policy = parse_policy(given)
            with named_as_policy(policy):
                backups.open(overridden(params, policy))
        except (BerthError, OSError) as error:
            problems.setdefault(describe(error), f"container {name!r}: " if name else "")
    if problems and not backups.places:
        raise BerthError(next(iter(problems)))
    return [f"{whose}{problem}" for problem, whose in problems.items()]


def _was_backed_up(container: Listed) -> bool:
    with suppress(BerthError, OSError):
        return bool(read_last_backup(container.location).created)
    return True


def _is_fresh(location: Location, backed_up: datetime) -> bool:
    return plan.is_fresh(
        backed_up=backed_up,
        lxc_path_born=birth_of(location.lxc_path),
        container_born=birth_of(location.directory),
        now=datetime.now(timezone.utc),
    )


def _decide(run: _Run, chosen: Sequence[Listed]) -> tuple[list[Selected], list[_Work]]:
    entries: list[Selected] = []
    work: list[_Work] = []
    for container in chosen:
        entry = Selected(container.location, container.location.name in run.request.containers)
        entry.details.update(lxc_path=entry.location.lxc_path, backup={}, work="", skipped_because="", old_state="")
        entries.append(entry)
        try:
            policy = parse_policy(container.policy)
            with named_as_policy(policy):
                work += filter(None, [_work_for(run, container, policy, entry)])
        except (BerthError, OSError) as error:
            entry.fail(error)
    _check_skipped_mounts(run.request, work)
    return entries, work


def _work_for(run: _Run, container: Listed, policy: Mapping[str, Any], entry: Selected) -> _Work | None:
    request, location, options = run.request, entry.location, overridden(run.params, policy)
    if request.operation != FILES:
        containers_directory(location.lxc_path, run.host)
    store, found = run.backups.open(options)
    actual = _observe(entry, run)
    is_there, origin = plan.is_there(actual), origin_of(location)
    if not entry.named and policy.get("enabled") is False:
        entry.details.update(skipped_because=f"backup.enabled is false{'' if is_there else '; provision creates it'}")
        return None
    seeker = Seeker(location.name, origin, actual.record if is_there else None, request.from_host)
    chosen = choose(found, seeker, run.point, datetime.now(timezone.utc), strict=request.operation == RESTORE)
    if chosen is None:
        lacking = f"{store.place} has no backup of the container" + (request.from_host and f" from {request.from_host}")
        is_needless = container.optional or (is_there and request.operation == RESTORE and not request.replace)
        if entry.named or not is_needless:
            raise ContainerError(f"{lacking}; check the name, or create a new container with provision")
        entry.details.update(skipped_because=lacking)
        return None
    kind = request.operation
    if kind == RESTORE:
        is_rebuilt = run.is_rebuilt and is_there and _is_fresh(location, chosen.backup.created)
        kind = plan.fate(request, actual, chosen.backup.manifest, origin=origin, is_rebuilt=is_rebuilt)
    entry.warnings += filter(None, [chosen.doubt])
    if kind == plan.KEEP:
        entry.details.update(skipped_because="the container exists")
        return None
    entry.warnings += chosen.warnings
    entry.details.update(backup=catalogue.describe(chosen.backup), work=kind)
    return _Work(entry, Source(store, chosen.backup, read_options(options)), kind)


def _observe(entry: Selected, run: _Run) -> Actual:
    """Files and drills do not need the container, which may be broken."""
    try:
        return observe_one(entry.location, run.host)
    except (BerthError, OSError):
        if run.request.operation == RESTORE:
            raise
        return Actual(entry.location)


def _check_skipped_mounts(request: Request, work: Sequence[_Work]) -> None:
    """A misspelt mount would be overwritten."""
    replaced = [each.source for each in work if each.kind == plan.REPLACE and request.skip_mounts]
    known = {mount.target for source in replaced for mount in source.read()[1]}
    for target in (target for target in request.skip_mounts if work and target not in known):
        mounts = ", ".join(sorted(known)) or "none"
        raise invalid("skip_mounts", f"names {target}, but the mounts of the containers to replace are: {mounts}")


def _create(work: Sequence[_Work], params: Mapping[str, Any], *, check_mode: bool) -> list[str]:
    if not work:
        return []
    try:
        return create([each[:2] for each in work], params["definitions"] or {}, check_mode=check_mode)
    except BerthError as error:  # one container's refusal, before any change, which must not hold the others back
        if len(work) > 1:
            return [warning for each in work for warning in _create([each], params, check_mode=check_mode)]
        work[0].entry.failure = describe(error).replace(f"container {work[0].entry.location.name!r}: ", "", 1)
        return []
