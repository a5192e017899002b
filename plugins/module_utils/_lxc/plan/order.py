"""Decides which containers of a task must be dealt with before which."""

from __future__ import annotations

import os
from typing import Mapping, Sequence

from ..._host.errors import BerthError
from ..model import Facts, Wanted


def plan_order(containers: Sequence[Wanted], facts: Mapping[str, Facts]) -> dict[str, list[str]]:
    """For each container's key, those that go first: a source before its clone, and the reverse for removal."""
    states = {wanted.location.key: wanted.state for wanted in containers}
    after: dict[str, list[str]] = {}
    for wanted in containers:
        key = wanted.location.key
        removal = facts[key].removal if key in facts else None
        if wanted.state != "absent":
            first, ready = {wanted.location.sibling(wanted.source.clone_from).key}, ["stopped", "clone"]
        else:
            others = (*(user.location for user in removal.users), *removal.clones) if removal else ()
            first, ready = {other.key for other in others}, ["absent"]
        after[key] = sorted(other for other in first if states.get(other) in ready)
    _refuse_circle(after)
    return after


def _refuse_circle(after: Mapping[str, Sequence[str]]) -> None:
    left = {key for key, first in after.items() if first}
    while left:
        free = {key for key in left if not left.intersection(after[key])}
        if not free:
            raise BerthError(f"{', '.join(sorted(map(os.path.basename, left)))} depend on each other in a circle")
        left -= free
