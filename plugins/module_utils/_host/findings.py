"""A problem that was found on a host."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Finding:
    code: str  # declared in codes.py, with its severity and title
    subject: str  # the container, program, unit or bridge that has the problem
    reason: str
    cure: str = ""
    count: int = 1  # how many containers, pods or cgroups the problem affects

    def describe(self, *fields: str) -> dict[str, Any]:
        """The code, the reason, the cure and the given `fields`, for a module's result."""
        return {name: getattr(self, name) for name in ("code", *fields, "reason", "cure")}
