"""What a playbook says of a host at its end."""

from __future__ import annotations

from typing import Any, Iterable, Mapping, TypedDict

Result = Mapping[str, Any]  # as a task registers it; empty or skipped if the task has not run


class Summary(TypedDict):
    published: dict[str, Any]
    lines: list[str]


def summary(published: dict[str, Any], texts: Iterable[str]) -> Summary:
    """Split the texts into lines: Ansible's default output would print a line break as backslash and n."""
    return {"published": published, "lines": [line for text in texts for line in text.splitlines()]}
