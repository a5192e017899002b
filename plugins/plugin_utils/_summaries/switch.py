"""The summary of a rolling switch."""

from __future__ import annotations

from typing import Iterator, Sequence

from .model import Result, Summary, summary


def summarise(outcomes: Sequence[Result]) -> Summary:
    published = {outcome["host"]: outcome for outcome in outcomes}
    return summary(published, (text for outcome in outcomes for text in _texts(outcome)))


def _texts(outcome: Result) -> Iterator[str]:
    yield f"{outcome['status']}: {outcome['msg']}" if outcome["msg"] else outcome["status"]
    for name, component in outcome["components"].items():
        if not component["not_applicable"]:
            yield f"{name}: {component['live'] or component['configured'] or 'unknown'} ({component['source']})"
    if outcome["restarted"] and outcome["status"] in ("switched", "would_switch"):
        affected = len(outcome["disrupted"])
        yield f"restarts: {', '.join(outcome['restarted'])}; running pods and containers affected: {affected}"
    for problem in outcome["problems"]:
        yield f"problem: {problem}"
