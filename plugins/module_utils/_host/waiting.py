"""Polling with a deadline."""

from __future__ import annotations

import time
from typing import Callable, TypeVar

T = TypeVar("T")


def wait_until(probe: Callable[[], T], *, timeout: float, longest_pause: float = 0.5) -> T:
    """Returns the probe's first true result, or its last result on timeout. Probes at least once, with backoff."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        answer = probe()
        left = deadline - time.monotonic()
        if answer or left <= 0:
            return answer
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, longest_pause)
