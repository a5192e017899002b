"""Gathers what one container's plan depends on, and picks the plan: to make it, change it or remove it."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection

from ..._host.errors import BerthError, error_context
from ..observe.containers import ABSENT, STOPPED, Actual, observe_one, source_states
from ..observe.host import Host
from ..options.wanted import Wanted
from ..record import CONFIGURING, CREATING, FILE, READY, ContainerError, Record
from .creation import base_config, missing_for_creation
from .existing import Plan, Route, Step, plan_existing
from .removal import check_removable
from .settings import Settings, is_ephemeral, readable_config


def decide(wanted: Wanted, actual: Actual, host: Host, *, pending: Collection[str] = ()) -> Plan:
    """`pending` has the keys of containers that this task deals with first."""
    half_made = actual.record.phase == CREATING
    if wanted.state == "absent":
        return Plan((Step.DISCARD,)) if half_made else _plan_removal(wanted, actual, host, pending)
    sources = source_states(mount.source for mount in wanted.mounts.values() if mount)
    if actual.state != ABSENT and not half_made:
        if "partial" in actual.files:
            raise ContainerError(
                f"{actual.location.file('partial')} shows an lxc-create that is still running or was killed, and this "
                "module did not start it; wait for it, or remove the container with state: absent"
            )
        return plan_existing(wanted, actual, host, sources, clone_due=_clone_due(wanted, host))

    first = (Step.DISCARD,) if half_made else ()
    if wanted.ephemeral and wanted.state == "stopped":
        return Plan(first)
    if actual.files - {FILE} and not half_made:
        raise ContainerError(
            f"{wanted.location.directory} holds files but no config, and a failed creation would delete them; "
            "move the folder away"
        )
    missing = missing_for_creation(wanted, host, pending=pending, redone=actual.record if half_made else None)
    config = base_config(wanted, host).assign("lxc.rootfs.path", [f"dir:{wanted.location.file('rootfs')}"])
    expected = Actual(wanted.location, config, Record(created=True, phase=CONFIGURING), STOPPED, unit=actual.unit)
    rest = plan_existing(wanted, expected, host, sources, clone_due=_clone_due(wanted, host))
    return replace(rest, steps=(*first, Step.CREATE, *rest.steps), missing=(*missing, *rest.missing))


def _clone_due(wanted: Wanted, host: Host) -> bool:
    if wanted.clone is None:
        return False
    clone = observe_one(wanted.clone.location, host)
    if clone.state != ABSENT and clone.record.phase == READY:
        return False
    # Its source is stopped for it, so whatever stands in its way must be known first.
    with error_context(f"clone_name {wanted.clone.name!r}"):
        missing = decide(wanted.clone, clone, host, pending=[wanted.location.key]).missing
        if missing and not host.predicting:
            raise BerthError("; ".join(missing))
    return True


def _plan_removal(wanted: Wanted, actual: Actual, host: Host, pending: Collection[str]) -> Plan:
    if actual.state == ABSENT:
        warnings = [f"{wanted.location.directory} holds no config, so it was left alone"] * bool(actual.files - {FILE})
        if wanted.clone and _clone_due(wanted, host):
            raise BerthError(f"it does not exist, so it cannot be cloned to {wanted.clone.name}")
        litter = bool(actual.unit.text) or actual.files == {FILE}
        return Plan((Step.DESTROY,) if litter else (), warnings=tuple(warnings))
    config = readable_config(wanted, actual)
    if actual.record.protected if wanted.protected is None else wanted.protected:
        raise ContainerError("it is protected; set protected: false to remove it")
    warnings = check_removable(actual, config, host, pending)
    clone_due = _clone_due(wanted, host)
    if clone_due and is_ephemeral(config):
        raise ContainerError("it is ephemeral, and the stop that a clone needs would delete it")

    route = Route(actual.state)
    migrated = actual.config is not None and config.lines != actual.config.lines
    route.add(Step.CONFIGURE, when=migrated)
    route.add(Step.ARCHIVE, when=wanted.archive and is_ephemeral(config))
    route.add(Step.STOP, when=actual.coming_back)
    route.go(STOPPED)
    route.add(Step.ARCHIVE, when=wanted.archive and not is_ephemeral(config))
    route.add(Step.CLONE, when=clone_due)
    route.add(Step.DESTROY)
    return Plan(tuple(route.steps), settings=Settings(config, actual.unit, actual.record), warnings=tuple(warnings))
