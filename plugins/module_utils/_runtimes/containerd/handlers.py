"""Which of containerd's handlers have a cgroup driver, and the drivers that a running daemon reports for them."""

from __future__ import annotations

from typing import Any

RUNC, LEGACY = "io.containerd.runc.v2", "io.containerd.runtime.v1.linux"
GOVERNED_TYPES = (RUNC, "io.containerd.runc.v1", LEGACY)
DRIVER_KEY = "SystemdCgroup"


def is_driver_key(key: str, release: tuple[int, ...]) -> bool:
    """Whether this release reads the option as SystemdCgroup. 1.x knows four spellings, and 2.x ignores case."""
    if release >= (2,):
        return key.lower() == DRIVER_KEY.lower()
    return key in (DRIVER_KEY, DRIVER_KEY.lower(), DRIVER_KEY.upper(), "systemdCgroup")


def live_handlers(status: dict[str, Any], release: tuple[int, ...]) -> dict[str, str | None]:
    """Handler -> its driver, from the configuration in containerd's CRI status."""
    drivers: dict[str, str | None] = {}
    for name, handler in (_section(status).get("runtimes") or {}).items():
        kind, options = handler.get("runtimeType"), handler.get("options")
        if kind == LEGACY and options is None:
            drivers[name] = "systemd" if status["config"].get("systemdCgroup") else "cgroupfs"
        elif kind in GOVERNED_TYPES:
            values = [value for key, value in sorted((options or {}).items()) if is_driver_key(key, release)] or [False]
            drivers[name] = "systemd" if values[-1] is True else "cgroupfs" if values[-1] is False else None
    return drivers


def default_driver(status: dict[str, Any]) -> str | None:
    """The driver of the default handler of containerd 1.x, which reports it only as part of its configuration."""
    return live_handlers(status, (1,)).get(_section(status).get("defaultRuntimeName", ""))


def _section(status: dict[str, Any]) -> dict[str, Any]:
    config = status.get("config")
    return (config.get("containerd") or {}) if isinstance(config, dict) else {}
