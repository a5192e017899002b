"""Repairs limits: observes, plans for each owner, applies, and verifies."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from typing import Any, Collection, Sequence

from .._host import systemd
from .._host.errors import BerthError, describe
from .._host.files import read_text
from .._host.inputs import check_globs
from .._host.paths import encode
from .fixes import set_property
from .kernel import Kernel
from .model import ENFORCED, LimitFinding, Subject, plain
from .observe import LimitsObserver
from .plan import Repair, plan_repair, why_left


def repair_limits(
    owners: Sequence[str], kinds: Collection[str], lxc_path: str | None, *, check_mode: bool
) -> dict[str, Any]:
    if not owners:
        raise BerthError("owners is empty; name the units or containers to repair, or write '*' for all")
    check_globs(owners, option="owners")
    observer = LimitsObserver(kinds, lxc_path)
    seen = observer.observe()
    # A daemon that does not answer may hide any owner.
    unread = [each for each in seen.unjudged if each.code == "daemon_silent" or _matches(each.subject, owners)]
    matching = [(subject, findings) for subject, findings in seen.judged if _matches(subject.owner, owners)]
    repairs = [(subject, _plan(subject, findings, observer.kernel)) for subject, findings in matching]
    repaired = [finding for _subject, repair in repairs for finding in repair.repaired]
    left = [pair for _subject, repair in repairs for pair in repair.left] + [(each, why_left(each)) for each in unread]
    changed = bool(repaired)
    failed = _apply(repairs, observer) if repaired and not check_mode else {}
    left += [(finding, failed[finding.key]) for finding in repaired if finding.key in failed]
    repaired = [finding for finding in repaired if finding.key not in failed]

    names = {*(subject.owner for subject, _findings in seen.judged), *(each.subject for each in unread)}
    unmatched = [glob for glob in owners if not any(fnmatchcase(name, glob) for name in names)]
    result: dict[str, Any] = {
        "changed": changed,
        "repaired": [finding.described() for finding in repaired],
        "left": [{**finding.described(), "reason": reason} for finding, reason in left],
        "warnings": [f"owners: no running unit or container matches {glob!r}" for glob in unmatched],
        "diff": {
            "before": "".join(_line(each, each.systemd, each.kernel) for each in repaired),
            "after": "".join(
                _line(each, None if each.systemd is None else each.intended, each.intended) for each in repaired
            ),
        },
    }
    if left:
        examples = "; ".join(f"{finding.limit} of {finding.subject}: {reason}" for finding, reason in left[:3])
        result["warnings"].append(f"not every limit was repaired ({len(left)} left): {examples}")
    if failed:
        (_kind, owner, limit), reason = next(iter(failed.items()))
        result.update(failed=True, msg=f"the {limit} limit of {owner} could not be repaired: {reason}")
    return result


def _matches(owner: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(owner, glob) for glob in globs)


def _plan(subject: Subject, findings: Sequence[LimitFinding], kernel: Kernel) -> Repair:
    """Reads how much memory the owner needs, and plans its repair."""
    path = kernel.path_of(subject.cgroups, "memory.max") if kernel.unified else None
    if not path:  # on cgroup v1, the kernel refuses a limit that is too low, and kills nothing
        return plan_repair(subject, findings, unified=kernel.unified, memory_needed=0)
    directory = os.path.dirname(path)
    rows = (line.split() for line in (read_text(f"{directory}/memory.stat") or "").splitlines())
    reclaimable = sum(int(row[1]) for row in rows if row[0] in ("active_file", "inactive_file", "slab_reclaimable"))
    needed = int(read_text(f"{directory}/memory.current") or 0) - reclaimable
    swapped = int(read_text(f"{directory}/memory.swap.current") or 0)
    return plan_repair(subject, findings, unified=True, memory_needed=needed, swapped=swapped)


def _apply(repairs: Sequence[tuple[Subject, Repair]], observer: LimitsObserver) -> dict[tuple[str, str, str], str]:
    """Applies the repairs. Returns the reason for each limit that is still not enforced, by its key."""
    errors = {}
    for subject, repair in repairs:
        try:
            _apply_one(subject, repair, observer.kernel)
        except (BerthError, OSError) as error:
            errors[subject.kind, subject.owner] = describe(error)
    # An owner that has stopped meanwhile has no finding, and starts with its own limits.
    now = {finding.key: finding for finding in observer.observe().findings}
    after = (now.get(finding.key) for _subject, repair in repairs for finding in repair.repaired)
    return {each.key: errors.get(each.key[:2], each.reason) for each in after if each and each.verdict != ENFORCED}


def _apply_one(subject: Subject, repair: Repair, kernel: Kernel) -> None:
    if subject.unit and repair.properties:
        systemd.systemctl(*set_property(subject.unit.name, repair.properties))
    texts = kernel.read(subject.cgroups) if repair.values else {}
    if kernel.parse(texts).keys() >= repair.values.keys():  # otherwise the owner has stopped
        for file, text in kernel.writes(repair.values, texts).items():
            _write(str(kernel.path_of(subject.cgroups, file)), text)


def _write(path: str, text: str) -> None:
    try:
        with open(encode(path), "r+b", buffering=0) as file:
            file.write(encode(text))
    except OSError as error:
        raise BerthError(f"the kernel refuses {text} for {path}: {error.strerror}") from None


def _line(finding: LimitFinding, setting: Any, kernel: Any) -> str:
    in_systemd = "" if setting is None else f", systemd {plain(setting)}"
    return f"{finding.kind} {finding.subject} {finding.limit}: kernel {plain(kernel)}{in_systemd}\n"
