"""The summary of the playbook adopt."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from ...module_utils._host.wording import listed
from .model import FIX_AND_RERUN, RUN_FOR_REAL, SEE_ERROR, Result, Summary, error_of, row, summary

_NEXT = {
    "failed": FIX_AND_RERUN,
    "would_adopt": RUN_FOR_REAL,
    "adopted": "read the file, then run the playbook provision with --check --diff",
    "kept": "to compare the file with the host, set berth_adopt_dir to another directory",
}


def summarise(result: Result, *, check_mode: bool) -> Summary:
    message = error_of(result)
    written = "would_adopt" if check_mode else "adopted"
    published = {
        "status": "failed"
        if message
        else written
        if result.get("changed")
        else "kept"
        if result.get("differs")
        else "ok",
        "msg": message,
        "file": result.get("file", "") if result.get("containers") else "",
        "containers": result.get("containers", []),
        "skipped": result.get("skipped_containers", []),
        "notes": result.get("notes", []),
    }
    return summary(published, _texts(published))


def _texts(entry: Mapping[str, Any]) -> Iterator[str]:
    status, names = entry["status"], entry["containers"]
    headlines = {
        "failed": SEE_ERROR,
        "kept": "the file exists with another text, and was not overwritten",
        "ok": "the file describes the host already" if names else "there is no container to adopt",
    }
    yield f"{status}: {headlines.get(status) or listed(names)}"
    if entry["file"]:
        yield row("file", entry["file"])
    yield from (row("skipped", text) for text in entry["skipped"])
    yield from (row("note", text) for text in entry["notes"])
    if status in _NEXT:
        yield row("next", _NEXT[status])
