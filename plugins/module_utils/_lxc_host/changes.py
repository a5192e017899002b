"""What the parts of the host's set-up have in common: each plans a list of changes."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Callable

from .._host.files import write_atomically


@dataclass(frozen=True)
class Change:
    summary: str
    apply: Callable[[], object]
    path: str = ""
    before: str = ""
    after: str = ""


@dataclass
class Changes:
    planned: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def do(self, summary: str, action: Callable[[], object]) -> None:
        self.planned.append(Change(summary, action))

    def write(self, path: str, before: str, after: str) -> None:
        if before != after:
            self.planned.append(Change(f"write {path}", lambda: write_file(path, after), path, before, after))


def write_file(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), mode=0o755, exist_ok=True)
    write_atomically(path, text)


def with_lines(text: str, lines: list[str]) -> str:
    """The text with lines added at its end."""
    separator = "\n" if lines and text and not text.endswith("\n") else ""
    return text + separator + "".join(f"{line}\n" for line in lines)
