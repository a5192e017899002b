"""Gives a container a new rootfs. From the swap on, a rebuild is on trial as a conversion is: see conversion.py."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timezone

from ..._host import guard, progress
from ..._host.errors import error_context, on_error
from ..._host.files import write_atomically
from ..conversion_journal import SWAPPED, SWAPPING
from ..location import Location
from ..model import Actual
from ..mount_entries import binds_by_target
from ..outcome import Outcome
from ..plan.rebuild import ReplaceRootfs
from ..storage.copying import Copier
from ..storage.shifting import Site, move_in
from ..storage.snapshots import snapshot_names
from ..storage.times import timed_name
from ..storage.views import view
from .context import Context
from .conversion import begin_trial, new_journal, take_back
from .copies.snapshot import take_snapshot
from .copies.workspace import Workspace
from .creation.create import create_rootfs
from .creation.kept_identity import keep_identity, keep_mount_points

_SCRATCH = ".berth-rebuild"  # an lxcpath in the container's directory


def rebuild(step: ReplaceRootfs, context: Context) -> None:
    """The container runs while the new rootfs is created, and during all but the last pass of its snapshot."""
    location, actual, wanted = context.location, context.actual, context.outcome.wanted
    copier, workspace = Copier(wanted.source.timeout, [context.lock]), Workspace(location.file(_SCRATCH))
    context.downtime.manage(actual, stock_enabled=actual.unit.stock_enabled)
    with ExitStack() as after_failure, workspace.created(step.config, copier):
        rootfs = _create(step, Location(location.name, workspace.path), context)

        progress.at(location.name, "take the snapshot of the old rootfs")
        prefix = f"generation-{actual.record.generation}"
        name = timed_name(prefix, datetime.now(timezone.utc), snapshot_names(location))
        stopped = context.downtime.stopped(actual.lasting_state, wanted.stop_timeout)
        manifest = take_snapshot(name, actual, step.config, step.data, copier, stopped)

        site = Site.of(step.data.rootfs)
        journal = replace(new_journal([site], context), snapshot=name, mounts=manifest.mounts, disks=manifest.disks)
        begin_trial(journal, step.config, context)
        after_failure.enter_context(on_error(lambda: take_back(step, context)))
        context.downtime.end()
        _swap(step, site, rootfs, context)


def _create(step: ReplaceRootfs, scratch: Location, context: Context) -> str:
    """Creates a container with the same name in the scratch lxcpath, and returns the path of its rootfs."""
    outcome = Outcome(replace(context.outcome.wanted, location=scratch), Actual(scratch))
    with error_context("could not create the new rootfs, so the container is unchanged"):
        return create_rootfs(step.create, Context(outcome, context.host, context.lock, {})).directory


def _swap(step: ReplaceRootfs, site: Site, rootfs: str, context: Context) -> None:
    location, wanted = context.location, context.outcome.wanted
    copier = Copier(wanted.source.timeout, [context.lock, context.trial_pipe])
    progress.at(location.name, "put the new rootfs in place")
    write_atomically(location.file("config"), step.leaves.config.text)
    context.downtime.stop(wanted.stop_timeout)  # in case something started the container before the hold
    guard.check(step.scope)
    with view({"rootfs": site.storage}, copier) as old:
        context.outcome.warnings += keep_identity(f"{old.top}/rootfs", rootfs, copier)
        keep_mount_points(f"{old.top}/rootfs", rootfs, binds_by_target(step.config, location))
    move_in(rootfs, site, copier)
    write_atomically(location.file(SWAPPING), "", mode=0o600)
    copier.must(*site.swap, purpose=f"put the new rootfs in {site.storage.path}")
    write_atomically(location.file(SWAPPED), "", mode=0o600)
