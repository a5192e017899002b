"""Asks and tells systemd."""

from __future__ import annotations

import os
from typing import Sequence

from .commands import output_of


def is_running() -> bool:
    return os.path.isdir("/run/systemd/system")


def systemctl(*words: str, timeout: float = 120, user: bool = False) -> str:
    manager = ["--user"] if user else []
    return output_of(["systemctl", *manager, "--no-pager", "--no-ask-password", *words], timeout=timeout)


def show(units: Sequence[str], properties: Sequence[str], *, user: bool = False) -> list[dict[str, str]]:
    """The properties of each unit, in the order given. A unit that does not exist has LoadState=not-found."""
    if not units:
        return []
    text = systemctl("show", f"--property=Id,{','.join(properties)}", "--", *units, user=user)
    blocks = (block.split("\n") for block in text.strip("\n").split("\n\n"))
    return [{key: value for key, _equals, value in (line.partition("=") for line in block)} for block in blocks]
