"""Starts processes that outlive a killed run, to undo or finish its work."""

from __future__ import annotations

import os
from contextlib import contextmanager, suppress
from typing import Iterator, Sequence

from . import systemd
from .commands import run
from .errors import BerthError

# In the background, so that it is no descendant of the run. The kernel closes the pipe however the run ends.
_GUARDIAN = """\
(trap "" HUP INT TERM; read -r word < /proc/self/fd/{fd} && exit; trap - HUP INT TERM
{script}
) >/dev/null 2>&1 &
"""
# systemd-run cannot adopt a running process, so the shell that it starts does, in every hierarchy that has the scope.
_ADOPT = """\
for cgroup in $(find /sys/fs/cgroup -type d -name {scope} 2>/dev/null); do echo {pid} > "$cgroup/cgroup.procs"; done
grep -qF {scope} /proc/{pid}/cgroup
"""
# From the environment, as systemd-run would expand a ${NAME} in its arguments.
_SHELL = ("/bin/sh", "-c", 'script=$BERTH_GUARDIAN; unset BERTH_GUARDIAN; eval "$script"')


@contextmanager
def on_death(script: str, *, keep_open: Sequence[int] = ()) -> Iterator[int]:
    """Runs the shell script if this process dies within the block. An exception is not a death.

    The guardian holds the locks in `keep_open` until the script ends. It first waits for any program that was given
    the yielded descriptor.
    """
    read, write = os.pipe()
    try:
        _launch(_GUARDIAN.format(fd=read, script=script), _new_scope(), keep_open=[read, *keep_open])
        yield write
    finally:
        with suppress(OSError):
            os.write(write, b"\n")
        os.close(read)
        os.close(write)


def detach(script: str) -> None:
    """Starts a guardian that watches for itself, and outlives this process."""
    _launch(f"({script}\n) </dev/null >/dev/null 2>&1 &", _new_scope())


def move_to_own_scope(pid: int) -> None:
    """Gives a forked process the same protection as a guardian."""
    scope = _new_scope()
    if scope:
        _launch(_ADOPT.format(scope=scope, pid=pid), scope)


def _new_scope() -> str | None:
    """A name for a systemd scope, or None where this process cannot create one."""
    return f"berth-guardian-{os.urandom(8).hex()}.scope" if not os.geteuid() and systemd.is_running() else None


def _launch(script: str, scope: str | None, *, keep_open: Sequence[int] = ()) -> None:
    """Runs a script in its own scope, which survives the end of the login session and an out-of-memory kill of it."""
    prefix = ("systemd-run", "--scope", "--quiet", "--collect", f"--unit={scope}") if scope else ()
    done = run([*prefix, *_SHELL], env={"BERTH_GUARDIAN": script}, keep_open=keep_open)
    if done.rc:
        raise BerthError(f"could not start the process that recovers from a killed run: {done.reason}")
