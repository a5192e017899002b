"""Decides how an owner's limits are repaired. Pure."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Sequence

from .model import ENFORCED, UNLIMITED, WILL_REVERT, LimitFinding, Subject, Value, plain, same


@dataclass(frozen=True)
class Repair:
    repaired: list[LimitFinding] = field(default_factory=list)
    left: list[tuple[LimitFinding, str]] = field(default_factory=list)  # each with the reason
    properties: dict[str, Value] = field(default_factory=dict)  # the properties to set in systemd, first
    values: dict[str, Value] = field(default_factory=dict)  # what the kernel's files must hold afterwards


def plan_repair(
    subject: Subject, findings: Sequence[LimitFinding], *, unified: bool, memory_needed: int, swapped: int = 0
) -> Repair:
    """Plans one owner's repair. `memory_needed` is its unreclaimable memory, and `swapped` its swap in use."""
    wrong = [finding for finding in findings if finding.verdict != ENFORCED]
    repaired = [finding for finding in wrong if finding.repairable]
    left = [(finding, why_left(finding)) for finding in wrong if not finding.repairable]

    for fatal, held in _would_kill(subject, repaired, memory_needed, swapped):
        reason = f"{held} bytes are in use, so the {fatal.limit} limit of {plain(fatal.intended)} would kill a process"
        # Setting any property makes systemd write this limit too.
        held_back = [finding for finding in repaired if finding is fatal or _systemd_differs(finding)]
        left += [(finding, reason) for finding in held_back]
        repaired = [finding for finding in repaired if finding not in held_back]

    values = {finding.limit: finding.intended for finding in repaired if finding.intended is not None}
    properties = {finding.limit: values[finding.limit] for finding in repaired if _systemd_differs(finding)}
    if properties:  # systemd will reset the limits that nothing defines, so write them again
        undefined = (finding for finding in wrong if finding.verdict == WILL_REVERT and not finding.repairable)
        values.update({finding.limit: finding.kernel for finding in undefined if finding.kernel is not None})
    return Repair(repaired, left, properties, subject.with_total(values, unified=unified))


def why_left(finding: LimitFinding) -> str:
    if finding.verdict == WILL_REVERT:
        return "nothing defines this limit, and a value is never taken from the kernel"
    return finding.reason


def _systemd_differs(finding: LimitFinding) -> bool:
    in_systemd, intended = finding.systemd, finding.intended
    return in_systemd is not None and intended is not None and not same(finding.limit, in_systemd, intended)


def _would_kill(
    subject: Subject, repaired: Sequence[LimitFinding], memory_needed: int, swapped: int
) -> list[tuple[LimitFinding, int]]:
    """The limits that are too low to restore, each with the bytes that would not fit."""
    written = {each.limit: each for each in repaired if each.code != "systemd_not_told"}
    memory, swap = (
        float((written[limit].intended or 0) if limit in written else subject.kernel.get(limit, UNLIMITED))
        for limit in ("memory", "swap")
    )
    # What is in swap must fit in memory once it is read again.
    in_all = memory_needed + swapped
    if in_all > memory + swap:
        return [(written[limit], in_all) for limit in ("memory", "swap") if limit in written]
    return [(written["memory"], memory_needed)] if "memory" in written and memory < memory_needed else []
