"""Waits until a runtime or kubelet works after a start."""

from __future__ import annotations

import time
from typing import Callable

from .._changes import units
from .._runtimes.node import ObservedNode

# kubelet reports health before it has set up its cgroups, and exits if that setup fails.
_KUBELET_SETTLES = 5  # seconds


def await_service(node: ObservedNode, name: str, fault: Callable[[], str], *, timeout: float, since: float) -> None:
    """Waits until `fault` returns nothing. For kubelet, that is checked only once it has stayed healthy for a while."""
    kubelet = node.kubelet if name == "kubelet" else None
    healthy_since = 0.0

    def health_error() -> str:
        nonlocal healthy_since
        if kubelet:
            if error := kubelet.health_error():
                healthy_since = 0.0
                return error
            healthy_since = healthy_since or time.monotonic()
            if time.monotonic() - healthy_since < _KUBELET_SETTLES:
                return "kubelet has only just started"
        return fault()

    units.await_health(node.service(name).unit, health_error, timeout=timeout, since=since)


def service_error(node: ObservedNode, name: str) -> str:
    """Why the service does not answer; empty if it does."""
    if not node.service(name).pid:
        return f"{name} is not running"
    return node.components[name].probe_error if name in node.components else ""
