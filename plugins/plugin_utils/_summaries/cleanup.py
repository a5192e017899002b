"""The summary of the playbook cleanup."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from ...module_utils._host.inputs import parse_list
from ...module_utils._host.wording import SHOWN, some
from .model import FIX_AND_RERUN, RUN_FOR_REAL, SEE_ERROR, Result, Summary, error_of, row, summary, warning_rows

_PUBLISHED = 100
_KINDS = ("lxc", "docker", "kubernetes")


def summarise(results: Mapping[str, Any], *, check_mode: bool) -> Summary:
    cgroups = results.get("cgroups", {})
    containers = {} if cgroups.get("failed") else results.get("containers", {})  # it would be an earlier play's
    message = error_of(cgroups) or error_of(containers)
    problems = [*cgroups.get("problems", []), *containers.get("problems", [])]
    warnings = [*cgroups.get("warnings", []), *containers.get("warnings", [])]
    published = {
        "status": "failed" if message else _status([cgroups, containers], check_mode=check_mode),
        "msg": message,
        "kinds": parse_list(results.get("kinds") or "lxc"),
        "problems": problems,
        "warnings": [warning for warning in dict.fromkeys(warnings) if warning not in problems],
        "summary": cgroups.get("summary", {}),
        "removed": [cgroup["name"] for cgroup in cgroups.get("removed", [])],
        "pinned": cgroups.get("pinned", []),
        "doubts": [cgroup for cgroup in cgroups.get("kept", []) if cgroup["doubt"]],
        "containers": {
            "summary": containers.get("summary", {}),
            "removed": containers.get("removed", [])[:_PUBLISHED],
            "problems": containers.get("problems", []),
        },
    }
    return summary(published, _texts(published, check_mode=check_mode))


def _status(results: list[Result], *, check_mode: bool) -> str:
    if any(result.get("problems") for result in results):
        return "incomplete"
    if not any(result.get("changed") for result in results):
        return "ok"
    return "would_clean" if check_mode else "cleaned"


def _texts(entry: Mapping[str, Any], *, check_mode: bool) -> Iterator[str]:
    counts, collected = entry["summary"], entry["containers"]["summary"]
    removed = "to remove" if check_mode else "removed"
    if entry["status"] == "failed":
        yield f"failed: {SEE_ERROR}"
    else:
        words = {"removed": "to remove", "moved": "to move"} if check_mode else {}
        totals = (f"{counts[key]} {words.get(key, key)}" for key in ("removed", "moved", "pinned", "kept", "dying"))
        yield f"{entry['status']}: {', '.join(totals)}"
    if counts:
        others = ", ".join(kind for kind in _KINDS if kind not in entry["kinds"])
        hint = others and f"; berth_cleanup_kinds can add {others}"
        yield row("looked at", f"the cgroups of {', '.join(entry['kinds'])}{hint}")
    if entry["removed"]:
        yield row(removed, some(entry["removed"], counts["removed"]))
    for cgroup in entry["pinned"][:SHOWN]:
        holder = cgroup["processes"][0]
        by = f"{cgroup['name']}, by {holder['name']} (pid {holder['pid']}, {holder['unit'] or 'unit unknown'})"
        yield row("pinned", f"{by}: {holder['reason']}" if "reason" in holder else by)
    for cgroup in entry["doubts"][:SHOWN]:
        yield row("kept", f"{cgroup['name']}: {cgroup['reason']}")
    if collected:
        names = some([each["name"] for each in entry["containers"]["removed"]], collected["removed"])
        yield row("containers", f"{collected['removed']} {removed}{names and f' ({names})'}, {collected['kept']} kept")
    yield from warning_rows([*entry["problems"], *entry["warnings"]])
    if any("reason" not in cgroup["processes"][0] for cgroup in entry["pinned"]):
        yield row("next", "berth_cleanup_pinned=move frees the pinned cgroups")
    if entry["status"] in ("failed", "incomplete"):
        yield row("next", FIX_AND_RERUN)
    elif entry["status"] == "would_clean":
        yield row("next", RUN_FOR_REAL)
