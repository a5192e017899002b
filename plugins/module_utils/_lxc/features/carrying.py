"""Asks the features what a copy of a container starts with."""

from __future__ import annotations

import re
from dataclasses import replace

from ..._formats.lxc_config import LxcConfig
from ..model import Carried, Copying
from ..record import Record
from .registry import FEATURES


def carry(copying: Copying) -> Carried:
    config, record = copying.config, copying.destination.record.restarted()
    source, own_config = copying.record or Record(), copying.destination.config or LxcConfig.parse("")
    for feature in FEATURES:
        fields = (name for name, hows in feature.carried_fields.items() if copying.how in hows)
        record = replace(record, **{name: getattr(source, name) for name in fields})
        for pattern, hows in feature.carried_keys.items():
            if copying.how not in hows:
                config = _with_keys_of(own_config, pattern, config)
    carried = Carried(config, record)
    for feature in FEATURES:
        carried = feature.carry(carried, copying)
    return carried


def _with_keys_of(other: LxcConfig, pattern: str, config: LxcConfig) -> LxcConfig:
    """The config, with the other config's values for the keys that match the pattern."""
    for key in dict.fromkeys(key for key, _value in (*config.entries, *other.entries)):
        if re.fullmatch(pattern, key) and config.values(key) != other.values(key):
            config = config.assign(key, other.values(key))
            if config.values(key) and not other.values(key):  # an included file sets the key
                config = config.add(key, [""])
    return config
