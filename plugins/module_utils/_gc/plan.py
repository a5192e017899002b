"""Decides which dead containers may go. Pure."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Callable, Collection, Mapping, Sequence

from .._runtimes.clients.docker_api import ENDED
from .model import KUBERNETES, RESTARTED, Container

_LIVING = ("running", "paused", "restarting")


@dataclass(frozen=True)
class Policy:
    engines: Collection[str]
    min_age: float
    keep_last: int = 0
    exclude: Sequence[str] = ()
    labels: Mapping[str, str | None] = field(default_factory=dict)  # None stands for any value

    def selects(self, container: Container) -> bool:
        has = container.labels
        return all(key in has and value in (None, has[key]) for key, value in self.labels.items())


@dataclass(frozen=True)
class Plan:
    remove: list[Container]  # the newest first, so that a borrower goes before its lender
    keep: list[tuple[Container, str]]
    lenders: Mapping[str, Sequence[Container]]  # by the borrower's id


def plan(
    containers: Sequence[Container], policy: Policy, now: float, pod_objection: Callable[[Container], str]
) -> Plan:
    judged = [each for each in containers if each.engine in policy.engines and each.state not in _LIVING]
    reasons = {}
    newer: Counter[tuple[str, str]] = Counter()
    for container in sorted(judged, key=lambda each: (-each.finished, each.id)):
        reason = _objection(container, policy)
        if not reason:
            newer[container.engine, container.image] += 1
            if container.engine == KUBERNETES:
                reason = pod_objection(container)
            if not reason and now - container.finished < policy.min_age:
                reason = f"it exited only {age(now - container.finished)} ago"
            if not reason and newer[container.engine, container.image] <= policy.keep_last:
                reason = f"it is among the last {policy.keep_last} of the image {container.image}"
        reasons[container.id] = reason

    lenders = _lenders(containers)
    staying = [each for each in containers if reasons.get(each.id) != ""]
    for borrower in staying:  # grows, as a lender may be a borrower too
        for lender in lenders[borrower.id]:
            if reasons.get(lender.id) == "":
                reasons[lender.id] = lent_to(borrower)
                staying.append(lender)
    judged.sort(key=lambda each: -each.created)
    keep = [(each, reasons[each.id]) for each in judged if reasons[each.id]]
    return Plan([each for each in judged if not reasons[each.id]], keep, lenders)


def recheck(planned: Container, now: Container, newcomers: Sequence[Container], policy: Policy) -> str:
    """Why a container must stay after all, by what it is `now` and by the containers that were made since the plan."""
    if now.state not in ENDED or now.finished != planned.finished:
        return RESTARTED
    lenders = _lenders([now, *newcomers])
    borrower = next((each for each in newcomers if now in lenders[each.id]), None)
    return lent_to(borrower) if borrower else _objection(now, policy)


def lent_to(borrower: Container) -> str:
    return f"{borrower.name} uses its volumes or namespaces"


def age(seconds: float) -> str:
    size, unit = next((pair for pair in ((86400, "d"), (3600, "h"), (60, "m")) if seconds >= pair[0]), (1, "s"))
    return f"{max(0, int(seconds // size))}{unit}"


def _objection(container: Container, policy: Policy) -> str:
    if container.state == "created" or (container.state in ENDED and not container.started):
        return "it never ran"
    if container.state not in ENDED:
        return f"its state is {container.state}"
    if not container.finished:
        return "the time of its exit is not known"
    if any(fnmatchcase(name, glob) for glob in policy.exclude for name in container.names):
        return "it is excluded"
    if not policy.selects(container):
        return "labels does not select it"
    if container.restart_policy:
        return f"it has the restart policy {container.restart_policy}"
    if container.manager and not policy.labels:
        return f"it belongs to {container.manager}; select it with labels to remove it"
    return ""


def _lenders(containers: Sequence[Container]) -> dict[str, list[Container]]:
    by_name = {each.name: each for each in containers}
    # An anonymous volume is its oldest user's. That also finds a lender which has been renamed since.
    makers = {
        volume: each for each in sorted(containers, key=lambda each: -each.created) for volume in each.anonymous_volumes
    }
    lenders = {}
    for borrower in containers:
        found = [makers[volume] for volume in borrower.anonymous_volumes]
        for name in borrower.borrows:
            found += [by_name[name]] if name in by_name else [each for each in containers if each.id.startswith(name)]
        lenders[borrower.id] = [lender for lender in found if lender is not borrower]
    return lenders
