"""Plans a container's config, unit and record, by asking each feature in turn."""

from __future__ import annotations

from typing import Any, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._formats.lxc_legacy import is_legacy, migrate
from ..._host.errors import BerthError
from ..disk_checks import checked_disks, data_disks, with_disk_checks
from ..errors import ContainerError
from ..features.base import Feature
from ..features.network.nics import read_nics
from ..features.registry import FEATURES
from ..model import Actual, Settings, Wanted
from ..mount_entries import KEY
from ..plan_facts import Facts


def plan_settings(config: LxcConfig, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
    # The features never see the disk checks, or container_config could replace them.
    bare = with_disk_checks(config, ())
    settings, stages = Settings(bare, actual.unit, actual.record), []
    for feature in FEATURES:
        settings = feature.configure(settings, wanted, actual, facts)
        stages.append((feature, settings))
    _check_options_applied(stages, wanted, actual, facts)
    for feature in FEATURES:
        feature.check_settings(settings, wanted, actual, facts)
    # Two options that share a key can move its lines on every run.
    same = settings.config.lines == bare.lines or _meaning(settings.config) == _meaning(bare)
    disks = _disks_to_check(config, settings.config, wanted, actual, facts)
    unchanged = same and disks == checked_disks(config)
    return settings.with_config(config if unchanged else with_disk_checks(settings.config, disks))


def readable_config(wanted: Wanted, actual: Actual) -> LxcConfig:
    """The container's config with current LXC keys. Raises if the config is missing, or may not be translated."""
    config = actual.config
    if config is None:
        raise ContainerError(
            f"the container is running, but {actual.location.file('config')} is missing; restore the file, or stop "
            "the container by hand"
        )
    if not (config.entries or actual.record.created or "partial" in actual.files):
        raise ContainerError(
            f"{actual.location.file('config')} has no LXC setting, so this is not a container; check name and lxc_path"
        )
    old = [line.key for line in config.lines if is_legacy(line.key)]
    if old and not wanted.migrate_config:
        raise ContainerError(
            f"{actual.location.file('config')} has keys of LXC 2 ({', '.join(dict.fromkeys(old))}), "
            "which LXC no longer loads; set migrate_config: true to translate them"
        )
    return migrate(config) if old else config


def _disks_to_check(before: LxcConfig, after: LxcConfig, wanted: Wanted, actual: Actual, facts: Facts) -> list[str]:
    """A container that has no checks gets them only with a change to its mounts, so that no run changes it unasked."""
    if not (actual.new or checked_disks(before) or before.values(KEY) != after.values(KEY)):
        return []
    real = {place.path: place.real for place in facts.needs}
    return data_disks(after, f"{wanted.location.real_lxc_path}/{wanted.name}", facts.host.disks, real)


def _check_options_applied(
    stages: Sequence[tuple[Feature[Any], Settings]], wanted: Wanted, actual: Actual, facts: Facts
) -> None:
    """Checks the final config against every option, and names the option that undid another."""
    final = stages[-1][1]
    for position, (feature, own) in enumerate(stages):
        unmet = feature.unmet(final, own, wanted, actual, facts)
        if unmet:
            culprit = next(f for f, then in stages[position:] if feature.unmet(then, own, wanted, actual, facts))
            both = f"{feature.name} and {culprit.name} contradict each other: {unmet}; set only one"
            raise BerthError(unmet if culprit is feature else both)


def _meaning(config: LxcConfig) -> object:
    """What a config says, whatever the order of its keys."""
    values: dict[str, list[str]] = {}
    for key, value in config.entries:
        values.setdefault(key, []).append(value)
    return values, read_nics(config)
