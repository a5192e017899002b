"""The summary of the playbook backup."""

from __future__ import annotations

from posixpath import basename, dirname
from typing import Any, Iterator, Mapping

from ...module_utils._host.wording import some
from ...module_utils._lxc.repository import SCHEME, without_scheme
from .model import FIX_AND_RERUN, RUN_FOR_REAL, SEE_ERROR, Result, Summary, error_of, row, summary, table, warning_rows


def summarise(result: Result, *, check_mode: bool) -> Summary:
    backups, message = result.get("backups", []), error_of(result)
    changed_status = "would_back_up" if check_mode else "backed_up"
    published = {
        "status": "failed" if message else changed_status if result.get("changed") else "ok",
        "msg": message,
        "backups": backups,
        "warnings": [*map(str, result.get("warnings", []))],
    }
    return summary(published, _texts(published, check_mode=check_mode))


def _texts(entry: Mapping[str, Any], *, check_mode: bool) -> Iterator[str]:
    backups = entry["backups"]
    failed = [each for each in backups if each.get("failed")]
    created = [each for each in backups if each["changed"] and each not in failed]
    skipped = [each for each in backups if each.get("skipped_because")]
    counts = f"{len(created)} {'to create' if check_mode else 'created'}, {len(skipped)} skipped, {len(failed)} failed"
    without_backups = SEE_ERROR if entry["msg"] else "no container to back up"
    yield f"{entry['status']}: {counts if backups else without_backups}"
    if created:
        titles = ("NAME", "FILE", *(("TO PRUNE",) if check_mode else ("SIZE", "FROZEN", "VERIFIED", "PRUNED")))
        yield from table([titles, *(_cells(each, check_mode=check_mode) for each in created)])
        for place in dict.fromkeys(dirname(each["path"]) for each in created):
            yield row("repository" if place.startswith(SCHEME) else "directory", without_scheme(place))
        if kept := sum(each["kept_copy"] for each in created):
            yield row("kept", f"{kept / 2**20:,.1f} MiB of copies on the host, to speed up the next backup")
    yield from (row("skipped", f"{each['name']}: {each['skipped_because']}") for each in skipped)
    if failed:
        yield row("failed", f"{some([each['name'] for each in failed])}: {SEE_ERROR}")
    for each in created:
        yield from (
            row("left out", f"{each['name']}: {mount['path']}: {mount['reason']}") for mount in each["left_out"]
        )
        yield from (row("left out", f"{each['name']}: {path}: it is excluded") for path in each["excluded"])
    yield from warning_rows(entry["warnings"])
    if entry["status"] == "failed":
        yield row("next", FIX_AND_RERUN)
    elif check_mode and created:
        yield row("next", RUN_FOR_REAL)


def _cells(backup: Result, *, check_mode: bool) -> tuple[str, ...]:
    measured = (f"{backup['size'] / 2**20:,.1f} MiB", f"{backup['paused']:.1f} s", backup["verified"])
    return (backup["name"], basename(backup["path"]), *(() if check_mode else measured), str(len(backup["pruned"])))
