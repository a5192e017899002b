"""Decides how a container differs from its new settings, and whether that takes a restart."""

from __future__ import annotations

from typing import NamedTuple

from ..._formats.lxc_config import LxcConfig, in_force
from ..features.network.feature import manages_network
from ..features.network.nics import is_network_key, read_nics
from ..features.network.statics import fingerprint, missing_addresses, static_nics
from ..features.registry import FEATURES
from ..features.startup import runs_outside_unit
from ..model import Actual, Facts, Settings, Wanted
from ..steps import Step


class Drift(NamedTuple):
    live_steps: list[Step]  # what can be changed while it runs
    running: LxcConfig  # what it runs with after those, or would have started with
    differs: bool  # that config and the new one are not the same at run time
    lost_addresses: list[str]  # static ones that it does not have
    guest_due: bool  # the guest has to be set up for its static addresses
    stale: bool  # it runs, and only a restart puts the settings in force


def find_drift(before: LxcConfig, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Drift:
    running, config = actual.started_with or before, settings.config
    live_steps: list[Step] = []
    for feature in FEATURES if actual.up else ():
        running, steps = feature.apply_live(running, wanted, actual, facts)
        live_steps += steps
    lost = missing_addresses(config, actual.addresses)
    guest_due = _guest_due(wanted, actual, before, config, lost=bool(lost))
    differs = not same_at_runtime(running, config)
    stale = actual.up and (
        differs
        or runs_outside_unit(settings.record.policy, actual)
        or (bool(lost) and (guest_due or actual.restart_due))
    )
    return Drift(live_steps, running, differs, lost, guest_due, stale)


def same_at_runtime(one: LxcConfig, other: LxcConfig) -> bool:
    """Whether a restart from one config to the other would make no difference."""
    return one.lines == other.lines or _effect(one) == _effect(other)


def _effect(config: LxcConfig) -> object:
    lines: dict[str, list[str]] = {}
    for key, value in config.entries:
        if not (is_network_key(key) or key.startswith("lxc.start.") or key in ("lxc.group", "lxc.include")):
            lines.setdefault(key, []).append(value)
    settings = {key: in_force(key, values) for key, values in lines.items()}
    return {key: values for key, values in settings.items() if values}, read_nics(config)


def _guest_due(wanted: Wanted, actual: Actual, before: LxcConfig, config: LxcConfig, *, lost: bool) -> bool:
    if not (manages_network(wanted) or actual.new):
        return False
    nics = static_nics(config)
    if fingerprint(nics) == actual.record.guest_network:
        return False
    # A guest that someone else made hold these addresses is left as it is.
    return bool(actual.record.guest_network) or lost or nics != static_nics(before)
