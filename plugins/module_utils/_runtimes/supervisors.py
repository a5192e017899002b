"""Finds Podman's containers, and containers with a kernel of their own, by the processes that supervise them."""

from __future__ import annotations

import os
import re
from typing import Iterable, NamedTuple, Sequence

from .._host.processes import all_pids, command_line

_SANDBOXES = {"runsc-sandbox": "gVisor", "containerd-shim-kata-v2": "Kata"}
_ID = re.compile(r"[0-9a-f]{64}")


class Supervised(NamedTuple):
    podman: dict[str, str]  # container id -> name
    sandboxes: dict[str, str]  # container or pod id -> what hides its processes from the host


def find_supervised() -> Supervised:
    """Asks no daemon, so rootless containers are found too."""
    return parse_supervisors(map(command_line, all_pids()))


def parse_supervisors(commands: Iterable[Sequence[str]]) -> Supervised:
    found = Supervised({}, {})
    for argv in filter(None, commands):
        program = os.path.basename(argv[0])
        if program == "conmon" and "--exit-command" in argv:  # CRI-O's conmon has no exit command
            own = argv[: argv.index("--exit-command")]
            values = dict(zip(own, own[1:]))
            if "-c" in values and "-n" in values:
                found.podman[values["-c"]] = values["-n"]
        elif program in _SANDBOXES and (ids := list(filter(_ID.fullmatch, argv))):
            found.sandboxes[ids[-1]] = _SANDBOXES[program]
    return found
