"""The summary of the playbook backup."""

from __future__ import annotations

from posixpath import basename, dirname
from typing import Any, Iterator, Mapping

from ...module_utils._host.wording import some
from .._variables import name_variables
from .model import Result, Summary, message_of, row, summary, table

_OPTIONS = (
    "dest containers lxc_path min_interval keep_last keep_daily keep_weekly keep_monthly "
    "verify verify_command verify_timeout mounts work_dir timeout"
)
_VARIABLES = {option: f"berth_backup_{option}" for option in _OPTIONS.split()}


def summarise(result: Result, *, check_mode: bool) -> Summary:
    """The playbook has turned `failed` off, so a message is what shows a failure."""
    backups, message = result.get("backups", []), message_of(result)
    if message == "missing required arguments: dest":
        message = "set dest to the folder for the backups"
    made = "would_back_up" if check_mode else "backed_up"
    published = {
        "status": "failed" if message else made if result.get("changed") else "ok",
        "msg": name_variables(message, _VARIABLES),
        "backups": backups,
        "warnings": [*map(str, result.get("warnings", []))],
    }
    return summary(published, _texts(published, check_mode=check_mode))


def _texts(entry: Mapping[str, Any], *, check_mode: bool) -> Iterator[str]:
    backups = entry["backups"]
    failed = [each for each in backups if each.get("failed")]
    made = [each for each in backups if each["changed"] and each not in failed]
    skipped = [each for each in backups if each.get("skipped_because")]
    counts = f"{len(made)} {'to make' if check_mode else 'made'}, {len(skipped)} skipped, {len(failed)} failed"
    yield f"{entry['status']}: {counts if backups else entry['msg'] or 'no container to back up'}"
    if made:
        titles = ("NAME", "FILE", *(("TO PRUNE",) if check_mode else ("SIZE", "FROZEN", "VERIFIED", "PRUNED")))
        yield from table([titles, *(_cells(each, check_mode=check_mode) for each in made)])
        yield row("folder", dirname(made[0]["path"]))
    yield from (row("skipped", f"{each['name']}: {_reworded(each['skipped_because'])}") for each in skipped)
    yield from (row("failed", f"{each['name']}: {_reworded(each['msg'])}") for each in failed)
    partial = [each for each in made if each["mounts_left_out"]]
    yield from (row("left out", f"{each['name']}: its mounts of {some(each['mounts_left_out'])}") for each in partial)
    yield from (row("warning", text) for text in entry["warnings"])
    if partial:
        yield row("next", "berth_backup_mounts=true includes the mounts that are directories")
    if entry["status"] == "failed":
        yield row("next", "put that right, and run it again")
    elif check_mode and made:
        yield row("next", "run it without --check")


def _cells(backup: Result, *, check_mode: bool) -> tuple[str, ...]:
    measured = (f"{backup['size'] / 2**20:,.1f} MiB", f"{backup['paused']:.1f} s", backup["verified"])
    return (backup["name"], basename(backup["path"]), *(() if check_mode else measured), str(len(backup["pruned"])))


def _reworded(message: str) -> str:
    return name_variables(message, _VARIABLES)
