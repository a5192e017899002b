"""One run of lxc_backup."""

from __future__ import annotations

from functools import partial
from typing import Any, Collection, Mapping

from ..._host.errors import BerthError, describe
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
from ..storage.store import DirectoryStore, Store
from ..values import absolute_path, container_name
from .apply import handlers
from .container import plan_backup
from .places import check_places, disk_witnesses
from .plan import Request, read_request
from .steps import NoteFailure


def back_up(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    request, host = read_request(params), Host(predicting=check_mode)
    directory = containers_directory(params["lxc_path"], host)
    if exists(request.dest) and not is_directory(request.dest):
        raise BerthError(f"dest must be a directory, and {request.dest} is a file", option="dest")
    if request.work_dir and not is_directory(request.work_dir):
        require_disk(request.work_dir, Location("", directory))
        raise BerthError(f"work_dir {request.work_dir} is not a directory; create it first", option="work_dir")
    listed = [] if host.lxc_missing else _listed(params["listed"], host)
    entries, warnings = select(params["containers"], directory, required=not host.lxc_missing, also=listed)
    for entry in entries:
        entry.details.update(lxc_path=entry.location.lxc_path, path="", size=0, paused=0.0, verified="", pruned=[])
        entry.details.update(mounts_left_out=[], left_out=[], skipped_because="")
    store, witnesses = DirectoryStore(request.dest), disk_witnesses([entry.location for entry in entries])
    work = partial(_back_up, request, store, {location.key for location in listed}, witnesses)
    return work_through(entries, work, host, handlers(request, store), key="backups", warnings=warnings)


def _listed(given: list[Mapping[str, Any]], host: Host) -> list[Location]:
    found = []
    for each in given:
        lxc_path = absolute_path(each["lxc_path"] or host.default_path, option="listed.lxc_path")
        location = Location(container_name(each["name"]), lxc_path)
        host.task_lxc_paths.add(lxc_path)
        if not each["optional"] or exists(location.directory):
            found.append(location)
    return found


def _back_up(
    request: Request, store: Store, listed: Collection[str], witnesses: dict[str, Location], entry: Selected, job: Job
) -> None:
    location, host = entry.location, job.host
    containers_directory(location.lxc_path, host)
    try:
        actual = observe_one(location, host)
        if reason := reason_to_skip(actual, named=entry.named, listed=location.key in listed):
            entry.details.update(skipped_because=reason)
            return
        if actual.state == ABSENT and not actual.files:
            require_disk(location.directory, location)
            raise ContainerError(
                f"the container is listed, but is not in {location.lxc_path}; create it, or take it off the list"
            )
        check_places(request, location, witnesses, host)
        job.run(plan_backup(request, store, entry, actual, host))
    except Exception as error:
        job.run([NoteFailure(describe(error))])
        raise


def reason_to_skip(actual: Actual, *, named: bool, listed: bool) -> str:
    """Why the container can do without a backup. Any other container that cannot be backed up is a failure."""
    if hold_of(actual.config, MOVED):
        return "" if named else unfinished(actual)
    held_with_data = hold_of(actual.config) and actual.record.phase != CREATING
    return "" if named or listed or held_with_data else unfinished(actual)
