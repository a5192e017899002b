"""Carries out the steps of a backup."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..._host import progress, stored
from ..._host.errors import BerthError, option_name
from ..._host.paths import exists
from .. import record
from ..apply.copies.capture import Pause
from ..apply.copies.contents import contents_of
from ..apply.copies.kept import NAME as KEPT
from ..apply.copies.kept import KeptCopy
from ..apply.copies.reclaim import reclaim_one
from ..apply.copies.workspace import Workspace
from ..apply.inside import attach_command, run_for_result
from ..apply.readiness import possible_secrets
from ..apply.runner import Handler, Handlers, Job
from ..apply.scripts import run_as_file
from ..errors import ContainerError
from ..model import FROZEN
from ..storage import tarballs
from ..storage.copying import Copier
from ..storage.last_backup import Check, read_last_backup, write_last_backup
from ..storage.store import Store, Unverified
from .boot import boot
from .excludes import excluded_members
from .plan import Request
from .steps import BackUp, Identify, NoteDisabled, NoteFailure, Prune, RunBeforeCommand


def handlers(request: Request, store: Store) -> Handlers:
    return {
        Identify: Handler(lambda step, job: record.write_record(job.outcome.location, step.record)),
        RunBeforeCommand: Handler(partial(_run_before_command, request)),
        BackUp: Handler(partial(_back_up, request, store)),
        Prune: Handler(lambda step, _job: store.remove(step.address)),
        NoteFailure: Handler(_note_failure),
        NoteDisabled: Handler(partial(_note_disabled, request)),
    }


def _run_before_command(request: Request, step: RunBeforeCommand, _job: Job) -> None:
    option, script = option_name("before_command"), request.before_command
    if step.actual.state == FROZEN:
        raise ContainerError(f"the container is frozen, so the {option} cannot run; thaw or stop the container")
    argv, text = attach_command(step.actual.location), run_as_file(script, {})
    run_for_result(option, argv, text, {}, timeout=request.timeout, secrets=possible_secrets(script))


def _back_up(request: Request, store: Store, step: BackUp, job: Job) -> None:
    actual, manifest, outcome = step.actual, step.manifest, job.outcome
    copier, pause = Copier(request.timeout, [job.lock]), Pause(actual.location, job.host, request.max_freeze)
    fix = f"free some space, or name a larger file system as {option_name('work_dir')}"
    if manifest.mounts:
        fix += f"; the copy includes {', '.join(manifest.mounts)}, and a mount with backup: false is left out"
    if store.is_incremental:
        fix += f". The directory {KEPT} of each container only saves time, and can be deleted between backups"
    workspace = Workspace(step.work, fix, partial(reclaim_one, actual.location, job.host, request.timeout))
    kept = KeptCopy(actual.location.directory, copier)
    # Only a copy in the container's own directory is sure to be removed with the container.
    keeps = store.is_incremental and not step.in_place and not request.work_dir
    if not keeps:
        kept.discard()
    head = {
        tarballs.MANIFEST: stored.dump(manifest, version=tarballs.FORMAT),
        "config": step.config.text,
        record.FILE: record.record_text(actual.record.restarted()),
    }

    def test(address: str) -> None:
        if request.verify == "boot":
            progress.at(manifest.name, "verify by boot")
            boot(partial(store.open, address), step, request, workspace=workspace, host=job.host, copier=copier)

    contents = contents_of(
        actual,
        step.config,
        head,
        step.rootfs,
        mounts=[mount.storage for mount in step.mounts],
        host_files=manifest.host_files,
        excluded=excluded_members(manifest.excluded, manifest.saved_mounts),
        warnings=outcome.warnings,
        in_place=step.in_place,
        kept=kept if keeps else None,
        workspace=workspace,
        pause=pause,
        copier=copier,
    )
    try:
        size = store.put(step.address, manifest, contents, test, copier)
    except Unverified:
        outcome.actions.append("kept_unverified")
        raise
    finally:
        outcome.details.update(paused=round(pause.seconds, 3), kept_copy=kept.settle())
        outcome.warnings += pause.warnings
    outcome.details.update(size=size, verified=request.verify)
    check = Check(step.address, store.stamp(step.address), manifest.created)
    last = replace(step.last, created=manifest.created, path=step.address, verified=request.verify, error="")
    last = replace(last, sequence=manifest.sequence, checks=(*last.checks, check._asdict()))
    write_last_backup(actual.location, last.with_repository(store.repository))


def _note_failure(step: NoteFailure, job: Job) -> None:
    location = job.outcome.location
    if exists(location.file("config")):
        with suppress(BerthError, OSError):  # the disk may be full
            write_last_backup(location, replace(read_last_backup(location), error=step.message))


def _note_disabled(request: Request, step: NoteDisabled, job: Job) -> None:
    location = job.outcome.location
    if exists(location.file("config")) and (last := read_last_backup(location)).disabled != step.disabled:
        write_last_backup(location, replace(last, disabled=step.disabled))
        if step.disabled:
            KeptCopy(location.directory, Copier(request.timeout, [job.lock])).discard()
