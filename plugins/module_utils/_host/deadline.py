"""A timeout for read-only work that also applies if the work hangs in the kernel, as on a dead NFS server."""

from __future__ import annotations

import json
import os
import signal
from select import select
from typing import Any, Callable

from .errors import BerthError


def within(seconds: float | None, work: Callable[[], Any]) -> Any:
    """Runs `work` in a child process, and returns its result through JSON. Kills the child on timeout."""
    read, write = os.pipe()
    child = os.fork()
    if not child:
        try:
            # A child that cannot be killed must not keep Ansible waiting for the end of the module's output.
            null_device = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null_device, 1)
            os.dup2(null_device, 2)
            text = json.dumps(work(), default=list)
            with open(write, "w", encoding="ascii") as pipe:
                pipe.write(text)
        finally:
            os._exit(0)
    os.close(write)
    with open(read, "rb") as answer:
        if not select([answer], [], [], seconds)[0]:
            os.kill(child, signal.SIGKILL)
            raise BerthError(f"the check did not finish within {seconds:g} s")
        data = answer.read()
    if os.waitpid(child, 0)[1] or not data:
        raise BerthError("the process that ran the check has died")
    return json.loads(data)
