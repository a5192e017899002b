"""The steps of a move on the host that the container comes to."""

from __future__ import annotations

import base64
import os
from typing import Any, Iterator

from ..._host.commands import output_of
from ..._host.errors import option_name
from ..._host.files import make_directories, write_atomically
from ..._host.paths import encode, exists
from ..apply.copies.workspace import check_room
from ..apply.locks import lock_container
from ..cli import parse_error
from ..errors import ContainerError
from ..hold import hold_of
from ..location import Location
from ..model import ABSENT, Actual, Carried
from ..observe.containers import observe_one
from ..observe.facts import claim_facts, observe
from ..observe.host import Host
from ..observe.ids import missing_ids
from ..observe.saved import parse_saved
from ..options.layers import merged_options
from ..options.wanted import parse_containers
from ..plan.claims import claims_of
from ..record import CREATING, Record, parse_record, write_record
from ..relocation import root_of, without_own_includes
from ..storage.copying import TAR_EXTRACT, Copier
from ..storage.directory import Directory
from ..storage.tarballs import origin_of
from .model import Journal, Parcel, Request, converge, read_journal, write_journal
from .plan import Target, moved, needed_paths, objections
from .transfer import receiver


def prepare(request: Request, host: Host, parcel: Parcel) -> dict[str, Any]:
    """Checks that it can run here, and makes its folder. Until the step `start`, it counts as half made."""
    location, journal = request.location, parcel.journal
    actual, own = observe_one(location, host), read_journal(location)
    ours = own is not None and own.source == journal.source and not _is_source(actual, journal)
    if own and ours and actual.record.phase != CREATING and journal.token in (own.token, ""):
        # A run was cut short after the step `start` had begun, or it has ended. It may have new data by now.
        due = not (journal.finished or host.predicting)
        return {"arrived": True, "changed": not journal.finished, "warnings": _run(request, parcel) if due else []}
    if journal.finished:
        raise ContainerError(f"it is not on the source, or has left it, and {request.to} does not have it from there")
    leftover = ours and actual.record.phase == CREATING
    if (actual.state != ABSENT or actual.files) and not leftover:
        raise ContainerError(f"{request.to} has {location.directory} already; remove that with state: absent")
    carried = _moved(parcel, location)
    problems = list(_problems(carried, parcel, location, host))
    if problems:
        raise ContainerError(f"it cannot run on {request.to}: {'; '.join(problems)}")
    if leftover and not host.predicting:
        converge(location, state="absent")
    check_room(parcel.size, next(filter(exists, _upwards(location.lxc_path))))
    if host.predicting:
        return {"arrived": False, "changed": True}
    with lock_container(location):
        make_directories(location.lxc_path, mode=0o755)
        os.mkdir(encode(location.directory), 0o770)
        write_record(location, Record(created=True, phase=CREATING))
        write_journal(location, journal)
        os.chown(encode(location.directory), root_of(carried.config), -1)
        make_directories(location.file("rootfs"))
    script = receiver(Directory(location.file("rootfs")))
    return {"arrived": False, "changed": True, "move_id": journal.token, "receiver": script}


def start(request: Request, host: Host, parcel: Parcel) -> dict[str, Any]:
    """Makes it a whole container, with the config that it had at its stop, and proves that it runs."""
    location = request.location
    with lock_container(location):
        own = read_journal(location)
        if own is None or own.token != parcel.journal.token:
            raise ContainerError(f"{location.directory} was removed or replaced during the copy")
        if parcel.files:
            output_of([*TAR_EXTRACT, "--file=-", "-C", location.directory], stdin=base64.b64decode(parcel.files))
        Copier(timeout=3600).flush(location.directory)
        carried = _moved(parcel, location)
        write_atomically(location.file("config"), carried.config.text)
        write_record(location, carried.record)
    return {"changed": True, "warnings": _run(request, parcel)}


def abort(request: Request, token: str) -> dict[str, Any]:
    """Removes what this move has brought. Once it has succeeded, the container does not run here."""
    own = read_journal(request.location)
    if own is None or own.token != token:
        return {}
    return {"changed": True, "warnings": converge(request.location, state="absent", protected=False, stop_timeout=0)}


def _is_source(actual: Actual, journal: Journal) -> bool:
    """Whether this is the source's own folder, under another name of the inventory."""
    return origin_of(actual.location) == journal.source and bool(hold_of(actual.config))


def _run(request: Request, parcel: Parcel) -> list[str]:
    journal = parcel.journal
    wait = {"command": request.verify_command or None, "timeout": request.verify_timeout}
    state = "started" if journal.running else "stopped"
    carried = _moved(parcel, request.location).options
    warnings = converge(request.location, state=state, autostart=journal.autostart, wait_for=wait, **carried)
    if request.verify_command and not journal.running:
        warnings.append(f"it was stopped and stays so; {option_name('verify_command')} was not run")
    return warnings


def _moved(parcel: Parcel, location: Location) -> Carried:
    config, record = parse_saved(parcel.config, parcel.folder), parse_record(parcel.record, "its record")
    return moved(parcel.folder, config, record, location)


def _problems(carried: Carried, parcel: Parcel, location: Location, host: Host) -> Iterator[str]:
    if host.lxc_missing:
        yield host.lxc_missing
        return
    config = carried.config
    loadable = without_own_includes(config, location.directory)
    if problem := parse_error(loadable):
        yield f"LXC cannot load its config: {problem}"
    yield from missing_ids(config)
    source = Actual(location, config, parse_record(parcel.record, "its record"))
    everyone = claim_facts(host, {claim.kind for claim in claims_of(source)})
    # The two hosts of the inventory may be one, with a folder of containers for each.
    others = tuple(each for each in everyone.containers if origin_of(each.location) != parcel.journal.source)
    params = {"name": location.name, "lxc_path": location.lxc_path, **carried.options}
    (wanted,) = parse_containers(merged_options(params), host.default_path)
    found = Target(
        machine=os.uname().machine,
        facts=observe(wanted, host)[1],
        claims=everyone._replace(containers=others),
        existing=frozenset(filter(exists, needed_paths(config, location))),
    )
    yield from objections(wanted, loadable, carried.record, parcel.machine, found)


def _upwards(path: str) -> Iterator[str]:
    while path != "/":
        yield path
        path = os.path.dirname(path)
    yield path
