"""Combines the hosts' entries into the report, the artifact and the table."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from typing import Any, Iterator, Mapping, Sequence

from ...module_utils._host.codes import SEVERITIES
from ...module_utils._host.wording import shortened, some
from .._summaries.model import row
from .._summaries.model import table as in_columns
from .model import SOURCES, STATUSES, TROUBLES, USUAL_SOURCES, counted

FORMAT = 1
_ARTIFACT_FINDINGS = 20
_TABLE_ROWS = 50
_VERDICTS = ("blocked", "unknown", "ready")
_UNREAD = ("host_unreachable", "audit_unfinished", "source_failed")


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
        **({"upgrade": _upgrade(hosts)} if any("upgrade" in host for host in hosts) else {}),
        "hosts": hosts,
    }


def sources_of(report: Mapping[str, Any]) -> tuple[str, ...]:
    """The sources that are columns in the report's tables."""
    return SOURCES if "upgrade" in report else USUAL_SOURCES


def _upgrade(hosts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The hosts that are not ready for their targets, by reason: blockers first, then by number of hosts."""
    asked = {host["host"]: host["upgrade"] for host in hosts if "upgrade" in host}
    verdicts = Counter(each["verdict"] for each in asked.values())
    by_reason: dict[tuple[str, str], list[str]] = {}
    for name, each in sorted(asked.items()):
        for title in each["reasons"]:
            by_reason.setdefault((each["verdict"], title), []).append(name)
    order = sorted(by_reason, key=lambda key: (_VERDICTS.index(key[0]), -len(by_reason[key]), key[1]))
    return {
        "targets": sorted({each["target"] for each in asked.values() if each["target"]}),
        "summary": {verdict: verdicts[verdict] for verdict in _VERDICTS},
        "reasons": [
            {"verdict": verdict, "title": title, "hosts": by_reason[verdict, title]} for verdict, title in order
        ],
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
    sources = sources_of(report)
    rows = [["HOST", "STATUS", *(source.upper() for source in sources)]]
    for host in report["hosts"][:_TABLE_ROWS]:
        counts = ["-" if count is None else str(count) for count in map(host["summary"].get, sources)]
        rows.append([host["host"], host["status"], *counts])
    summary = report["summary"]
    heading, *hosts = in_columns(rows)
    lines = [heading, *shortened(hosts, _TABLE_ROWS, summary["hosts"])]
    totals = ", ".join(f"{summary[status]} {status}" for status in STATUSES if summary[status])
    lines.append(f"{counted(summary['hosts'], 'host')} ({totals})")
    return [*lines, *_problem_lines(report), *_upgrade_lines(report), *_warning_lines(report)]


def file_lines(report: Mapping[str, Any], files: Sequence[str]) -> Iterator[str]:
    yield from (row("written", path) for path in files)
    if files and report["summary"]["ok"] < report["summary"]["hosts"]:
        yield row("next", "open the page, which lists each finding with its fix")


def _problem_lines(report: Mapping[str, Any]) -> Iterator[str]:
    """Each kind of problem once, worst first. For a host that was not read, the cause follows the title."""
    details: dict[tuple[str, str], dict[str, str]] = {}
    for host in report["hosts"]:
        for each in host["findings"]:
            unread = each["code"] in _UNREAD
            if each["severity"] in TROUBLES and (unread or each["source"] != "readiness"):
                seen = details.setdefault((each["severity"], each["title"]), {})
                seen.setdefault(host["host"], each["detail"] if unread else "")
    for problem in report["problems"]:
        if by_host := details.get((problem["severity"], problem["title"])):
            names = list(by_host)
            yield f"  {problem['title']}: {some(names)}"
            if by_host[names[0]]:
                yield f"    {names[0]}: {by_host[names[0]]}"


def _upgrade_lines(report: Mapping[str, Any]) -> Iterator[str]:
    if upgrade := report.get("upgrade"):
        totals = ", ".join(f"{count} {verdict}" for verdict, count in upgrade["summary"].items() if count)
        yield f"{' or '.join(upgrade['targets']) or 'The upgrade'}: {totals}"
        for each in upgrade["reasons"]:
            yield f"  {each['title']}: {some(each['hosts'])}"


def _warning_lines(report: Mapping[str, Any]) -> Iterator[str]:
    """Each warning once, with the hosts that gave it."""
    hosts: dict[str, list[str]] = {}
    for host in report["hosts"]:
        for text in host.get("warnings", ()):
            hosts.setdefault(text, []).append(host["host"])
    for text, names in hosts.items():
        yield f"warning from {some(names)}: {text}"
