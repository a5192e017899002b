"""The words that an audit uses."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Sequence

from .codes import meaning

# Worst first. A host's status is the severity of its worst finding; notes alone leave it ok.
TROUBLES = ("unreachable", "critical", "incomplete", "warning")
SEVERITIES = (*TROUBLES, "note")
STATUSES = (*TROUBLES, "ok")
USUAL_SOURCES = ("drivers", "leaks", "limits", "lxc")
SOURCES = (*USUAL_SOURCES, "readiness")  # the last is read only for a target
_EXAMPLES = 5


@dataclass(frozen=True)
class Finding:
    source: str  # one of SOURCES, or "host"
    code: str
    subject: str
    detail: str
    cure: str
    count: int = 1  # how many things it stands for

    @property
    def severity(self) -> str:
        return meaning(self.source, self.code)[0]

    @property
    def title(self) -> str:
        return meaning(self.source, self.code)[1]

    def described(self) -> dict[str, Any]:
        return {"severity": self.severity, "title": self.title, **asdict(self)}


def some(names: Sequence[str], count: int) -> str:
    """The first few names, and how many of `count` are left out."""
    shown = ", ".join(names[:_EXAMPLES])
    return f"{shown} and {count - _EXAMPLES:,} more" if count > _EXAMPLES else shown


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
