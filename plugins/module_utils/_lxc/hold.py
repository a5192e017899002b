"""Keeps a container from being started, by anything, while its files are not fit to run or run elsewhere."""

from __future__ import annotations

from .._formats.lxc_config import LxcConfig

_KEY = "lxc.hook.pre-start"
_FAILS = "/bin/false # held by berth.containers: "


def held(config: LxcConfig, reason: str) -> LxcConfig:
    return released(config).add(_KEY, [_FAILS + reason])


def released(config: LxcConfig) -> LxcConfig:
    return config.without(lambda line: line.key == _KEY and line.value.startswith(_FAILS))


def hold_of(config: LxcConfig | None) -> str:
    """Why it is held; empty if it is not."""
    hooks = config.values(_KEY) if config else ()
    return next((hook[len(_FAILS) :] for hook in hooks if hook.startswith(_FAILS)), "")
