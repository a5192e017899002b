"""Decides which containers are updated and in which order, where a rollback leads, and which snapshots are pruned."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Collection, Sequence

from ..errors import ContainerError
from ..hold import RESTORING, hold_of
from ..location import Location
from ..model import RUNNING, Actual
from ..snapshots.plan import snapshot_config
from ..storage.times import parse_time, spell_time, timed_name
from .journal import Journal

_PREFIX = "before-update"


def turn_of(location: Location, globs: Sequence[str], listed: Sequence[Location]) -> tuple[int, int, str]:
    """The key that sorts containers: as they were asked for, then as in the list, then by name."""
    asked = next(number for number, glob in enumerate(globs) if fnmatchcase(location.name, glob))
    position = next((number for number, each in enumerate(listed) if each.key == location.key), len(listed))
    return asked, position, location.name


def is_in_rollback(actual: Actual, journal: Journal | None) -> bool:
    """Whether a rollback was killed half way. The hold has kept the container from running since."""
    return bool(journal and journal.rolling_back and hold_of(actual.config, RESTORING))


def obstacle(actual: Actual, journal: Journal | None) -> str:
    """Why the container cannot be updated; empty if it can."""
    if is_in_rollback(actual, journal):
        return ""
    try:
        snapshot_config(actual)
    except ContainerError as error:
        return str(error)
    if actual.state != RUNNING and journal:
        return (
            f"the container is {actual.state}, and its update was interrupted; have the container run and update it "
            f"again, or restore the snapshot {journal.first_snapshot}"
        )
    if actual.state != RUNNING:
        return f"the container is {actual.state}, and an update neither starts nor thaws a container"
    if actual.new or actual.record.bootstrap_due:
        return "the container's setup has not finished; run its task again"
    return ""


def plan_attempt(
    earlier: Journal | None, failed_units: Sequence[str], snapshots: Collection[str], now: datetime, max_age: float
) -> Journal:
    """Every attempt takes a new snapshot. A rollback goes back further only if the first attempt is recent."""
    name = timed_name(_PREFIX, now, snapshots)
    if earlier is None:
        return Journal(spell_time(now), name, tuple(failed_units), snapshot=name, rollback_to=name)
    age = (now - parse_time(earlier.started)).total_seconds()
    goes_back = 0 <= age < max_age and earlier.first_snapshot in snapshots
    return replace(
        earlier, snapshot=name, rollback_to=earlier.first_snapshot if goes_back else name, rolling_back=False
    )


def surplus(snapshots: Sequence[str], journal: Journal, keep: int) -> list[str]:
    """What an update that has succeeded prunes. `snapshots` has the oldest first, by a clock that may have been wrong.

    The snapshot of a later attempt holds half an update, so the first attempt's snapshot stays beside it, uncounted.
    """
    own = {journal.first_snapshot, journal.snapshot}
    taken = [name for name in snapshots if re.fullmatch(rf"{_PREFIX}-\d{{8}}T\d{{6}}Z(-\d+)?", name)]
    if not keep:
        return taken
    older = [name for name in taken if name not in own]
    return older[: max(0, len(older) - (keep - 1))]
