"""The summary of the playbook update."""

from __future__ import annotations

from collections import Counter
from typing import Any, Iterator, Mapping, Sequence

from ...module_utils._host.wording import some
from .model import FIX_AND_RERUN, RUN_FOR_REAL, SEE_ERROR, Result, Summary, error_of, row, summary, table, warning_rows

_DEFAULTS = {"snapshot": "", "packages": [], "mounts_not_in_snapshot": [], "old_state": "", "skipped_because": ""}
_FIELDS = ("name", "status", "resumed", *_DEFAULTS)


def summarise(results: Sequence[Result], host: str, *, stopped: bool, limited: bool, check_mode: bool) -> Summary:
    """`results` are those of the steps, in order. `stopped` says that the run has had a failure, on any host."""
    containers = _containers(results)
    statuses = {each["status"] for each in containers}
    message = "\n".join(dict.fromkeys(filter(None, map(error_of, results))))
    problem = "" if message else _problem(statuses, host, stopped=stopped, limited=limited)
    changed = next((status for status in ("updated", "would_update") if status in statuses), "ok")
    published = {
        "status": "failed" if message or problem else "stopped" if stopped and "untouched" in statuses else changed,
        "msg": message or problem,
        "containers": containers,
        "warnings": list(dict.fromkeys(str(text) for result in results for text in result.get("warnings", []))),
    }
    return summary(published, _texts(published, problem or (SEE_ERROR if message else ""), check_mode=check_mode))


def _containers(results: Sequence[Result]) -> list[dict[str, Any]]:
    """What the steps have said of each container. A container that was due, and never had its turn, is untouched."""
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for each in (each for result in results for each in result.get("containers", []) if "status" in each):
        entry = found.setdefault((each["lxc_path"], each["name"]), {**_DEFAULTS, "resumed": False})
        entry.update({key: each[key] for key in _FIELDS if key in each})
    return [{**each, "status": "untouched"} if each["status"] == "due" else each for each in found.values()]


def _problem(statuses: set[str], host: str, *, stopped: bool, limited: bool) -> str:
    """A failure that no task has reported."""
    if "interrupted" in statuses:
        return "the tasks did not run to their end in a container; run the playbook again to finish that update"
    if stopped or "untouched" not in statuses:
        return ""
    if not limited:
        return "the run did not reach every container; run the playbook again"
    if statuses <= {"untouched", "skipped"}:
        return (
            f"berth_update_tasks run on the containers as hosts, which --limit leaves out; add '*.{host}' to the limit"
        )
    return ""


def _texts(entry: Mapping[str, Any], failure: str, *, check_mode: bool) -> Iterator[str]:
    containers = entry["containers"]
    counts = ", ".join(f"{count} {status}" for status, count in Counter(map(_status, containers)).items())
    yield f"{entry['status']}: {failure or counts or 'no container to update'}"
    worked_on = [each for each in containers if each["status"] != "skipped"]
    if worked_on:
        cells = ((each["name"], _status(each), _count(each["packages"]), each["snapshot"] or "-") for each in worked_on)
        yield from table([("NAME", "RESULT", "PACKAGES", "SNAPSHOT"), *cells])
    for each in containers:
        yield from _notes(each)
    yield from warning_rows(entry["warnings"])
    if entry["status"] == "failed" and failure == SEE_ERROR:
        yield row("next", FIX_AND_RERUN)
    elif entry["status"] == "stopped":
        yield row("next", "a failure on another host has stopped the run; fix that, then run the playbook again")
    elif check_mode and entry["status"] == "would_update":
        yield row("next", RUN_FOR_REAL)


def _notes(container: Mapping[str, Any]) -> Iterator[str]:
    name, mounts = container["name"], container["mounts_not_in_snapshot"]
    if container["skipped_because"]:
        yield row("skipped", f"{name}: {container['skipped_because']}")
    if container["resumed"]:
        yield row("resumed", f"{name}: an earlier run was interrupted")
    if container["old_state"]:
        yield row("kept", f"{name}: the state before the rollback is the snapshot {container['old_state']}")
    if mounts and container["status"] not in ("current", "untouched"):
        yield row("left out", f"{name}: {some(mounts)}: a rollback covers only mounts with snapshot: true")


def _status(container: Mapping[str, Any]) -> str:
    return str(container["status"]).replace("would_", "to_").replace("_", " ")


def _count(packages: Sequence[str]) -> str:
    return str(len(packages) or "-")
