"""The module's result. Its size does not grow with the number of leaks."""

from __future__ import annotations

from itertools import islice
from typing import Any, Collection, Iterable, Iterator, Sequence

from .._host.wording import shortened
from .model import Cgroup, Occupant
from .plan import Pin, Plan

_PROCESSES_PER_ENTRY = 10
# A dozen hierarchies make an entry's paths a kilobyte, so only the first entries of a long list have all paths.
_PATH_BYTES_PER_ENTRY = 200
_MIN_PATH_BYTES = 20_000


def report(plans: Sequence[Plan], *, moved: Collection[Cgroup], dying: int, limit: int) -> dict[str, Any]:
    summary = {
        "removed": sum(len(plan.remove) for plan in plans),
        "pinned": sum(cgroup not in moved for plan in plans for cgroup in plan.pinned),
        "moved": len(moved),
        "kept": sum(len(plan.kept) for plan in plans),
        "dying": dying,
    }
    removed = _listed(_removed(plans, moved), limit)
    lines = [f"{line}\n" for line in shortened([entry["name"] for entry in removed], len(removed), summary["removed"])]
    return {
        "removed": removed,
        "pinned": _listed(_pinned(plans, moved), limit),
        "kept": _listed(_kept(plans), limit),
        "summary": summary,
        "diff": {"before_header": "leaked cgroups", "before": "".join(lines), "after": ""},
    }


def _removed(plans: Sequence[Plan], moved: Collection[Cgroup]) -> Iterator[tuple[str, Cgroup, dict[str, Any]]]:
    """The removed cgroups, first the ones that a process was moved out of: the limit must not hide a move."""
    for plan in plans:
        for cgroup in filter(moved.__contains__, plan.remove):
            yield plan.kind, cgroup, {"processes": _pins(plan.pinned[cgroup])}
    for plan in plans:
        yield from ((plan.kind, cgroup, {}) for cgroup in plan.remove if cgroup not in moved)


def _pinned(plans: Sequence[Plan], moved: Collection[Cgroup]) -> Iterator[tuple[str, Cgroup, dict[str, Any]]]:
    for plan in plans:
        for cgroup, pins in plan.pinned.items():
            if cgroup not in moved:
                yield plan.kind, cgroup, {"processes": _pins(pins)}


def _kept(plans: Sequence[Plan]) -> Iterator[tuple[str, Cgroup, dict[str, Any]]]:
    """The kept cgroups, the uncertain cases first, because the user may have to act on them."""
    for in_use in (False, True):
        for plan in plans:
            for cgroup, keep in plan.kept.items():
                if keep.in_use == in_use:
                    inside = [_process(each) for each in plan.occupied.get(cgroup, ())[:_PROCESSES_PER_ENTRY]]
                    details = {"reason": keep.reason, "doubt": not in_use}
                    yield plan.kind, cgroup, {**details, "processes": inside} if inside else details


def _listed(entries: Iterable[tuple[str, Cgroup, dict[str, Any]]], limit: int) -> list[dict[str, Any]]:
    room = max(limit * _PATH_BYTES_PER_ENTRY, _MIN_PATH_BYTES)
    listed = []
    for kind, cgroup, details in islice(entries, limit):
        paths = [place.directory for place in cgroup.places()]
        room -= sum(map(len, paths))
        cut = {"paths": paths[:1], "more_paths": len(paths) - 1} if room < 0 and len(paths) > 1 else {}
        listed.append({"kind": kind, "name": cgroup.name, "paths": paths, **cut, **details})
    return listed


def _pins(pins: Sequence[Pin]) -> list[dict[str, Any]]:
    shown = sorted(pins, key=lambda pin: not pin.obstacle)[:_PROCESSES_PER_ENTRY]
    return [
        {
            **_process(pin.occupant),
            "unit": pin.destination.unit if pin.destination else None,
            **({"reason": pin.obstacle} if pin.obstacle else {}),
        }
        for pin in shown
    ]


def _process(occupant: Occupant) -> dict[str, Any]:
    """The process's id and name, but not its command line, which may contain secrets."""
    return {"pid": occupant.pid, "name": occupant.name}
