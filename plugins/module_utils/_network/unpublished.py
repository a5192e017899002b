"""The containers whose ports the service could not publish, for the tasks and the audit to report."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._host import stored
from .._host.files import read_text, write_atomically
from .settings import RUN

_FILE = f"{RUN}/unpublished.json"


@dataclass(frozen=True)
class _Unpublished:
    reasons: dict[str, str] = field(default_factory=dict)
    unknown: dict[str, Any] = field(default_factory=dict)


def read_unpublished() -> dict[str, str]:
    """The reasons, by each container's real directory."""
    try:
        return stored.load(_Unpublished, read_text(_FILE) or "", path=_FILE, newest=1).reasons
    except stored.Damaged:  # there is no such file until a container's rules have failed
        return {}


def write_unpublished(reasons: dict[str, str]) -> None:
    if reasons != read_unpublished():
        write_atomically(_FILE, stored.dump(_Unpublished(reasons), version=1), mode=0o600)
