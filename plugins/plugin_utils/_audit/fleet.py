"""Puts the hosts' entries together: the report, the artifact and the table."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from typing import Any, Mapping

from .model import SEVERITIES, SOURCES, STATUSES, counted

FORMAT = 1
_ARTIFACT_FINDINGS = 20
_TABLE_ROWS = 50


def fleet_report(entries: Mapping[str, Mapping[str, Any]], now: datetime) -> dict[str, Any]:
    hosts = sorted(({"host": name, **entry} for name, entry in entries.items()), key=_rank)
    statuses = Counter(host["status"] for host in hosts)
    spread = Counter(kind for host in hosts for kind in {(one["severity"], one["title"]) for one in host["findings"]})
    return {
        "format": FORMAT,
        "generated": now.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "summary": {"hosts": len(hosts), **{status: statuses[status] for status in STATUSES}},
        "problems": [
            {"severity": severity, "title": title, "hosts": spread[severity, title]}
            for severity, title in sorted(spread, key=lambda kind: (SEVERITIES.index(kind[0]), -spread[kind], kind[1]))
        ],
        "hosts": hosts,
    }


def _rank(host: Mapping[str, Any]) -> tuple[Any, ...]:
    counts = [-host["severities"][severity] for severity in SEVERITIES]
    return STATUSES.index(host["status"]), counts, -sum(filter(None, host["summary"].values())), host["host"]


def artifact(report: Mapping[str, Any]) -> dict[str, Any]:
    """The entries by host, with the worst findings only: AWX stores them with every job."""
    return {
        host["host"]: {
            **{key: value for key, value in host.items() if key != "host"},
            "findings": host["findings"][:_ARTIFACT_FINDINGS],
            "omitted": host["omitted"] + len(host["findings"][_ARTIFACT_FINDINGS:]),
        }
        for host in report["hosts"]
    }


def table(report: Mapping[str, Any]) -> list[str]:
    rows = [["HOST", "STATUS", *(source.upper() for source in SOURCES)]]
    for host in report["hosts"][:_TABLE_ROWS]:
        counts = ["-" if host["summary"][source] is None else str(host["summary"][source]) for source in SOURCES]
        rows.append([host["host"], host["status"], *counts])
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
    summary = report["summary"]
    totals = ", ".join(f"{summary[status]} {status}" for status in STATUSES if summary[status])
    if summary["hosts"] > _TABLE_ROWS:
        lines.append(f"and {summary['hosts'] - _TABLE_ROWS} more")
    return [*lines, f"{counted(summary['hosts'], 'host')} ({totals})"]
