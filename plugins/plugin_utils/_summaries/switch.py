"""The summary of a rolling switch."""

from __future__ import annotations

from typing import Iterator, Sequence

from ...module_utils._host.wording import SHOWN, shortened, some
from .model import FIX_AND_RERUN, RUN_FOR_REAL, Result, Summary, row, summary, warning_rows


def summarise(outcomes: Sequence[Result], broken: Sequence[str] = ()) -> Summary:
    """`broken` are the hosts that stopped the rollout."""
    published = {outcome["host"]: outcome for outcome in outcomes}
    return summary(published, (text for outcome in outcomes for text in _texts(outcome, broken)))


def _texts(outcome: Result, broken: Sequence[str]) -> Iterator[str]:
    yield _headline(outcome, broken)
    if outcome["mode"]:
        yield row("cgroups", _mode(outcome))
    for name, component in outcome["components"].items():
        if not component["not_applicable"]:
            yield row(name, f"{component['live'] or component['configured'] or 'unknown'} ({component['source']})")
    if outcome["status"] in ("switched", "would_switch", "not_reached"):
        yield from _work(outcome, done=outcome["status"] == "switched")
    if "rolled_back" in outcome:
        yield row("rollback", "the files and the services were restored" if outcome["rolled_back"] else "failed too")
    limits = [f"{each['limit']} of {each['owner']}: {each['verdict']}; {each['cure']}" for each in outcome["limits"]]
    shown = shortened(limits, SHOWN)
    if len(limits) > SHOWN:
        shown[-1] += "; the audit playbook lists them all"
    yield from (row("limit", text) for text in shown)
    yield from (row("problem", text) for text in outcome["problems"])
    yield from warning_rows([text for text in outcome["warnings"] if text not in outcome["problems"]])
    yield from (row("next", text) for text in _next(outcome))


def _headline(outcome: Result, broken: Sequence[str]) -> str:
    status = outcome["status"]
    if outcome["failed_tasks"]:  # Ansible has printed those errors
        return f"failed: see the error of {' and of '.join(map(repr, outcome['failed_tasks']))}, above"
    if status == "not_reached" and broken:
        return f"not_reached: left untouched, because of {some(broken)}"
    return str(status)


def _mode(outcome: Result) -> str:
    live, configured, loader = (outcome["mode"][key] for key in ("live", "configured", "boot_loader"))
    if outcome.get("put_back"):
        return f"{live} again ({loader}): the host was rolled back, and is healthy"
    if outcome["status"] == "failed":
        return f"{live or 'an image'} before this run, which was to boot {configured} ({loader})"
    if live and configured not in (live, None):
        return f"{live}, and {configured} after a reboot ({loader})"
    return f"{live or configured} ({loader}){', after a reboot' if outcome.get('rebooted') else ''}"


def _work(outcome: Result, *, done: bool) -> Iterator[str]:
    edited, restarted = ("edited", "restarted") if done else ("to edit", "to restart")
    workloads = [item["name"] for item in outcome["disrupted"] if not item.get("lost")]
    lost = [item["name"] for item in outcome["disrupted"] if item.get("lost")]
    rows = ((edited, outcome["files"]), (restarted, outcome["restarted"]), (restarted, workloads))
    yield from (row(label, some(names)) for label, names in (*rows, ("lost" if done else "to lose", lost)) if names)


def _next(outcome: Result) -> Iterator[str]:
    if outcome["status"] == "would_switch":
        yield RUN_FOR_REAL
    elif outcome["status"] == "failed":
        yield FIX_AND_RERUN
    if outcome["cordoned"]:
        yield f"the node stays cordoned; when it is ready for pods, run: kubectl uncordon {outcome['node']}"
