"""Plans one container: its creation, its change or its removal."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError, error_context
from ..._host.usage import SAME
from ..errors import ContainerError
from ..features.ephemeral import EPHEMERAL
from ..features.generation import GENERATION
from ..features.mounts import MOUNTS
from ..features.rename import RENAMED_FROM, plan_rename
from ..hold import CONVERTING, LACKING, hold_of, released
from ..model import ABSENT, CONVERSION_DIRECTORY, STOPPED, Actual, Wanted
from ..plan_facts import Contents, Elsewhere, Facts, RemovalFacts
from ..record import CONFIGURING, CREATING, Record
from ..relocation import without_own_includes
from ..steps import ClearArrival, Clone, ForgetDeparture, Plan, SetUpGuest, Start, Step
from .existing import plan_existing
from .origin import source_differences
from .settings import readable_config
from .sharing import refuse_conflicts, refuse_unmountable_overlay


def plan_container(
    wanted: Wanted, actual: Actual, facts: Facts, *, pending: Collection[str] = (), copies: Sequence[Wanted] = ()
) -> Plan:
    """`pending` has the keys of the containers that go first. `copies` are created before this container's removal."""
    if wanted.archive and facts.host.uid:
        raise BerthError("archive needs root: a non-root user cannot read the container's files")
    for place in facts.needs:
        if facts.directory and facts.directory.holds(place) and place.path != wanted.source.storage.directory:
            raise BerthError(
                f"{place.path} is in the container's own directory, and would be deleted with the container; "
                "choose a path outside that directory"
            )
    if CONVERSION_DIRECTORY in actual.files:
        return _plan_after_conversion(wanted, actual, facts, pending, copies)
    if facts.elsewhere:
        return _plan_elsewhere(wanted, actual, facts, facts.elsewhere, pending)
    if former := RENAMED_FROM.observed(facts):
        return _plan_renamed(wanted, actual, facts, *former)
    incomplete = actual.record.phase == CREATING
    if facts.removal:  # compiled only if something may be deleted
        from .removal import plan_discard, plan_removal
    first: list[Step] = [plan_discard(actual, facts.removal, pending)] if incomplete and facts.removal else []
    is_read = wanted.archive or wanted.clone or copies
    refuse_conflicts(
        (conflict for conflict in actual.conflicts if conflict.is_itself or (is_read and conflict.clash == SAME)),
        pending,
    )
    if wanted.state == "absent":
        if incomplete or facts.removal is None:
            return Plan(tuple(first))
        return plan_removal(wanted, actual, facts, facts.removal, pending, copies, clone_due=_clone_due(wanted, facts))
    if facts.creation is None:
        return _plan_change(wanted, actual, facts, pending)
    if EPHEMERAL.wanted(wanted) and wanted.state == "stopped":
        return Plan(tuple(first))
    from .creation import plan_creation  # compiled only for a new container

    create, missing, warnings = plan_creation(wanted, actual, facts.creation, facts.host, pending)
    # The template adds to this config, so the rest is planned again once it has run.
    kind = "overlay" if wanted.source.snapshot else wanted.source.storage.kind or "dir"
    config = create.base.assign("lxc.rootfs.path", [f"{kind}:{wanted.location.file('rootfs')}"])
    if create.saved:
        config = without_own_includes(config, wanted.location.directory)
        facts = MOUNTS.expecting([refill.source for refill in create.refills], facts)
        facts = replace(facts, contents=Contents() if hold_of(config, LACKING) else None)
    record = create.final_record or Record(created=True, phase=CONFIGURING, isolated=create.record.isolated)
    expected = Actual(wanted.location, config, record, STOPPED, unit=actual.unit)
    rest = plan_existing(wanted, expected, facts, clone_due=_clone_due(wanted, facts, planned=config))
    warnings = (*warnings, *rest.warnings)
    return replace(rest, steps=(*first, create, *rest.steps), missing=(*missing, *rest.missing), warnings=warnings)


def _plan_after_conversion(
    wanted: Wanted, actual: Actual, facts: Facts, pending: Collection[str], copies: Sequence[Wanted]
) -> Plan:
    """A conversion or a rebuild was interrupted with its guardian, as by a crash. Or another run is still at work."""
    from .conversion import RecoverConversion  # compiled only for this

    is_held = hold_of(actual.config, CONVERTING) is not None
    config = released(actual.config) if actual.config and is_held else actual.config
    recovered = replace(actual, config=config, files=actual.files - {CONVERSION_DIRECTORY})
    plan = plan_container(wanted, recovered, facts, pending=pending, copies=copies)
    return replace(plan, steps=(RecoverConversion(takes_back=is_held), *plan.steps))


def _plan_elsewhere(wanted: Wanted, actual: Actual, facts: Facts, where: Elsewhere, pending: Collection[str]) -> Plan:
    """Only `state: absent` ends what a move has left here."""
    if wanted.state == "absent":
        plan = plan_container(wanted, actual, replace(facts, elsewhere=None), pending=pending)
        return replace(plan, steps=(ClearArrival() if where.is_arriving else ForgetDeparture(), *plan.steps))
    if where.is_arriving:
        raise ContainerError(
            f"the container is at {where.place}, and its move to this host has not finished; wait for the playbook "
            "move or run it again, or delete the incomplete copy here with state: absent"
        )
    raise ContainerError(
        f"the container has moved to {where.place}; take it off this host's list, or run state: absent once to "
        "free its name for a new container here"
    )


def _plan_renamed(wanted: Wanted, actual: Actual, facts: Facts, old: Actual, old_facts: RemovalFacts) -> Plan:
    if CONVERSION_DIRECTORY in old.files:
        raise ContainerError(
            f"the conversion or rebuild of {old.location.name} has not finished; run a task for that name first"
        )
    steps, renamed = plan_rename(wanted, actual, old, readable_config(wanted, old), old_facts, facts.host)
    refuse_conflicts(old.conflicts)
    rest = plan_existing(wanted, renamed, facts, clone_due=_clone_due(wanted, facts))
    return replace(rest, steps=(*steps, *rest.steps), starts_from=old, deletes=(old_facts.directory,))


def _plan_change(wanted: Wanted, actual: Actual, facts: Facts, pending: Collection[str]) -> Plan:
    if "partial" in actual.files:
        raise ContainerError(
            f"{actual.location.file('partial')} shows an lxc-create that is still running or was killed, and this "
            "module did not start it; wait for lxc-create to finish, or remove the container with state: absent"
        )
    if GENERATION.observed(facts):
        from .rebuild import plan_rebuild  # compiled only for this

        plan = plan_rebuild(wanted, actual, facts, pending, clone_due=_clone_due(wanted, facts))
    else:
        plan = plan_existing(wanted, actual, facts, clone_due=_clone_due(wanted, facts))
    if plan.has(Start, SetUpGuest, Clone) and hold_of(actual.config) and not hold_of(actual.config, LACKING):
        raise ContainerError(f"the container is kept from starting: {hold_of(actual.config)}")
    if plan.has(Start, SetUpGuest):
        refuse_conflicts(actual.conflicts, pending)
    if facts.removal and plan.state == ABSENT:
        from .removal import plan_ephemeral_stop

        plan = replace(plan, deletes=plan_ephemeral_stop(actual, facts.removal, pending))
    return replace(plan, warnings=(*source_differences(wanted, actual, facts.host), *plan.warnings))


def _clone_due(wanted: Wanted, facts: Facts, planned: LxcConfig | None = None) -> bool:
    """Whether `clone_name` must be created. Raises for any obstacle now, before the source is stopped.

    `planned` is the config of a source that does not exist yet.
    """
    if wanted.clone is None or facts.clone is None:
        return False
    clone, clone_facts = facts.clone
    if clone.up and clone.config is None:
        raise ContainerError(
            f"clone_name {wanted.clone.name!r}: a container with that name is running, and has no config"
        )
    if clone.state != ABSENT and not clone.new:
        return False
    with error_context(f"clone_name {wanted.clone.name!r}"):
        if planned is not None:
            refuse_unmountable_overlay(wanted.clone.source, planned, clone_facts)
        missing = plan_container(wanted.clone, clone, clone_facts, pending=[wanted.location.key]).missing
        if missing and not facts.host.predicting:
            raise BerthError("; ".join(missing))
    return True
