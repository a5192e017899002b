"""The summary that a playbook prints and publishes for each host."""

from __future__ import annotations

import re
from typing import Any, Iterable, Mapping, Sequence, TypedDict

Result = Mapping[str, Any]  # as a task registers it; empty or skipped if the task has not run
# Ansible has printed the failed task's error, so a summary only points to it.
SEE_ERROR = "see the error above"
FIX_AND_RERUN = "fix the error above, then run the playbook again"
RUN_FOR_REAL = "run the playbook without --check"
_SSH_CLOSED = re.compile(r"(Shared c|C)onnection to \S+ closed")


class Summary(TypedDict):
    published: dict[str, Any]
    lines: list[str]


def summary(published: dict[str, Any], texts: Iterable[str]) -> Summary:
    """Split the texts into lines: Ansible's default output would print a line break as backslash and n."""
    return {"published": published, "lines": [line for text in texts for line in text.splitlines()]}


def error_of(result: Result) -> str:
    """Why a task failed; empty if it did not."""
    return (message_of(result) or "the task failed") if result.get("failed") else ""


def message_of(result: Result) -> str:
    """A task's message and last line of output. If a module never started, that line has the cause."""
    output = (str(result.get(key) or "").splitlines() for key in ("module_stdout", "module_stderr"))
    printed = [line.strip() for lines in output for line in lines if line.strip() and not _SSH_CLOSED.match(line)]
    return "\n".join(filter(None, [str(result.get("msg") or "").strip(), *printed[-1:]]))


def row(label: str, text: str) -> str:
    """A row of the table. Additional lines of the text stay in the same column."""
    return f"{label:<10} " + f"\n{'':<11}".join(text.splitlines())


def warning_rows(warnings: Sequence[str]) -> list[str]:
    """Ansible has printed each warning, so a summary only counts the warnings."""
    return [row("warnings", f"{len(warnings)}, see above")] if warnings else []


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows as lines, with each column as wide as its longest cell."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(cells, widths)).rstrip() for cells in rows]
