"""Works on many containers at once, in an order that is safe."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Sequence

from ..observe.host import Host
from ..outcome import Outcome
from ..plan.order import Order
from ..plan.task import leave_if_failed
from .container import converge


def carry_out(outcomes: Sequence[Outcome], order: Order, host: Host, *, parallel: int) -> None:
    """Runs every plan, each after those that it waits for."""
    by_key, after = {outcome.key: outcome for outcome in outcomes}, order.after
    for key, copies in order.copies.items():
        by_key[key].copies = [by_key[copy.location.key] for copy in copies]
    left = {key: outcome for key, outcome in by_key.items() if outcome.plan.steps}
    with ThreadPoolExecutor(parallel) as pool:
        while left:
            wave = [left.pop(key) for key in [key for key in left if not any(first in left for first in after[key])]]
            for outcome in wave:
                leave_if_failed(outcome, (by_key[key] for key in order.relies_on[outcome.key]))
            rolling = [outcome for outcome in wave if outcome.plan.restarts_for_a_change]
            others = [outcome for outcome in wave if not (outcome.failure or outcome.plan.restarts_for_a_change)]
            jobs = [pool.submit(_one_at_a_time, rolling, host), *(pool.submit(converge, one, host) for one in others)]
            for job in jobs:
                job.result()


def _one_at_a_time(outcomes: Sequence[Outcome], host: Host) -> None:
    """Restarts the containers in turn, so that a change which breaks one is not rolled out to the rest."""
    failed = ""
    for outcome in outcomes:
        if failed:
            outcome.failure = f"left as it is, because the restart of {failed} failed"
        else:
            converge(outcome, host)
            failed = outcome.wanted.name if outcome.failure else ""
