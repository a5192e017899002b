"""Decides what a container's config, unit and record should hold, by asking each feature in turn."""

from __future__ import annotations

from ..._formats.lxc_config import LxcConfig
from ..._formats.lxc_legacy import is_legacy, migrate
from ..errors import ContainerError
from ..features.registry import FEATURES
from ..model import Actual, Facts, Settings, Wanted


def plan_settings(config: LxcConfig, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
    settings = Settings(config, actual.unit, actual.record)
    for feature in FEATURES:
        settings = feature.configure(settings, wanted, actual, facts)
    for feature in FEATURES:
        feature.check_settings(settings, wanted, actual, facts)
    return settings


def readable_config(wanted: Wanted, actual: Actual) -> LxcConfig:
    """Its config in the keys of today's LXC. Raises if it has none, or may not be translated."""
    config = actual.config
    if config is None:
        raise ContainerError(f"it runs, but {actual.location.file('config')} is gone; restore it, or stop it by hand")
    old = [line.key for line in config.lines if is_legacy(line.key)]
    if old and not wanted.migrate_config:
        raise ContainerError(
            f"{actual.location.file('config')} has keys of LXC 2 ({', '.join(dict.fromkeys(old))}), "
            "which LXC no longer loads; set migrate_config: true to translate them"
        )
    return migrate(config) if old else config
