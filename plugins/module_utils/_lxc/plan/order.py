"""Plans the order of a task's containers, from what each container reads, releases and destroys."""

from __future__ import annotations

import os
from collections import defaultdict
from typing import Iterator, Mapping, NamedTuple, Sequence

from ..._host.errors import BerthError
from ..._host.paths import FileId
from ..._host.places import PlaceIndex
from ..features.generation import GENERATION
from ..model import ABSENT, Actual, Wanted
from ..plan_facts import Facts
from ..record import CREATING

Observed = Mapping[str, "tuple[Actual, Facts]"]  # by key; omits a container that could not be read


class Order(NamedTuple):
    """Each mapping has every container's key."""

    after: dict[str, list[str]]  # the containers that are processed first
    relies_on: dict[str, list[str]]  # the earlier containers whose failure leaves this container unchanged
    copies: dict[str, list[Wanted]]  # new containers that are copied from this one before its removal

    def add(self, key: str, first: str, *, relies: bool) -> None:
        self.after[key].append(first)
        if relies:
            self.relies_on[key].append(first)

    def waits_for(self, key: str, other: str) -> bool:
        """Whether the first container comes after the other, directly or indirectly."""
        seen: set[str] = set()
        left = [key]
        while left:
            fresh = set(self.after[left.pop()]) - seen
            seen |= fresh
            left += fresh
        return other in seen


def plan_order(containers: Sequence[Wanted], observed: Observed) -> Order:
    task = {wanted.location.key: wanted for wanted in containers}
    order = Order({key: [] for key in task}, {key: [] for key in task}, {key: [] for key in task})
    for key, (actual, facts) in observed.items():
        for first in sorted({*_blocking(task[key], actual, facts, task)}):
            order.add(key, first, relies=True)
    _order_copies(order, task, observed)
    _order_rebuilds(order, task, observed)
    _order_starts(order, task, observed)
    _refuse_cycle(order.after)
    return order


def _blocking(wanted: Wanted, actual: Actual, facts: Facts, task: Mapping[str, Wanted]) -> Iterator[str]:
    """The containers that the task stops or removes, and that must release this container's storage first."""
    running = [conflict.container for conflict in actual.conflicts]
    if facts.removal and wanted.state == "absent":
        running += [user.container for user in facts.removal.live_users]
        for other in (*(user.location for user in facts.removal.users), *facts.removal.clones):
            if other.key in task and task[other.key].state == "absent":
                yield other.key
    for key in (other.key for other in running if other):
        if key in task and task[key].state in ("stopped", "absent"):
            yield key


def _order_copies(order: Order, task: Mapping[str, Wanted], observed: Observed) -> None:
    """Has each new container read its source while the source exists, is complete and is stopped."""
    new = [key for key, (_actual, facts) in observed.items() if facts.creation]
    readers: dict[str, list[str]] = defaultdict(list)
    for key in new:
        readers[task[key].location.sibling(task[key].source.clone_from).key].append(key)
    files = PlaceIndex((place, key) for key in new for place in observed[key][1].reads)
    for key, (actual, facts) in observed.items():
        state = task[key].state
        if state == "absent" and facts.removal and actual.state != ABSENT and actual.record.phase != CREATING:
            for copy in dict.fromkeys((*readers[key], *files.within(facts.removal.own))):
                order.copies[key].append(task[copy])
                order.add(copy, key, relies=True)
        for copy in readers[key]:
            if state in ("stopped", "clone"):
                order.add(copy, key, relies=True)
            elif state != "absent" and actual.state != ABSENT:
                order.add(key, copy, relies=False)


def _order_rebuilds(order: Order, task: Mapping[str, Wanted], observed: Observed) -> None:
    """Has a rebuild from another container read that container once it is complete, and while it is stopped."""
    for key in (key for key, (_actual, facts) in observed.items() if GENERATION.observed(facts)):
        original = task.get(task[key].location.sibling(task[key].source.clone_from).key)
        if original and original.state in ("stopped", "clone"):
            order.add(key, original.location.key, relies=True)
        elif original:
            order.add(original.location.key, key, relies=original.state == "absent")


def _order_starts(order: Order, task: Mapping[str, Wanted], observed: Observed) -> None:
    """Of containers that share a rootfs, the one to start comes last: the others cannot be changed while it runs."""
    sharing: dict[FileId, list[str]] = defaultdict(list)
    for key, (actual, _facts) in observed.items():
        for layer in actual.layers.written:
            sharing[layer].append(key)
    for keys in sharing.values():
        starts = [key for key in keys if task[key].state in ("started", "restarted", "frozen")]
        for other in (key for key in keys if key not in starts):
            for key in starts:
                order.add(key, other, relies=False)


def _refuse_cycle(after: Mapping[str, Sequence[str]]) -> None:
    left = {key for key, first in after.items() if first}
    while left:
        free = {key for key in left if not left.intersection(after[key])}
        if not free:
            raise BerthError(f"{', '.join(sorted(map(os.path.basename, left)))} depend on each other in a cycle")
        left -= free
