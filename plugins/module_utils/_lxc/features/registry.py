"""The list of features."""

from __future__ import annotations

from typing import Any

from . import bootstrap, ephemeral, limits, mounts, protected, raw_config, startup
from .base import Feature
from .network import feature as network

# Each configures what those before it have left.
FEATURES: tuple[Feature[Any], ...] = (
    raw_config.RAW_CONFIG,
    network.NETWORK,
    mounts.MOUNTS,
    limits.LIMITS,
    ephemeral.EPHEMERAL,
    protected.PROTECTED,
    startup.STARTUP,
    bootstrap.BOOTSTRAP,
)
