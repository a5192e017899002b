"""The steps of a move on the host that the container leaves."""

from __future__ import annotations

import base64
import os
from dataclasses import replace
from typing import Any

from ..._formats.lxc_config import LxcConfig
from ..._host import stored
from ..._host.commands import run
from ..._host.files import remove, write_atomically
from ..._host.paths import decode, encode
from .. import record
from ..apply.copies.workspace import size_of
from ..apply.locks import lock_container
from ..errors import ContainerError
from ..features.carrying import carry
from ..features.ephemeral import is_ephemeral
from ..features.startup import STARTUP
from ..hold import held, hold_of, released
from ..model import ABSENT, Actual, Copying, How
from ..observe.containers import observe_one, present_files
from ..observe.host import Host
from ..selection import check_storage, data_mounts, unfinished
from ..storage.copying import TAR_CREATE, Copier
from ..storage.kinds import storage_of
from ..storage.snapshots import snapshot_names
from ..storage.tarballs import origin_of
from ..storage.views import TOP, view
from .model import FILE, Journal, Parcel, Request, converge, read_journal, write_journal
from .transfer import senders

_COPIER = Copier(timeout=3600)
_MOST_OWN_FILES = 8 * 1024 * 1024


def offer(request: Request, host: Host) -> dict[str, Any]:
    """Checks that it can leave, and describes it. Changes nothing."""
    location, actual = request.location, observe_one(request.location, host)
    if actual.state == ABSENT:
        return {"parcel": Parcel(Journal("", origin_of(location), request.to, finished=True)).packed()}
    journal, config = _leaving(request, actual), _config(actual)
    if not journal and unfinished(actual):
        raise ContainerError(unfinished(actual))
    check_storage(actual)
    if is_ephemeral(config):
        raise ContainerError("it is ephemeral, so the stop would delete it")
    if request.remove_source:
        converge(location, state="absent", check_mode=True)
    with view({"rootfs": storage_of(config)}, _COPIER) as inside:
        size = size_of(f"{TOP}/rootfs", inside.copier)
    left = [f"the files of its mount {path}" for path in data_mounts(config)]
    left += [f"its snapshot {name}" for name in snapshot_names(location)]
    parcel = _parcel(actual, journal or _new_journal(request, actual, host))
    return {"parcel": replace(parcel, size=size).packed(), "left_behind": left}


def send(request: Request, host: Host, since: float | None) -> dict[str, Any]:
    """A pass while it runs."""
    storage = storage_of(_config(observe_one(request.location, host)))
    with view({"rootfs": storage.layer}, _COPIER) as inside:
        mark = inside.copier.mark(f"{TOP}/rootfs")
    return {"changed": True, "mark": mark, "senders": senders(storage, since, live=True)}


def stop(request: Request, host: Host, since: float | None, token: str) -> dict[str, Any]:
    """Holds it first, so that nothing starts it again, and stops it for the last pass."""
    location = request.location
    with lock_container(location):
        actual = observe_one(location, host)
        journal = _leaving(request, actual)
        if not journal and unfinished(actual):
            raise ContainerError(unfinished(actual))
        journal = replace(journal or _new_journal(request, actual, host), token=token)
        write_journal(location, journal)
        reason = f"its move to {request.to} has not ended; run the playbook move again"
        write_atomically(location.file("config"), held(_config(actual), reason).text)
    warnings = converge(location, state="stopped", autostart=False, stop_timeout=request.stop_timeout)
    actual = observe_one(location, host)
    scripts = senders(storage_of(_config(actual)), since, live=False)
    return {"changed": True, "parcel": _parcel(actual, journal).packed(), "senders": scripts, "warnings": warnings}


def resume(request: Request, host: Host) -> dict[str, Any]:
    """Takes the move back. The caller knows that the target does not run it."""
    location = request.location
    with lock_container(location):
        actual = observe_one(location, host)
        journal = _leaving(request, actual)
        if journal is None or journal.finished:
            return {}
        write_atomically(location.file("config"), released(_config(actual)).text)
        remove(location.file(FILE))
    state = "started" if journal.running else "stopped"
    return {"changed": True, "warnings": converge(location, state=state, autostart=journal.autostart)}


def finish(request: Request, host: Host) -> dict[str, Any]:
    """The target has it, so it stays held for good, or goes."""
    location, actual = request.location, observe_one(request.location, host)
    journal = _leaving(request, actual)
    if journal is None:
        return {}
    if not (journal.finished or host.predicting):
        with lock_container(location):
            reason = f"it has moved to {request.to}; take it off this host's list, or remove it with state: absent"
            write_atomically(location.file("config"), held(_config(actual), reason).text)
            # The record loses what the target has taken over as options, which others here may now have.
            left = carry(Copying(How.MOVE, location.directory, _config(actual), actual.record, actual))
            record.write_record(location, left.record)
            write_journal(location, replace(journal, finished=True))
    warnings = converge(location, state="absent", check_mode=host.predicting) if request.remove_source else []
    changed = request.remove_source or not journal.finished
    return {"changed": changed, "removed": request.remove_source, "warnings": warnings}


def _leaving(request: Request, actual: Actual) -> Journal | None:
    """The journal of a move from here. One without a hold is of its arrival, or of a move that was taken back."""
    journal = read_journal(actual.location) if hold_of(actual.config) else None
    if journal is None or f" to {journal.to}" not in hold_of(actual.config):
        return None
    if journal.to != request.to:
        raise ContainerError(f"it may run on {journal.to}, as it is held: {hold_of(actual.config)}")
    return journal


def _new_journal(request: Request, actual: Actual, host: Host) -> Journal:
    running, autostart = actual.up or actual.restart_pending, STARTUP.describe(actual, host.facts)["autostart"]
    return Journal(os.urandom(16).hex(), origin_of(request.location), request.to, running, autostart)


def _config(actual: Actual) -> LxcConfig:
    if actual.config is None:
        raise ContainerError("it has no config")
    return actual.config


def _parcel(actual: Actual, journal: Journal) -> Parcel:
    location, config = actual.location, released(_config(actual))
    names = present_files(config, location.directory)
    packed = run([*TAR_CREATE, "--file=-", "-C", location.directory, "--", *names]) if names else None
    if packed and (packed.rc or len(packed.stdout) > _MOST_OWN_FILES):
        raise ContainerError(f"its files {', '.join(names)} cannot be read, or are over 8 MB: {packed.stderr}")
    return Parcel(
        journal=journal,
        folder=location.directory,
        config=config.text,
        record=stored.dump(actual.record.restarted(), version=record.FORMAT),
        files=decode(base64.b64encode(encode(packed.stdout))) if packed else "",
        machine=os.uname().machine,
    )
