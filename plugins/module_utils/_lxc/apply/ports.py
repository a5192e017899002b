"""Has the host's network service publish the ports that the records name."""

from __future__ import annotations

import os
import sys
from typing import Sequence

from ..._host.commands import run
from ..._host.errors import BerthError, describe
from ..._host.paths import exists
from ..._network.settings import RUN
from ..._network.unit import PROGRAM, is_running
from ..outcome import Outcome


def publish(outcomes: Sequence[Outcome]) -> None:
    """Returns once the changed containers' ports are published or removed. One call covers all containers."""
    changed = (each for each in outcomes if each.actions)
    with_ports = [each for each in changed if each.before.record.ports or (each.after and each.after.record.ports)]
    # A stopped service leaves its rules behind, and they would forward a removed port to the next container.
    if not (with_ports and exists(RUN) and exists(PROGRAM)) or os.geteuid():
        return
    try:
        done = run([sys.executable, "-I", PROGRAM, "--once" if is_running() else "--ports"], timeout=900)
        problem = done.reason if done.rc else ""
    except (BerthError, OSError) as error:
        problem = describe(error)
    if problem:
        for outcome in with_ports:
            outcome.failure = outcome.failure or f"the ports may not be published: {problem}"
