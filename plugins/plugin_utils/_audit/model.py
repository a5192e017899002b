"""The sources, the statuses and the findings of an audit's report."""

from __future__ import annotations

from typing import Any

from ...module_utils._host.codes import AUDIT, BY_SOURCE, INCOMPLETE, SEVERITIES, Code
from ...module_utils._host.findings import Finding

# A host's status is the severity of its worst finding. A host with only notes is ok.
TROUBLES = SEVERITIES[:-1]
STATUSES = (*TROUBLES, "ok")
USUAL_SOURCES = ("drivers", "leaks", "limits", "lxc")
SOURCES = (*USUAL_SOURCES, "readiness")  # readiness is read only if a target is given
# Results that were saved by another release may have a code that this release lacks.
_UNKNOWN = Code(INCOMPLETE, "Finding is not understood")

Row = dict[str, Any]


def as_row(source: str, finding: Finding) -> Row:
    """The finding as the report lists it. `source` is one of SOURCES, or "host"."""
    code = BY_SOURCE[source].get(finding.code) or AUDIT.get(finding.code, _UNKNOWN)
    row = {"severity": code.severity, "title": code.title, "source": source, **finding.describe("subject", "count")}
    row["detail"] = row.pop("reason")
    return row


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
