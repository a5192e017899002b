"""The summary of the playbook provision."""

from __future__ import annotations

from typing import Any, Mapping

from .model import Result, Summary, summary


def summarise(results: Mapping[str, Any]) -> Summary:
    host, fleet, failure = (results.get(name, {}) for name in ("host", "containers", "failure"))
    containers = fleet.get("containers", [])
    changed = host.get("changed") or fleet.get("changed") or results.get("installed")
    status = "changed" if changed else "ok"
    published = {
        "status": "failed" if failure else status,
        "msg": failure.get("msg", "see the failed task") if failure else "",
        "containers": {each["name"]: each["state"] for each in containers},
        "addresses": {each["name"]: each["ips"] for each in containers},
        "restart_required": [each["name"] for each in containers if each["restart_required"]],
        "unlisted": [name for name in fleet.get("unlisted", []) if name not in results.get("listed", [])],
    }
    return summary(published, [_row(each) for each in containers] or ["No containers."])


def _row(container: Result) -> str:
    row = f"{container['name']:<20} {container['state']!s:<8} {' '.join(container['ips']) or '-'}"
    if "failed" in container:
        return f"{row} (failed)"
    return f"{row} (restart required)" if container["restart_required"] else row
