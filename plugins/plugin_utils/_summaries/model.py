"""What a playbook says of a host at its end."""

from __future__ import annotations

import re
from typing import Any, Iterable, Mapping, Sequence, TypedDict

Result = Mapping[str, Any]  # as a task registers it; empty or skipped if the task has not run
_SSH_CLOSED = re.compile(r"(Shared c|C)onnection to \S+ closed")


class Summary(TypedDict):
    published: dict[str, Any]
    lines: list[str]


def summary(published: dict[str, Any], texts: Iterable[str]) -> Summary:
    """Split the texts into lines: Ansible's default output would print a line break as backslash and n."""
    return {"published": published, "lines": [line for text in texts for line in text.splitlines()]}


def message_of(result: Result) -> str:
    """Why a task failed, with the last line of its output: that has the cause where a module never started."""
    output = (str(result.get(key) or "").splitlines() for key in ("module_stdout", "module_stderr"))
    said = [line.strip() for lines in output for line in lines if line.strip() and not _SSH_CLOSED.match(line)]
    return "\n".join(filter(None, [str(result.get("msg") or "").strip(), *said[-1:]]))


def row(label: str, text: str) -> str:
    """A row of the table. Further lines of the text stay in its column."""
    return f"{label:<10} " + f"\n{'':<11}".join(text.splitlines())


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows as lines, with each column as wide as its longest cell."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(cells, widths)).rstrip() for cells in rows]
