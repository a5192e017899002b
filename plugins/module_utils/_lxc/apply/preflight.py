"""Checks the plans that change something against the host's disks and mounts. A run with no change skips this file."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Sequence

from ..._host.errors import BerthError, error_context
from ..._host.mounts import read_mounts
from ..._host.places import locate
from ..configs import read_config
from ..errors import ContainerError
from ..features.mounts import MOUNTS
from ..model import Actual
from ..mount_entries import binds_by_target
from ..observe.containers import defined_in
from ..observe.data import observe_data, require_disk
from ..observe.host import Host
from ..observe.neighbours import known_lxc_paths
from ..outcome import Outcome
from ..plan.data_rules import Mounted, check_copyable, needed_disks, shared_snapshot_mount
from ..plan.mount_access import mounts_to_check
from ..record import read_record
from ..steps import Clone, ConversionStep, Plan
from ..storage.last_backup import read_last_backup


def check_plans(outcomes: Sequence[Outcome], host: Host) -> None:
    """Fails each container whose plan would harm data. Raises for invalid input."""
    for outcome in (outcome for outcome in outcomes if outcome.plan.actions):
        with error_context(f"container {outcome.wanted.name!r}"):
            try:
                check_disks(outcome)
                _check_keys(outcome)
                _check_ids(outcome)
            except ContainerError as error:
                _refuse(outcome, error)
    _check_sharing(outcomes, host)


def check_disks(outcome: Outcome) -> None:
    location = (outcome.plan.starts_from or outcome.before).location
    needed = dict(needed_disks(outcome.plan, outcome.wanted))
    seen = read_last_backup(location).disks if needed else ()
    for path, below in needed.items():
        require_disk(path, location, seen=seen, below=below)


def _check_keys(outcome: Outcome) -> None:
    planned, mounts = outcome.predicted(), MOUNTS.wanted(outcome.wanted).values()
    if planned.config and any(mount and (mount.backup or mount.snapshot) for mount in mounts):
        check_copyable(outcome.wanted, observe_data(outcome.wanted.location, planned.config, planned.record))


def _check_ids(outcome: Outcome) -> None:
    if mounts := mounts_to_check(outcome):
        from .mount_access import access_refusals  # compiled only for a new mount of an unprivileged container

        if problems := list(access_refusals(mounts, outcome.wanted.location)):
            raise ContainerError("; ".join(problems))
    if outcome.plan.has(ConversionStep):
        from .conversion import check_conversion  # compiled only for this

        check_conversion(outcome.plan, outcome.wanted.source.timeout)


def _check_sharing(outcomes: Sequence[Outcome], host: Host) -> None:
    changed = [(outcome, each) for outcome in outcomes for each in _with_new_mounts(outcome)]
    if not changed:
        return
    everyone = {location.key: Actual(location) for path in known_lxc_paths(host) for location in defined_in(path)}
    for key, actual in everyone.items():
        with suppress(BerthError, OSError):  # a neighbour's broken files are not this task's concern
            location = actual.location
            everyone[key] = Actual(location, read_config(location.file("config")), read_record(location))
    for outcome in (outcome for outcome in outcomes if outcome.plan.actions):
        everyone.pop((outcome.plan.starts_from or outcome.before).location.key, None)
        everyone[outcome.key] = outcome.predicted()
    if not any(actual.record.mounts_in_snapshots for actual in everyone.values()):
        return
    others = [mount for actual in everyone.values() for mount in _mounted(actual)]
    for outcome, actual in changed:
        if problem := shared_snapshot_mount(_mounted(actual), others):
            _refuse(outcome, ContainerError(problem))


def _with_new_mounts(outcome: Outcome) -> list[Actual]:
    """The container as planned if its mounts or their keys change, and the clone that `clone_name` creates."""
    planned, clone = outcome.predicted(), outcome.wanted.clone
    if not (outcome.plan.actions and _sources(planned)):
        return []
    before = outcome.plan.starts_from or outcome.before
    is_same = _sources(planned).items() <= _sources(before).items()
    is_same &= set(planned.record.mounts_in_snapshots) <= set(before.record.mounts_in_snapshots)
    clones = [Actual(clone.location, planned.config, planned.record)] if clone and outcome.plan.has(Clone) else []
    return clones if is_same else [planned, *clones]


def _sources(actual: Actual) -> dict[str, str]:
    return binds_by_target(actual.config, actual.location) if actual.config else {}


def _mounted(actual: Actual) -> list[Mounted]:
    table, in_snapshots = read_mounts(os.getpid()), actual.record.mounts_in_snapshots
    sources = _sources(actual).items()
    return [Mounted(actual.location, path, locate(source, table), path in in_snapshots) for path, source in sources]


def _refuse(outcome: Outcome, error: ContainerError) -> None:
    outcome.plan = Plan()
    outcome.fail(error)
