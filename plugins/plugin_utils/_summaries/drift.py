"""The drift of a host's containers, as provision and status publish and print it."""

from __future__ import annotations

from typing import Any, Iterable, Iterator, Mapping, Sequence

from ...module_utils._host.wording import shortened
from .model import Result, row

_SHOWN = 20

Drift = Mapping[str, Sequence[Result]]


def by_container(findings: Iterable[tuple[str, Result]]) -> dict[str, list[Any]]:
    """Containers in two lxcpaths may have the same name."""
    grouped: dict[str, list[Any]] = {}
    for name, finding in findings:
        grouped.setdefault(name, []).append(finding)
    return grouped


def finding_rows(label: str, findings: Drift) -> Iterator[str]:
    texts = [f"{name}: {each['reason']}; {each['cure']}" for name, found in findings.items() for each in found]
    return (row(label, text) for text in shortened(texts, _SHOWN))
