"""The summary of the playbook cleanup."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from ...module_utils._host.inputs import parse_list
from ...module_utils._host.wording import SHOWN, some
from .._variables import name_variables
from .model import Result, Summary, message_of, row, summary

_PUBLISHED = 100
_KINDS = ("lxc", "docker", "kubernetes")
_OPTIONS = ("kinds", "pinned", "exclude", "engines", "min_age", "keep_last", "labels")


def summarise(results: Mapping[str, Any], *, check_mode: bool) -> Summary:
    cgroups, containers = results.get("cgroups", {}), results.get("containers", {})
    # The playbook keeps Ansible from printing a failure, so only its message tells of it.
    message = message_of(cgroups) or message_of(containers)
    problems = [*cgroups.get("problems", []), *containers.get("problems", [])]
    warnings = [*cgroups.get("warnings", []), *containers.get("warnings", [])]
    published = {
        "status": "failed" if message else _status([cgroups, containers], check_mode=check_mode),
        "msg": name_variables(message, {option: f"berth_cleanup_{option}" for option in _OPTIONS}),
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
    removed = "would go" if check_mode else "removed"
    if entry["status"] == "failed":
        yield f"failed: {entry['msg']}"
    else:
        words = {"removed": "to remove", "moved": "to move"} if check_mode else {}
        told = (f"{counts[key]} {words.get(key, key)}" for key in ("removed", "moved", "pinned", "kept", "dying"))
        yield f"{entry['status']}: {', '.join(told)}"
    if counts:
        others = ", ".join(kind for kind in _KINDS if kind not in entry["kinds"])
        unasked = others and f"; berth_cleanup_kinds can add {others}"
        yield row("looked at", f"the cgroups of {', '.join(entry['kinds'])}{unasked}")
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
    yield from (row("warning", text) for text in (*entry["problems"], *entry["warnings"]))
    if any("reason" not in cgroup["processes"][0] for cgroup in entry["pinned"]):
        yield row("next", "berth_cleanup_pinned=move frees what is pinned")
    if entry["status"] in ("failed", "incomplete"):
        yield row("next", "put that right, and run it again")
    elif entry["status"] == "would_clean":
        yield row("next", "run it without --check")
