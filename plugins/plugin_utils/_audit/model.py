"""The words that an audit uses."""

from __future__ import annotations

from dataclasses import dataclass

# Worst first. A host's status is the severity of its worst finding; notes alone leave it ok.
TROUBLES = ("unreachable", "critical", "incomplete", "warning")
SEVERITIES = (*TROUBLES, "note")
STATUSES = (*TROUBLES, "ok")
SOURCES = ("drivers", "leaks", "limits", "lxc")


@dataclass(frozen=True)
class Finding:
    severity: str
    title: str  # the same on every host, so that a fleet can be counted by it
    subject: str
    detail: str
    cure: str
    count: int = 1  # how many things it stands for
