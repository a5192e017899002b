"""Brings back what a run has paused, even if the run is killed."""

from __future__ import annotations

import os
import shlex
from contextlib import contextmanager, suppress
from typing import Iterator, Sequence

from ..._host import systemd
from ..._host.commands import run
from ..._host.errors import afterwards
from ..._host.paths import exists
from ..cli import SAY_ERRORS, command, lxc, reason
from ..errors import ContainerError
from ..location import Location
from ..units import stock_unit_name, unit_name, unit_path

# In the background, so that it is no descendant of the run. The kernel closes the pipe however the run ends.
_GUARDIAN = """\
(trap "" HUP INT TERM; read -r word < /proc/self/fd/{fd} && exit; trap - HUP INT TERM
{script}
) >/dev/null 2>&1 &
"""
# From the environment, as systemd-run would expand a ${NAME} in its arguments.
_LAUNCH = ("/bin/sh", "-c", 'script=$BERTH_GUARDIAN; unset BERTH_GUARDIAN; eval "$script"')


@contextmanager
def on_death(script: str, *, keep_open: Sequence[int] = ()) -> Iterator[int]:
    """Has the shell script run if this process dies within the block. An exception is not a death.

    The guardian holds the locks in `keep_open` until it is done. A program that is handed the descriptor which this
    gives is waited for first.
    """
    read, write = os.pipe()
    try:
        # In a scope of its own it also outlives the end of a login session, and an out-of-memory kill of that.
        scope = ("systemd-run", "--scope", "--quiet", "--collect") if not os.geteuid() and systemd.is_running() else ()
        text = _GUARDIAN.format(fd=read, script=script)
        done = run([*scope, *_LAUNCH], env={"BERTH_GUARDIAN": text}, keep_open=[read, *keep_open])
        if done.rc:
            raise ContainerError(f"could not start the process that would undo a pause: {reason(done.stderr)}")
        yield write
    finally:
        with suppress(OSError):
            os.write(write, b"\n")
        os.close(read)
        os.close(write)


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
