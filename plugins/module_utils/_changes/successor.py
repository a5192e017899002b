"""A second process that completes a change if the module is killed, so that no service stays stopped."""

from __future__ import annotations

import os
import signal
import syslog
from contextlib import contextmanager, suppress
from typing import Callable, Iterator, NoReturn

from .._host.errors import describe
from .._host.guardian import move_to_own_scope


@contextmanager
def successor(take_over: Callable[[], str]) -> Iterator[None]:
    """Calls `take_over` only if this process dies within the block, and writes its result to the system log."""
    watched, held = os.pipe()
    pid = os.fork()
    if not pid:
        os.close(held)
        _stand_by(watched, take_over)
    os.close(watched)
    try:
        move_to_own_scope(pid)
        yield
    except Exception:  # an interrupt is treated like a kill
        _dismiss(pid, held)
        raise
    _dismiss(pid, held)


def _dismiss(pid: int, held: int) -> None:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    os.close(held)


def _stand_by(watched: int, take_over: Callable[[], str]) -> NoReturn:
    with suppress(BaseException):  # the fork must never return into the module's code
        os.setsid()  # a time-out kills the module's whole process group
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):  # Ansible waits until the standard streams are closed
            os.dup2(nowhere, stream)
        os.read(watched, 1)
        try:
            outcome = take_over()
        except Exception as error:
            outcome = describe(error)
        syslog.openlog("berth")
        syslog.syslog(syslog.LOG_WARNING, f"a module was killed, and its work was taken over: {outcome}")
    os._exit(0)
