"""Merges the findings that have the same cause."""

from __future__ import annotations

from operator import itemgetter
from typing import Sequence

from ...module_utils._host.wording import some
from .model import Row, counted

_MISMATCH, _OUTSIDE = ("drivers", "driver_mismatch"), ("limits", "outside_pod")
_kind = itemgetter("source", "code")


def merge_by_cause(findings: Sequence[Row]) -> list[Row]:
    """Merges a driver mismatch, which shows in the config files, the daemons and every container of a pod."""
    mismatches = [each for each in findings if _kind(each) == _MISMATCH]
    outside = [each for each in findings if _kind(each) == _OUTSIDE]
    if len(mismatches) + len(outside) < 2:
        return list(findings)
    others = [each for each in findings if _kind(each) not in (_MISMATCH, _OUTSIDE)]
    details = [each["detail"] for each in mismatches]
    if outside:
        owners = some([each["subject"].partition(" ")[2] for each in outside], len(outside))
        details.append(f"{counted(len(outside), 'container')} outside the pod's cgroup and its limits: {owners}")
    first = mismatches[0] if mismatches else {**outside[0], "subject": "kubernetes"}
    return [{**first, "detail": "; ".join(details), "count": max(len(outside), first["count"])}, *others]
