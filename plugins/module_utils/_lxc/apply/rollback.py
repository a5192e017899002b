"""Gives a container its old settings back after new ones have failed."""

from __future__ import annotations

from dataclasses import replace

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError, describe
from ..._host.files import write_atomically
from ..features.ephemeral import is_ephemeral
from ..features.network.statics import fingerprint, static_nics
from ..model import Actual, Settings
from ..observe.facts import claim_facts
from ..plan.claims import claim_conflict
from ..record import Record, read_record, write_record
from ..steps import SetUpGuest, Stop
from .context import Context
from .guest_network import restore_guest, set_up_guest
from .handlers import HANDLERS
from .lifecycle import install_unit, start


def roll_back(actual: Actual, context: Context) -> str:
    """Puts the container back as `actual` found it, and says how that went."""
    outcome, location = context.outcome, context.location
    previous, wanted = outcome.plan.previous, outcome.wanted
    if previous is None or is_ephemeral(previous):
        return "It is ephemeral, so there is nothing to go back to"
    if outcome.plan.settings and is_ephemeral(outcome.plan.settings.config):
        return "It keeps the new config, which makes it ephemeral: the stop for a rollback would delete it"
    outcome.actions.append("rolled_back")
    try:
        HANDLERS[Stop](Stop(wanted.stop_timeout), context)
        record = actual.record.restarted()
        restore_settings(previous, record, actual, context)
        restore_guest(context)
        # A run that deferred the restart may have set the guest up before this one.
        fit_for = record.guest_network or fingerprint(static_nics(actual.config or previous))
        if fit_for != fingerprint(static_nics(previous)):
            set_up_guest(SetUpGuest(Settings(previous, actual.unit, record)), context)
        taken = claim_conflict(previous, location, claim_facts(context.host)) if actual.up else ""
        if taken:
            return f"The old config was restored, but not started: {taken}"
        if actual.up:
            timeout = max(60, wanted.wait_for.timeout)
            start(location, previous, context.host, timeout=timeout, stock_unit=context.stock_unit)
    except (BerthError, OSError) as error:
        return f"Going back to the old config failed too: {describe(error)}"
    outcome.details["rolled_back"] = True
    return "The old config was restored" + (" and started" if actual.up else "")


def restore_settings(config: LxcConfig, record: Record, actual: Actual, context: Context) -> None:
    """Writes this config and record, and the unit that `actual` had. The record goes on saying what the guest has."""
    location, planned = context.location, context.outcome.plan.settings
    set_up_for = read_record(location).guest_network
    write_atomically(location.file("config"), config.text)
    write_record(location, replace(record, guest_network=set_up_for))
    if planned:
        install_unit(location, planned.unit, actual.unit)
