"""Decides how an owner's limits are repaired. Pure."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Sequence

from .model import ENFORCED, WILL_REVERT, Finding, Subject, Value, plain, same


@dataclass(frozen=True)
class Repair:
    repaired: list[Finding] = field(default_factory=list)
    left: list[tuple[Finding, str]] = field(default_factory=list)  # each with the reason
    properties: dict[str, Value] = field(default_factory=dict)  # what systemd is told, first
    values: dict[str, Value] = field(default_factory=dict)  # what the kernel's files must hold afterwards


def plan_repair(subject: Subject, findings: Sequence[Finding], *, unified: bool, memory_needed: int) -> Repair:
    """`memory_needed` is what the owner holds and the kernel cannot take back without killing a process."""
    wrong = [finding for finding in findings if finding.verdict != ENFORCED]
    repaired = [finding for finding in wrong if finding.repairable]
    left = [(finding, why_left(finding)) for finding in wrong if not finding.repairable]

    memory = next((finding for finding in repaired if _would_kill(finding, memory_needed)), None)
    if memory:
        reason = f"it holds {memory_needed} bytes, so its memory limit of {plain(memory.intended)} would kill a process"
        # Told of any limit, systemd writes the memory limit too.
        held_back = [finding for finding in repaired if finding is memory or _systemd_differs(finding)]
        left += [(finding, reason) for finding in held_back]
        repaired = [finding for finding in repaired if finding not in held_back]

    values = {finding.limit: finding.intended for finding in repaired if finding.intended is not None}
    properties = {finding.limit: values[finding.limit] for finding in repaired if _systemd_differs(finding)}
    if properties:  # systemd will wipe the limits that nothing defines, and they are not ours to lift
        undefined = (finding for finding in wrong if finding.verdict == WILL_REVERT and not finding.repairable)
        values.update({finding.limit: finding.kernel for finding in undefined if finding.kernel is not None})
    return Repair(repaired, left, properties, subject.with_total(values, unified=unified))


def why_left(finding: Finding) -> str:
    if finding.verdict == WILL_REVERT:
        return "nothing defines this limit, and a value is never taken from the kernel"
    return finding.reason


def _systemd_differs(finding: Finding) -> bool:
    told, intended = finding.systemd, finding.intended
    return told is not None and intended is not None and not same(finding.limit, told, intended)


def _would_kill(finding: Finding, memory_needed: int) -> bool:
    lowered = finding.limit == "memory" and finding.code != "systemd_not_told"
    return lowered and float(finding.intended or 0) < memory_needed
