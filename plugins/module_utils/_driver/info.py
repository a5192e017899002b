"""One run of runtime_cgroup_driver_info."""

from __future__ import annotations

from typing import Any

from .._runtimes.observation import observe
from .diagnosis import report


def driver_info(root: str) -> dict[str, Any]:
    node = observe(root)
    return {"changed": False, "cgroup_mode": node.installation.cgroup_mode, **report(node)}
