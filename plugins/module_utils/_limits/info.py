"""Builds the result of cgroup_limits_info."""

from __future__ import annotations

from typing import Any, Collection

from .model import VERDICTS
from .observe import LimitsObserver


def describe_limits(kinds: Collection[str], lxc_path: str | None) -> dict[str, Any]:
    observer = LimitsObserver(kinds, lxc_path)
    findings = observer.observe().findings
    return {
        "changed": False,
        "cgroup_mode": observer.kernel.mode,
        "lxc_path": lxc_path,
        "findings": [finding.described() for finding in findings],
        "summary": {verdict: sum(finding.verdict == verdict for finding in findings) for verdict in VERDICTS},
    }
