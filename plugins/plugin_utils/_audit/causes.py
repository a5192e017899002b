"""Makes one finding of those that have one cause."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from .model import Finding, counted, some

_SYMPTOMS = (("drivers", "driver_mismatch"), ("limits", "outside_pod"))


def one_for_each_cause(findings: Sequence[Finding]) -> list[Finding]:
    """Where kubelet and its runtime differ, their files, their processes and every container of a pod each show it."""
    mismatches, outside = ([each for each in findings if (each.source, each.code) == kind] for kind in _SYMPTOMS)
    if len(mismatches) + len(outside) < 2:
        return list(findings)
    others = [each for each in findings if (each.source, each.code) not in _SYMPTOMS]
    details = [each.detail for each in mismatches]
    if outside:
        owners = some([each.subject.partition(" ")[2] for each in outside], len(outside))
        details.append(f"{counted(len(outside), 'container')} outside the pod's cgroup and its limits: {owners}")
    first = mismatches[0] if mismatches else replace(outside[0], subject="kubernetes")
    return [replace(first, detail="; ".join(details), count=max(len(outside), first.count)), *others]
