"""Builds one host's entry from the results of the modules."""

from __future__ import annotations

import re
from operator import itemgetter
from typing import Any, Collection, Iterator, Mapping, Sequence

from ...module_utils._host.codes import SEVERITIES
from ...module_utils._host.errors import unknown
from ...module_utils._host.findings import Finding
from ...module_utils._host.inputs import parse_list
from ...module_utils._host.wording import some
from .._summaries.model import message_of
from .model import SOURCES, TROUBLES, USUAL_SOURCES, Row, as_row, counted
from .sources import READERS, Result

_LISTED_PER_SOURCE = 100
_MAX_MESSAGE_LENGTH = 1000
_ADDED_BY_ANSIBLE = ("changed", "failed", "ansible_facts", "deprecations", "invocation")
_ALIASES = {"true": "any", "yes": "any", "false": "never", "no": "never", "none": "never"}
_MISMATCH, _OUTSIDE = ("drivers", "driver_mismatch"), ("limits", "outside_pod")
_kind = itemgetter("source", "code")


def parse_fail_on(value: object) -> set[str]:
    """The sources and severities that fail a host. A severity includes all worse severities."""
    words = [word for item in parse_list(value) for word in str(item).lower().split()]
    meanings = {
        "never": (),
        "any": TROUBLES,
        **{severity: TROUBLES[: rank + 1] for rank, severity in enumerate(TROUBLES)},
        **{source: (source,) for source in SOURCES},
    }
    failing: set[str] = set()
    for word in (_ALIASES.get(word, word) for word in words):
        if word not in meanings:
            raise unknown("fail_on value", word, meanings)
        failing.update(meanings[word])
    return failing


def judge(
    results: Mapping[str, Result], host: str, fail_on: Collection[str] = (), *, metrics_error: str = ""
) -> dict[str, Any]:
    """The host's entry, from a registered result for each source that was run."""
    for source in results:
        if source not in SOURCES:
            raise unknown("source", source, SOURCES)
    read, found = _read(results), all_findings(results, host)
    if metrics_error:
        cure = "Fix the error, then run the audit again."
        found.append(as_row("host", Finding("metrics_unwritten", "", metrics_error, cure)))
    warnings = {text: source for source, result in results.items() for text in _warnings(result)}
    reported = {finding["detail"] for finding in found}
    found += [
        as_row(source, Finding("source_warned", source, text, "Act on the warning if it applies."))
        for text, source in warnings.items()
        if text not in reported
    ]
    entry = {**_entry(found, read, fail_on), "warnings": list(warnings)}
    if "readiness" in results and not results["readiness"].get("skipped"):
        entry["summary"].setdefault("readiness", None)
        entry["upgrade"] = _upgrade(read.get("readiness"), found)
    return entry


def all_findings(results: Mapping[str, Result], host: str) -> list[Row]:
    """The findings of the sources, before they are merged and cut for the report."""
    read = _read(results)
    found = [as_row(source, each) for source, result in read.items() for each in READERS[source](result, host)]
    return [*_source_failures(results), *found, *_not_read(read.get("limits", {}))]


def _read(results: Mapping[str, Result]) -> dict[str, Result]:
    flags = ("failed", "unreachable", "skipped")
    return {source: result for source, result in results.items() if not any(map(result.get, flags))}


def by_source(result: Result, *, readiness: bool) -> dict[str, Result]:
    """audit_info's result, split into one result for each source. If audit_info failed, every source failed."""
    if "sources" not in result:
        return {source: {**result, "failed": True} for source in (SOURCES if readiness else USUAL_SOURCES)}
    found = dict(result["sources"])
    found["drivers"] = {**found["drivers"], "warnings": [*_warnings(found["drivers"]), *_warnings(result)]}
    return found


def entry_of(registered: Result | None, fail_on: Collection[str] = ()) -> dict[str, Any]:
    """The entry in a host's berth_audit_result, without what Ansible adds to a registered result."""
    if registered and "status" in registered:
        entry = {key: value for key, value in registered.items() if key not in _ADDED_BY_ANSIBLE}
        return {**entry, "warnings": _warnings(registered)}
    reason = _message(registered) if registered else "a task failed"
    finding = Finding("audit_unfinished", "", reason, "Read the playbook's output.")
    return {**_entry([as_row("host", finding)], {}, fail_on), "warnings": []}


def _warnings(result: Result) -> list[str]:
    """The module's own warnings, without Ansible's warning about the discovered interpreter."""
    interpreter = (result.get("ansible_facts") or {}).get("discovered_interpreter_python")
    return [str(text) for text in result.get("warnings") or () if not (interpreter and interpreter in str(text))]


def _upgrade(result: Result | None, found: Sequence[Row]) -> dict[str, Any]:
    """Whether the host is ready for the target, and the titles of the findings that block it."""
    if result is None:
        failure = next(each for each in found if each["source"] in ("host", "readiness"))
        return {"target": None, "verdict": "unknown", "reasons": [failure["title"]]}
    for verdict, severity in (("blocked", "critical"), ("unknown", "incomplete")):
        titles = {each["title"] for each in found if each["source"] == "readiness" and each["severity"] == severity}
        if titles:
            return {"target": result["target"], "verdict": verdict, "reasons": sorted(titles)}
    return {"target": result["target"], "verdict": "ready", "reasons": []}


def _source_failures(results: Mapping[str, Result]) -> Iterator[Row]:
    lost = next((result for result in results.values() if result.get("unreachable")), None)
    if lost:
        cure = "Check that the host is up, and that Ansible's user can log in."
        yield as_row("host", Finding("host_unreachable", "", _message(lost), cure))
    for source, result in results.items():
        if result.get("failed") and not result.get("unreachable"):
            cure = "Fix the error, then run the audit again. Until then, findings of this kind are missing."
            yield as_row(source, Finding("source_failed", source, _message(result), cure))


def _not_read(limits: Result) -> Iterator[Row]:
    for manager, names in limits.get("not_read", {}).items():
        reason = f"the limits that {manager} sets were not read for {some(names)}"
        yield as_row("limits", Finding("not_read", manager, reason, f"Check the limits with {manager}.", len(names)))


def _message(result: Result) -> str:
    text = " ".join(re.sub("^Task failed: ", "", message_of(result) or "no reason was given").split())
    return text if len(text) <= _MAX_MESSAGE_LENGTH else f"{text[:_MAX_MESSAGE_LENGTH]}…"


def _entry(found: list[Row], read: Mapping[str, Result], fail_on: Collection[str]) -> dict[str, Any]:
    of_concern = (finding for finding in found if finding["severity"] in TROUBLES)
    fails = any(finding["source"] in fail_on or finding["severity"] in fail_on for finding in of_concern)
    found = sorted(_merge_by_cause(found), key=lambda finding: SEVERITIES.index(finding["severity"]))
    troubles = [finding for finding in found if finding["severity"] in TROUBLES]
    seen = dict.fromkeys((*SOURCES, "host"), 0)
    listed = []
    for finding in found:
        seen[finding["source"]] += 1
        if seen[finding["source"]] <= _LISTED_PER_SOURCE:
            listed.append(finding)
    return {
        "status": troubles[0]["severity"] if troubles else "ok",
        "fails": fails,
        "summary": {
            source: sum(each["count"] for each in troubles if each["source"] == source) if source in read else None
            for source in SOURCES
            if source in USUAL_SOURCES or source in read
        },
        "severities": {severity: sum(each["severity"] == severity for each in found) for severity in SEVERITIES},
        "findings": listed,
        "omitted": len(found) - len(listed),
        **_description(read),
    }


def _merge_by_cause(findings: Sequence[Row]) -> list[Row]:
    """Merges a driver mismatch, which shows in the config files, the daemons and every container of a pod."""
    mismatches = [each for each in findings if _kind(each) == _MISMATCH]
    outside = [each for each in findings if _kind(each) == _OUTSIDE]
    if len(mismatches) + len(outside) < 2:
        return list(findings)
    others = [each for each in findings if _kind(each) not in (_MISMATCH, _OUTSIDE)]
    details = [each["detail"] for each in mismatches]
    if outside:
        owners = some([each["subject"].partition(" ")[2] for each in outside])
        details.append(f"{counted(len(outside), 'container')} outside the pod's cgroup and its limits: {owners}")
    first = mismatches[0] if mismatches else {**outside[0], "subject": "kubernetes"}
    return [{**first, "detail": "; ".join(details), "count": max(len(outside), first["count"])}, *others]


def _description(read: Mapping[str, Result]) -> dict[str, Any]:
    drivers, lxc = read.get("drivers"), read.get("lxc")
    runs = []
    if lxc and (lxc["containers"] or lxc["lxc_installed"]):
        running = sum(each["state"] == "running" for each in lxc["containers"])
        runs.append(f"lxc ({running} of {len(lxc['containers'])} running)" if lxc["containers"] else "lxc (empty)")
    for name, component in drivers["components"].items() if drivers else ():
        if not component["not_applicable"]:
            runs.append(f"{name} ({component['live'] or 'driver unknown' if component['running'] else 'stopped'})")
    return {
        "cgroup_mode": drivers["cgroup_mode"] if drivers else None,
        "runs": ", ".join(runs) or ("no containers" if drivers and lxc else ""),
    }
