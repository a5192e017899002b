"""Turns each playbook's results into the samples that the module _metrics writes."""

from __future__ import annotations

from collections import Counter
from typing import Any, Iterable, Iterator, Mapping, Sequence

from ..module_utils._formats.metrics import Sample
from ..module_utils._host.codes import DRIFT, INCOMPLETE, LXC, UNREACHABLE

Result = Mapping[str, Any]


def audit(findings: Sequence[Result], leaks: Result) -> dict[str, Any]:
    """`findings` include those that the report only counts. `leaks` is the result of that source."""
    complete = not any(each["severity"] in (INCOMPLETE, UNREACHABLE) for each in findings)
    return _run([*_findings(findings), *_cgroups(leaks)], success=complete)


def backup(result: Result) -> dict[str, Any]:
    """The host adds each container's gauges from its records."""
    # After an earlier task has failed, the result is that of the selection.
    success = bool(result.get("skipped")) or ("backups" in result and not result.get("failed"))
    return _run([], success=success, lxc_paths={each["lxc_path"] for each in result.get("backups", ())})


def cleanup(results: Mapping[str, Result]) -> dict[str, Any]:
    parts = (results["cgroups"], results["containers"])
    return _run(
        _cgroups(results["cgroups"]), success=not any(each.get("failed") or each.get("problems") for each in parts)
    )


def status(result: Result) -> dict[str, Any]:
    containers = result.get("containers", ())
    codes = (finding["code"] for each in containers for finding in each["findings"])
    samples = [
        *_findings({"source": "lxc", "code": code, "severity": LXC[code].severity, "count": 1} for code in codes)
    ]
    for each in containers:
        labels = {"container": each["name"], "lxc_path": each["lxc_path"]}
        samples.append(Sample("berth_container_running", labels, int(each["state"] == "running")))
        if result["compared"]:
            samples.append(
                Sample("berth_container_drift", labels, sum(one["code"] in DRIFT for one in each["findings"]))
            )
        if each["failed_units"] is not None:
            samples.append(Sample("berth_container_failed_units", labels, len(each["failed_units"])))
    return _run(samples, success=not result.get("failed"), lxc_paths=result.get("lxc_paths", ()))


def _run(samples: Iterable[Sample], *, success: bool, lxc_paths: Iterable[str] = ()) -> dict[str, Any]:
    every = (Sample("berth_last_run_success", {}, int(success)), *samples)
    return {"samples": [sample._asdict() for sample in every], "lxc_paths": sorted(lxc_paths)}


def _findings(findings: Iterable[Result]) -> Iterator[Sample]:
    counts: Counter[tuple[str, str, str]] = Counter()
    for each in findings:
        counts[each["source"], each["code"], each["severity"]] += each["count"]
    for (source, code, severity), count in counts.items():
        yield Sample("berth_findings", {"source": source, "code": code, "severity": severity}, count)


def _cgroups(result: Result) -> Iterator[Sample]:
    """No samples if the cgroups were not read: a zero would say that there is no leak."""
    if summary := result.get("summary"):
        yield Sample("berth_cgroups_leaked", {}, summary["removed"])
        yield Sample("berth_cgroups_pinned", {}, summary["pinned"])
        yield Sample("berth_cgroups_dying", {}, summary["dying"])
