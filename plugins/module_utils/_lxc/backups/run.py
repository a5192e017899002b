"""One run of lxc_backup."""

from __future__ import annotations

from functools import partial
from typing import Any, Mapping, Sequence

from ..._host.commands import which
from ..._host.errors import BerthError, describe, invalid
from ..._host.paths import exists, is_directory
from ..apply.runner import Job
from ..errors import ContainerError
from ..hold import MOVED, hold_of
from ..location import Location
from ..model import ABSENT, Actual
from ..observe.containers import observe_one
from ..observe.data import require_disk
from ..observe.host import Host
from ..record import CREATING
from ..selection import Selected, containers_directory, select, unfinished, work_through
from ..storage.copying import Copier
from ..storage.store import Store
from ..storage.stores import open_store
from .apply import handlers
from .container import plan_backup
from .places import check_places, disk_witnesses
from .plan import Request, read_request
from .policy import named_as_policy, overridden, parse_policy, read_listed
from .steps import NoteDisabled, NoteFailure, Prune


def back_up(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    host = Host(predicting=check_mode)
    directory = containers_directory(params["lxc_path"], host)
    request, store = _prepare(params, directory)
    listed = [] if host.lxc_missing else read_listed(params["listed"], host.default_path)
    host.task_lxc_paths.update(each.location.lxc_path for each in listed)
    expected = [each.location for each in listed if not each.optional or exists(each.location.directory)]
    entries, warnings = select(params["containers"], directory, required=not host.lxc_missing, also=expected)
    for entry in entries:
        entry.details.update(lxc_path=entry.location.lxc_path, path="", size=0, paused=0.0, verified="", pruned=[])
        entry.details.update(mounts_left_out=[], left_out=[], skipped_because="", excluded=[], kept_copy=0)
    policies = {each.location.key: each.policy for each in listed}
    used: dict[Store, Request] = {}
    work = partial(_follow_policy, params, policies, disk_witnesses([entry.location for entry in entries]), used)
    finish = partial(_finish, used, entries)
    return work_through(entries, work, host, handlers(request, store), key="backups", warnings=warnings, finish=finish)


def _finish(used: Mapping[Store, Request], entries: Sequence[Selected]) -> list[str]:
    """Lets each store end its work, and takes what it could not remove out of the results. Returns the warnings."""
    postponed = [store.finish(Copier(request.timeout)) for store, request in used.items()]
    remaining = {address for each in postponed for address in each.addresses}
    for entry in entries:
        for address in remaining.intersection(entry.details["pruned"]):
            entry.details["pruned"].remove(address)
            entry.actions.remove(Prune.action)
            entry.after = sorted((*entry.after, address))
    return [each.warning for each in postponed if each.warning]


def _prepare(options: Mapping[str, Any], directory: str) -> tuple[Request, Store]:
    request, store = read_request(options), open_store(options)
    if exists(store.directory) and not is_directory(store.directory):
        option = "repository" if store.repository else "dest"
        raise invalid(option, f"must be a directory, and {store.directory} is a file")
    if request.work_dir and not is_directory(request.work_dir):
        require_disk(request.work_dir, Location("", directory))
        raise BerthError(f"work_dir {request.work_dir} is not a directory; create it first", option="work_dir")
    return request, store


def _follow_policy(
    params: Mapping[str, Any],
    policies: Mapping[str, Mapping[str, Any]],
    witnesses: dict[str, Location],
    used: dict[Store, Request],
    entry: Selected,
    job: Job,
) -> None:
    location = entry.location
    containers_directory(location.lxc_path, job.host)
    try:
        policy = parse_policy(policies.get(location.key, {}))
        disabled = policy.get("enabled") is False
        job.run([NoteDisabled(disabled)])
        if disabled:
            entry.details.update(skipped_because="backup.enabled is false")
            return
        with named_as_policy(policy):
            request, store = _prepare(overridden(params, policy), location.lxc_path)
            job.handlers, used[store] = handlers(request, store), request
            _back_up(request, store, witnesses, entry, job, listed=location.key in policies)
    except Exception as error:
        job.run([NoteFailure(describe(error))])
        raise


def _back_up(
    request: Request, store: Store, witnesses: dict[str, Location], entry: Selected, job: Job, *, listed: bool
) -> None:
    location, host = entry.location, job.host
    actual = observe_one(location, host)
    if reason := reason_to_skip(actual, named=entry.named, listed=listed):
        entry.details.update(skipped_because=reason)
        return
    if actual.state == ABSENT and not actual.files:
        require_disk(location.directory, location)
        raise ContainerError(
            f"the container is listed, but is not in {location.lxc_path}; create it, or take it off the list"
        )
    check_places(store, request.work_dir, location, witnesses, host)
    if host.predicting and store.repository and not which("restic"):
        entry.details.update(skipped_because="check mode cannot look into the repository until restic is installed")
        return
    job.run(plan_backup(request, store, entry, actual, host))


def reason_to_skip(actual: Actual, *, named: bool, listed: bool) -> str:
    """Why the container can do without a backup. Any other container that cannot be backed up is a failure."""
    if hold_of(actual.config, MOVED):
        return "" if named else unfinished(actual)
    held_with_data = hold_of(actual.config) and actual.record.phase != CREATING
    return "" if named or listed or held_with_data else unfinished(actual)
