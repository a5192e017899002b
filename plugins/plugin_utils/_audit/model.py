"""The words that an audit uses."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from .codes import meaning

# Worst first. A host's status is the severity of its worst finding; notes alone leave it ok.
TROUBLES = ("unreachable", "critical", "incomplete", "warning")
SEVERITIES = (*TROUBLES, "note")
STATUSES = (*TROUBLES, "ok")
SOURCES = ("drivers", "leaks", "limits", "lxc")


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

    def described(self) -> dict[str, Any]:
        severity, title = meaning(self.source, self.code)
        return {"severity": severity, "title": title, **asdict(self)}


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
