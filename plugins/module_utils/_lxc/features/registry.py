"""The list of features."""

from __future__ import annotations

from typing import Any

from . import bootstrap, devices, ephemeral, limits, mounts, nesting, ports, protected, raw_config, start_order, startup
from .access import ACCESS
from .base import Feature
from .convert import CONVERT
from .exclusive import EXCLUSIVE
from .generation import GENERATION
from .identity import IDENTITY
from .network import feature as network
from .privilege import PRIVILEGE
from .rename import RENAMED_FROM

# Each feature configures the settings that the previous features produced.
FEATURES: tuple[Feature[Any], ...] = (
    raw_config.RAW_CONFIG,
    EXCLUSIVE,
    network.NETWORK,
    mounts.MOUNTS,
    ports.PORTS,
    limits.LIMITS,
    devices.DEVICES,
    nesting.NESTING,
    ephemeral.EPHEMERAL,
    protected.PROTECTED,
    startup.STARTUP,
    start_order.START_ORDER,
    bootstrap.BOOTSTRAP,
    RENAMED_FROM,
    IDENTITY,
    PRIVILEGE,
    CONVERT,
    GENERATION,
    ACCESS,
)
