"""What is done when a step fails. handlers.py names one of these functions beside each step that needs it."""

from __future__ import annotations

from dataclasses import replace

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError, describe
from ..._host.files import write_atomically
from ..features.ephemeral import is_ephemeral
from ..features.network.statics import fingerprint, static_nics
from ..model import RUNNING, STOPPED, Settings
from ..observe.containers import Observer
from ..observe.facts import claim_facts, removal_facts
from ..observe.instances import find_instance
from ..plan.claims import claim_conflict
from ..plan.removal import plan_discard
from ..record import CREATING, Record, read_record, write_record
from ..steps import SetUpGuest, Step
from .context import Context
from .guest_network import restore_guest, set_up_guest
from .lifecycle import install_unit
from .prepared import restore_prepared
from .seeding import mark_outdated


def discard_incomplete(_step: Step, context: Context) -> None:
    observer = Observer([context.location], context.host)
    actual = observer.observe(context.location)
    if actual.record.phase == CREATING:
        context.run_step(plan_discard(actual, removal_facts(actual, context.host, observer)))
    restore_prepared(context.location)  # lxc-create may have deleted the directory, with the record


def restore_settings(_step: Step, context: Context) -> None:
    if context.actual.config:
        _write_settings(context.actual.config, context.actual.record, context)


def reach_final_state(_step: Step, context: Context) -> None:
    """Skips the remaining work, and takes only the last step that would have started, stopped or frozen it."""
    final = [step for step in context.later_steps if step.leads_to][-1:]
    is_up = find_instance(context.location) is not None
    if final and is_up != (final[0].leads_to == RUNNING):
        context.run(final)


def roll_back_or_finish(step: Step, context: Context) -> None:
    (roll_back if context.on_trial else reach_final_state)(step, context)


def roll_back(_step: Step, context: Context) -> None:
    """Gives the container its old settings back, if new ones are on trial. A failed start is not tried again."""
    if context.on_trial:
        context.outcome.recovery = _roll_back(context)
    context.downtime.end()


def _roll_back(context: Context) -> str:
    """Puts the container back as the plan found it, and says how that went."""
    outcome, actual, downtime = context.outcome, context.actual, context.downtime
    previous, wanted = outcome.plan.previous, outcome.wanted
    if previous is None or is_ephemeral(previous):
        return "The container is ephemeral, so there is nothing to roll back to"
    if outcome.plan.settings and is_ephemeral(outcome.plan.settings.config):
        return "The container keeps the new config, which makes it ephemeral: the stop for a rollback would delete it"
    outcome.actions.append("rolled_back")
    try:
        downtime.begin(downtime.state or actual.state, wanted.stop_timeout)
        downtime.stop(wanted.stop_timeout)
        record = actual.record.restarted()
        if outcome.plan.settings:
            mark_outdated(outcome.plan.settings.config, previous, context.location)
        _write_settings(previous, record, context)
        restore_guest(context)
        # A run that deferred the restart may have set the guest up before this run.
        set_up_for = record.guest_network or fingerprint(static_nics(actual.config or previous))
        if set_up_for != fingerprint(static_nics(previous)):
            set_up_guest(SetUpGuest(Settings(previous, actual.unit, record)), context)
        if downtime.state != STOPPED and (
            taken := claim_conflict(previous, context.location, claim_facts(context.host))
        ):
            return f"The old config was restored, but not started: {taken}"
        started = downtime.resume(max(60, wanted.wait_for.timeout))
    except (BerthError, OSError) as error:
        return f"Going back to the old config failed too: {describe(error)}"
    outcome.details["rolled_back"] = True
    return "The old config was restored" + (" and started" if started else "")


def _write_settings(config: LxcConfig, record: Record, context: Context) -> None:
    """Writes this config and record, and the old unit. The record goes on saying what the guest is set up for."""
    location, planned = context.location, context.outcome.plan.settings
    set_up_for = read_record(location).guest_network
    write_atomically(location.file("config"), config.text)
    write_record(location, replace(record, guest_network=set_up_for))
    if planned:
        install_unit(location, planned.unit, context.actual.unit)
