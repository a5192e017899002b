"""Finds how a container differs from its new settings, and whether the difference needs a restart."""

from __future__ import annotations

from typing import NamedTuple

from ..._formats.lxc_config import LxcConfig, in_force
from ..disk_checks import is_disk_check
from ..features.network.feature import manages_network
from ..features.network.nics import is_network_key, read_nics
from ..features.network.statics import fingerprint, missing_addresses, static_nics
from ..features.registry import FEATURES
from ..features.startup import runs_outside_unit
from ..model import Actual, Settings, Wanted
from ..plan_facts import Facts
from ..seeds import is_seed
from ..steps import Step


class RestartNeed(NamedTuple):
    live_steps: list[Step]  # the changes that need no restart
    running: LxcConfig  # the config in effect after the live steps, or at the next start
    differs: bool  # `running` and the new config differ in effect
    lost_addresses: list[str]  # static addresses that the container does not have
    guest_due: bool  # the guest has to be set up for its static addresses
    stale: bool  # the container runs, and only a restart applies the settings


def find_restart_need(
    before: LxcConfig, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts
) -> RestartNeed:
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
    return RestartNeed(live_steps, running, differs, lost, guest_due, stale)


def same_at_runtime(one: LxcConfig, other: LxcConfig) -> bool:
    """Whether a restart from one config to the other would make no difference."""
    return one.lines == other.lines or _effect(one) == _effect(other)


def _effect(config: LxcConfig) -> object:
    lines: dict[str, list[str]] = {}
    for key, value in config.entries:
        has_no_effect = key.startswith("lxc.start.") or key in ("lxc.group", "lxc.include")
        if not (is_network_key(key) or has_no_effect or is_seed(key, value) or is_disk_check(key, value)):
            lines.setdefault(key, []).append(value)
    settings = {key: in_force(key, values) for key, values in lines.items()}
    return {key: values for key, values in settings.items() if values}, read_nics(config)


def _guest_due(wanted: Wanted, actual: Actual, before: LxcConfig, config: LxcConfig, *, lost: bool) -> bool:
    if not (manages_network(wanted) or actual.new):
        return False
    nics = static_nics(config)
    if fingerprint(nics) == actual.record.guest_network:
        return False
    # A guest that someone else configured for these addresses is left unchanged. So is a guest that stays stopped.
    lost = lost and (actual.new or wanted.state != "stopped")
    return bool(actual.record.guest_network) or lost or nics != static_nics(before)
