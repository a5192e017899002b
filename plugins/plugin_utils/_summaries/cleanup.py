"""The summary of the playbook cleanup."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from .model import Result, Summary, summary

_SHOWN = 5
_PUBLISHED = 100


def summarise(results: Mapping[str, Result], *, check_mode: bool) -> Summary:
    cgroups, containers = results.get("cgroups", {}), results.get("containers", {})
    problems = [*cgroups.get("problems", []), *containers.get("problems", [])]
    published = {
        "status": _status([cgroups, containers], check_mode=check_mode),
        "msg": cgroups.get("msg") or containers.get("msg", ""),
        "problems": problems,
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
    return summary(published, _texts(published))


def _status(results: list[Result], *, check_mode: bool) -> str:
    if any(result.get("failed") for result in results):
        return "failed"
    if any(result.get("problems") for result in results):
        return "incomplete"
    if not any(result.get("changed") for result in results):
        return "ok"
    return "would_clean" if check_mode else "cleaned"


def _texts(entry: Mapping[str, Any]) -> Iterator[str]:
    if entry["status"] == "failed":
        yield f"failed: {entry['msg']}"
    else:
        counts = (f"{entry['summary'][name]} {name}" for name in ("removed", "moved", "pinned", "kept", "dying"))
        yield f"{entry['status']}: {', '.join(counts)}"
    for cgroup in entry["pinned"][:_SHOWN]:
        holder = cgroup["processes"][0]
        yield (
            f"{cgroup['name']} is pinned by {holder['name']} (pid {holder['pid']}, {holder['unit'] or 'unit unknown'}):"
            f" {holder.get('reason', 'berth_cleanup_pinned=move frees it')}"
        )
    for cgroup in entry["doubts"][:_SHOWN]:
        yield f"{cgroup['name']} is kept: {cgroup['reason']}"
    collected = entry["containers"]["summary"]
    if collected:
        yield f"containers: {collected['removed']} removed, {collected['kept']} kept"
    yield from entry["problems"]
