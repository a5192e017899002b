"""The summary of the playbook backup."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from .model import Result, Summary, summary


def summarise(result: Result, *, check_mode: bool) -> Summary:
    """The playbook has turned `failed` off, so a message is what shows a failure."""
    backups, message = result.get("backups", []), result.get("msg", "")
    if message == "missing required arguments: dest":
        message = "set berth_backup_dest to the folder for the backups"
    made = "would_back_up" if check_mode else "backed_up"
    status = "failed" if message else made if result.get("changed") else "ok"
    published = {"status": status, "msg": message, "backups": backups}
    return summary(published, _texts(published, check_mode=check_mode))


def _texts(entry: Mapping[str, Any], *, check_mode: bool) -> Iterator[str]:
    backups = entry["backups"]
    made, failed = (sum(bool(each.get(key)) for each in backups) for key in ("changed", "failed"))
    counts = f"{made} made, {len(backups) - made - failed} skipped, {failed} failed"
    yield f"{entry['status']}: {counts if backups else entry['msg'] or 'it has no containers'}"
    for each in backups:
        if each.get("failed"):
            yield f"{each['name']} FAILED: {each['msg']}"
        elif each["skipped_because"]:
            yield f"{each['name']} is skipped: {each['skipped_because']}"
        else:
            facts = (
                f"{each['size'] / 2**20:,.1f} MiB, frozen for {each['paused']:.1f} s, verified by {each['verified']}, "
            )
            yield f"{each['name']}: {each['path']} ({'' if check_mode else facts}{len(each['pruned'])} pruned)"
            if each["mounts_left_out"]:
                yield f"  without its mounts of {', '.join(each['mounts_left_out'])}"
