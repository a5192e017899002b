"""Decides which dead containers can be removed. Pure."""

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
    labels: Mapping[str, str | None] = field(default_factory=dict)  # None matches any value

    def selects(self, container: Container) -> bool:
        has = container.labels
        return all(key in has and value in (None, has[key]) for key, value in self.labels.items())


@dataclass(frozen=True)
class Plan:
    remove: list[Container]  # newest first, so that a container is removed before its dependencies
    keep: list[tuple[Container, str]]
    dependencies: Mapping[str, Sequence[Container]]  # container id -> the containers that it depends on


def plan(
    containers: Sequence[Container], policy: Policy, now: float, pod_keep_reason: Callable[[Container], str]
) -> Plan:
    candidates = [each for each in containers if each.engine in policy.engines and each.state not in _LIVING]
    reasons = {}
    newer: Counter[tuple[str, str]] = Counter()
    for container in sorted(candidates, key=lambda each: (-each.finished, each.id)):
        reason = _keep_reason(container, policy)
        if not reason:
            newer[container.engine, container.image] += 1
            if container.engine == KUBERNETES:
                reason = pod_keep_reason(container)
            if not reason and now - container.finished < policy.min_age:
                reason = f"the container exited only {age(now - container.finished)} ago"
            if not reason and newer[container.engine, container.image] <= policy.keep_last:
                reason = f"the container is among the last {policy.keep_last} of the image {container.image}"
        reasons[container.id] = reason

    dependencies = _dependencies(containers)
    staying = [each for each in containers if reasons.get(each.id) != ""]
    for dependent in staying:  # the list grows, because a dependency may have dependencies too
        for dependency in dependencies[dependent.id]:
            if reasons.get(dependency.id) == "":
                reasons[dependency.id] = used_by(dependent)
                staying.append(dependency)
    candidates.sort(key=lambda each: -each.created)
    keep = [(each, reasons[each.id]) for each in candidates if reasons[each.id]]
    return Plan([each for each in candidates if not reasons[each.id]], keep, dependencies)


def recheck(planned: Container, now: Container, newcomers: Sequence[Container], policy: Policy) -> str:
    """Why a container must be kept after all, given its state `now` and the containers created since the plan."""
    if now.state not in ENDED or now.finished != planned.finished:
        return RESTARTED
    dependencies = _dependencies([now, *newcomers])
    dependent = next((each for each in newcomers if now in dependencies[each.id]), None)
    return used_by(dependent) if dependent else _keep_reason(now, policy)


def used_by(dependent: Container) -> str:
    return f"{dependent.name} uses this container's volumes or namespaces"


def age(seconds: float) -> str:
    size, unit = next((pair for pair in ((86400, "d"), (3600, "h"), (60, "m")) if seconds >= pair[0]), (1, "s"))
    return f"{max(0, int(seconds // size))}{unit}"


def _keep_reason(container: Container, policy: Policy) -> str:
    if container.state == "created" or (container.state in ENDED and not container.started):
        return "the container never ran"
    if container.state not in ENDED:
        return f"the container's state is {container.state}"
    if not container.finished:
        return "the container's exit time is unknown"
    if any(fnmatchcase(name, glob) for glob in policy.exclude for name in container.names):
        return "the container is excluded"
    if not policy.selects(container):
        return "labels does not select the container"
    if container.restart_policy:
        return f"the container has the restart policy {container.restart_policy}"
    if container.manager and not policy.labels:
        return f"the container belongs to {container.manager}; select it with labels to remove it"
    return ""


def _dependencies(containers: Sequence[Container]) -> dict[str, list[Container]]:
    by_name = {each.name: each for each in containers}
    # An anonymous volume belongs to its oldest user. This also finds a dependency that has been renamed.
    creators = {
        volume: each for each in sorted(containers, key=lambda each: -each.created) for volume in each.anonymous_volumes
    }
    dependencies = {}
    for dependent in containers:
        found = [creators[volume] for volume in dependent.anonymous_volumes]
        for name in dependent.uses:
            found += [by_name[name]] if name in by_name else [each for each in containers if each.id.startswith(name)]
        dependencies[dependent.id] = [dependency for dependency in found if dependency is not dependent]
    return dependencies
