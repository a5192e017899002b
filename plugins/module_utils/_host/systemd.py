"""Queries and controls systemd."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Sequence

from .commands import output_of, run
from .errors import BerthError


def is_running() -> bool:
    return os.path.isdir("/run/systemd/system")


def systemctl(*words: str, timeout: float = 120, user: bool = False) -> str:
    manager = ["--user"] if user else []
    return output_of(["systemctl", *manager, "--no-pager", "--no-ask-password", *words], timeout=timeout)


def forget_failures(*units: str, user: bool = False) -> None:
    """Clears the start limit, which counts successful starts too: the sixth start in ten seconds would be refused."""
    with suppress(BerthError):  # systemd unloads an idle unit, and then reports an error for it
        systemctl("reset-failed", *units, user=user)


def start(unit: str, *, timeout: float = 120, user: bool = False) -> None:
    forget_failures(unit, user=user)
    systemctl("start", unit, timeout=timeout, user=user)


def show(units: Sequence[str], properties: Sequence[str], *, user: bool = False) -> list[dict[str, str]]:
    """The properties of each unit, in the order given. A unit that does not exist has LoadState=not-found."""
    if not units:
        return []
    text = systemctl("show", f"--property=Id,{','.join(properties)}", "--", *units, user=user)
    blocks = (block.split("\n") for block in text.strip("\n").split("\n\n"))
    return [{key: value for key, _equals, value in (line.partition("=") for line in block)} for block in blocks]


def journal_lines(match: str, *, since: int | None = None, until: int | None = None, last: int = 0) -> list[str]:
    """The messages for a match such as --unit=NAME, oldest first; empty if the journal cannot be read."""
    options = [f"--{name}=@{moment}" for name, moment in (("since", since), ("until", until)) if moment is not None]
    if last:
        options.append(f"--lines={last}")
    try:
        text = run(["journalctl", match, "--quiet", "--output=cat", *options]).stdout.strip()
    except BerthError:
        return []
    return text.split("\n") if text else []


def log_tail(unit: str, since: float, *, count: int = 3) -> str:
    """The end of a unit's log, on one line: the daemon's own messages if there are any, otherwise systemd's."""
    for match in (f"_SYSTEMD_UNIT={unit}", f"--unit={unit}"):
        lines = journal_lines(match, since=int(since), last=99)
        if lines:
            # A daemon that keeps exiting may have begun its next start, which buries the reason.
            errors = [line for line in lines[:-count] if re.search(r"^[EF]\d{4} |level=(error|fatal)", line)]
            return " | ".join(line[:400] for line in errors[-1:] + lines[-count:])
    return ""
