"""Brings back what a run has paused, even if the run is killed."""

from __future__ import annotations

import os
import shlex
from contextlib import contextmanager
from typing import Iterator, Sequence

from ..._host.errors import afterwards
from ..._host.guardian import on_death
from ..._host.paths import exists
from ..cli import SAY_ERRORS, command, lxc
from ..location import Location
from ..units import stock_unit_name, unit_name, unit_path


@contextmanager
def frozen(location: Location, *, keep_open: Sequence[int] = ()) -> Iterator[None]:
    """Freezes a running container for the length of the block."""
    thaw = command("lxc-unfreeze", location, *SAY_ERRORS)
    unfreeze = afterwards(lambda: lxc("lxc-unfreeze", location), "Thawing it")
    with on_death(shlex.join(thaw), keep_open=keep_open) as alive, unfreeze:
        lxc("lxc-freeze", location, keep_open=[alive])
        yield


def restart_script(location: Location, *, stop_timeout: float, stock_unit: bool = False, own_unit: bool = False) -> str:
    """The shell text that sees a stop to its end, and starts the container again. `own_unit`: it is to get one."""
    own_unit = own_unit or exists(unit_path(location))
    stop = command("lxc-stop", location, f"--timeout={max(1, round(stop_timeout))}", *SAY_ERRORS)
    steps = [command("lxc-unfreeze", location, *SAY_ERRORS), stop]
    if own_unit or stock_unit:
        unit = unit_name(location) if own_unit else stock_unit_name(location)
        systemctl = ["systemctl", "--user"] if os.geteuid() else ["systemctl"]
        steps = [
            steps[0],
            [*systemctl, "stop", unit],
            stop,
            *([*systemctl, verb, unit] for verb in ("reset-failed", "start")),
        ]
    else:
        steps.append(command("lxc-start", location, *SAY_ERRORS))
    return "\n".join(map(shlex.join, steps))
