"""The summary of the playbook status."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any, Iterator, Mapping, Sequence

from ...module_utils._host.codes import DRIFT
from ...module_utils._host.wording import some
from .drift import by_container, finding_rows
from .model import FIX_AND_RERUN, SEE_ERROR, Result, Summary, error_of, row, summary, table

_TITLES = ("NAME", "STATE", "ADDRESS", "PORTS", "OS", "MEMORY", "DISK", "FAILED", "BACKUP", "RESTART", "DRIFT")
_UNLISTED = "unlisted"


def summarise(results: Mapping[str, Result]) -> Summary:
    """`results` has the host's `read` containers, the `selection` among them, and its `confirmation`."""
    read, selection, confirmation = (results.get(key, {}) for key in ("read", "selection", "confirmation"))
    message = error_of(read) or error_of(selection) or error_of(confirmation)
    globs = () if message else selection.get("containers", ["*"])
    containers = [each for each in read.get("containers", ()) if any(fnmatchcase(each["name"], glob) for glob in globs)]
    findings = [(each["name"], finding) for each in containers for finding in each["findings"]]
    drift = by_container(pair for pair in findings if pair[1]["code"] in DRIFT)
    problems = by_container(pair for pair in findings if pair[1]["code"] not in (*DRIFT, _UNLISTED))
    published = {
        "status": "failed" if message else "drifted" if drift else "degraded" if problems else "ok",
        "msg": message,
        "containers": containers,
        "drift": drift,
        "problems": problems,
        "unlisted": [name for name, finding in findings if finding["code"] == _UNLISTED],
    }
    return summary(published, _texts(published, compared=bool(read.get("compared"))))


def _texts(entry: Mapping[str, Any], *, compared: bool) -> Iterator[str]:
    containers = entry["containers"]
    if entry["status"] == "failed":
        yield from (f"failed: {SEE_ERROR}", row("next", FIX_AND_RERUN))
        return
    running = sum(each["state"] == "running" for each in containers)
    drifted = f"{len(entry['drift'])} with drift" if compared else "no lxc_container_list to compare with"
    yield f"{entry['status']}: {running} of {len(containers)} containers running, {drifted}"
    if containers:
        yield from table([_TITLES, *map(_cells, containers)])
    yield from finding_rows("drift", entry["drift"])
    yield from finding_rows("problem", entry["problems"])
    if entry["unlisted"]:
        yield row("unlisted", f"{some(entry['unlisted'])}: on the host, not in the list")


def _cells(container: Result) -> Sequence[str]:
    codes = [finding["code"] for finding in container["findings"]]
    ports = [port if isinstance(port, str) else port["port"] for port in container["ports"]]
    units, backup = container["failed_units"], _age(container["backup_age"])
    cells = (
        container["name"],
        container["state"],
        "".join(container["ips"][:1]),
        some(ports, limit=2),
        container["os"],
        _size(container["usage"]["memory"]),
        _size(container["usage"]["disk"]),
        "?" if "units_unknown" in codes else "" if units is None else str(len(units)),
        f"{backup} FAILED".strip() if container["last_backup"]["error"] else backup,
        "due" if container["restart_required"] else "",
        ", ".join(dict.fromkeys(code for code in codes if code in (*DRIFT, _UNLISTED))),
    )
    return [cell or "-" for cell in cells]


def _size(size: int | None) -> str:
    if size is None:
        return ""
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:.0f} MiB"


def _age(seconds: int | None) -> str:
    if seconds is None:
        return ""
    if seconds < 0:
        return "in the future"
    if seconds >= 2 * 86400:
        return f"{seconds // 86400} d"
    return f"{seconds // 3600} h" if seconds >= 3600 else f"{seconds // 60} min"
