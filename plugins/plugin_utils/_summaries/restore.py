"""The summary of the playbook restore."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, Sequence

from ...module_utils._host.wording import some
from .model import FIX_AND_RERUN, RUN_FOR_REAL, SEE_ERROR, Result, Summary, error_of, row, summary, table, warning_rows

# What was done to a container: in a real run, and in check mode.
_WORK = {
    "create": ("created", "would be created"),
    "replace": ("replaced", "would be replaced"),
    "files": ("files restored", "files would be restored"),
    "drill": ("passed", "would be tested"),
}


def summarise(result: Result, *, check_mode: bool) -> Summary:
    published = {
        "status": _status(result, check_mode=check_mode),
        "msg": error_of(result),
        "places": result.get("places", []),
        "backups": result.get("backups", []),
        "containers": result.get("containers", []),
        "warnings": [*map(str, result.get("warnings", []))],
    }
    is_listing = result.get("operation") == "list"
    return summary(published, _listing(published) if is_listing else _texts(published, check_mode=check_mode))


def _status(result: Result, *, check_mode: bool) -> str:
    if error_of(result):
        return "failed"
    if result.get("operation") == "list":
        return "listed"
    if result.get("operation") == "drill" and any(each["work"] for each in result["containers"]):
        return "would_drill" if check_mode else "drilled"
    if result.get("changed"):
        return "would_restore" if check_mode else "restored"
    return "ok"


def _listing(entry: Mapping[str, Any]) -> Iterator[str]:
    backups = entry["backups"]
    yield f"{entry['status']}: {len(backups)} backup{'s' * (len(backups) != 1)} in {', '.join(entry['places'])}"
    if backups:
        yield from table([("CONTAINER", "HOST", "TIME", "SIZE", "VERIFIED", "BACKUP"), *map(_listed, backups)])
    yield from (row("damaged", each["error"]) for each in backups if each["error"])
    if entry["msg"]:
        yield row("next", FIX_AND_RERUN)
    elif backups:
        yield row("next", "add -e berth_restore_containers=NAME, and for an older backup -e berth_restore_at=TIME")


def _listed(backup: Result) -> tuple[str, ...]:
    known = (f"{backup['size'] / 2**20:,.1f} MiB", backup["verified"])
    size, verified = ("-", "DAMAGED") if backup["error"] else known
    return backup["container"], backup["host"] or "-", backup["time"], size, verified, backup["backup"]


def _texts(entry: Mapping[str, Any], *, check_mode: bool) -> Iterator[str]:
    containers = entry["containers"]
    failed = [each for each in containers if each.get("failed")]
    done = [each for each in containers if each["work"] and each not in failed]
    skipped = [each for each in containers if each["skipped_because"]]
    counts = f"{len(done)} {'to do' if check_mode else 'done'}, {len(skipped)} skipped, {len(failed)} failed"
    without_containers = SEE_ERROR if entry["msg"] else "nothing was done on this host"
    yield f"{entry['status']}: {counts if containers else without_containers}"
    if done:
        rows = (
            (each["name"], each["backup"]["time"], each["backup"]["host"], _outcome(each, check_mode=check_mode))
            for each in done
        )
        yield from table([("NAME", "BACKUP OF", "FROM HOST", "RESULT"), *rows])
    for each in done:
        yield from _notes(each)
    yield from (row("skipped", f"{each['name']}: {each['skipped_because']}") for each in skipped)
    if failed:
        yield row("failed", f"{some([each['name'] for each in failed], limit=20)}: {SEE_ERROR}")
    yield from warning_rows(entry["warnings"])
    yield from (row("next", text) for text in _next(entry, done, check_mode=check_mode))


def _outcome(container: Result, *, check_mode: bool) -> str:
    text = _WORK[container["work"]][check_mode]
    if container["work"] == "files" and not container["changed"]:
        return "the files are there already"
    if container["work"] == "drill" and not check_mode:
        tested = "started, and passed verify_command" if container["tested_by"] == "verify_command" else "started"
        return f"{text} in {container['seconds']} s: unpacked in {container['unpack_seconds']} s, {tested}"
    if container["work"] == "create" and not check_mode:
        return ", ".join([text, container["state"], *container["ips"]])
    return text


def _notes(container: Result) -> Iterator[str]:
    name = container["name"]
    yield from (row("file", path) for path in container.get("files", ()))
    if container.get("disarmed"):
        yield row("made safe", f"{name}: {container['disarmed']}")
    if container["old_state"]:
        yield row("kept", f"{name}: the state before, as the snapshot {container['old_state']}")


def _next(entry: Mapping[str, Any], done: Sequence[Result], *, check_mode: bool) -> Iterator[str]:
    if entry["status"] == "failed":
        yield FIX_AND_RERUN
    elif check_mode and done:
        yield RUN_FOR_REAL
    if not check_mode and any(each["old_state"] for each in done):
        yield "check the data; then remove the snapshot with lxc_snapshot, or restore the snapshot to go back"
