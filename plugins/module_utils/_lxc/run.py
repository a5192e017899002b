"""A whole task: plans every container and refuses bad input before any of them is touched."""

from __future__ import annotations

import os
import pwd
from typing import Any, Mapping, Sequence

from .._host.errors import BerthError, error_context
from .cli import adopt_user_environment, parse_error
from .observe.containers import Actual, Survey, dependents_of
from .observe.host import Host
from .observe.neighbours import users_of
from .options.layers import merged_options
from .options.wanted import Wanted, parse_containers
from .outcome import Outcome
from .plan.addresses import check_addresses
from .plan.container import decide
from .plan.existing import Plan
from .record import ContainerError
from .values import whole_number


def manage_containers(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    adopt_user_environment()
    host = Host(predicting=check_mode)
    parallel = whole_number(params["parallel"], option="parallel", lowest=1, highest=256)
    containers = parse_containers(merged_options(params), host.default_path)
    if host.lxc_missing and not check_mode:
        raise BerthError(host.lxc_missing)
    after = _dependencies(containers, host)
    survey = Survey([wanted.location for wanted in containers], host)
    outcomes = [_plan(wanted, survey, host, after[wanted.location.key]) for wanted in containers]
    check_addresses(outcomes, host)

    if check_mode:
        for outcome in outcomes:
            outcome.actions += [step.value for step in outcome.plan.steps if step.changes]
            # Without LXC, its templates and its bridge are missing too; one warning says it all.
            problems = () if host.lxc_missing else outcome.plan.missing
            outcome.warnings += [f"a real run would refuse: {problem}" for problem in problems]
    elif any(outcome.plan.steps for outcome in outcomes):
        # Compiling the code that changes things is a good part of the cost of a run that changes nothing.
        from .apply.schedule import carry_out

        carry_out(outcomes, after, host, parallel=parallel)
    guess = f"only a prediction, which holds if LXC is installed first, as provision does. For now, {host.lxc_missing}"
    result = _report(outcomes, [guess] * bool(host.lxc_missing))
    result["user"] = pwd.getpwuid(host.uid).pw_name
    if params.get("name") is not None:
        result["lxc_container"] = result["containers"][0]
    return result


def _dependencies(containers: Sequence[Wanted], host: Host) -> dict[str, list[str]]:
    """For each container, those of the task that go first: a source before its clone, and the reverse for removal."""
    states = {wanted.location.key: wanted.state for wanted in containers}
    after: dict[str, list[str]] = {}
    for wanted in containers:
        location = wanted.location
        if wanted.state == "absent":
            users = (user for user, _path in users_of([os.path.realpath(location.directory)], location, host))
            first, ready = {other.key for other in (*users, *dependents_of(location))}, ["absent"]
        else:
            first, ready = {location.sibling(wanted.source.clone_from).key}, ["stopped", "clone"]
        after[location.key] = sorted(key for key in first if states.get(key) in ready)
    left = {key for key, first in after.items() if first}
    while left:
        free = {key for key in left if not left.intersection(after[key])}
        if not free:
            raise BerthError(f"{', '.join(sorted(map(os.path.basename, left)))} depend on each other in a circle")
        left -= free
    return after


def _plan(wanted: Wanted, survey: Survey, host: Host, pending: Sequence[str]) -> Outcome:
    outcome = Outcome(wanted, Actual(wanted.location, state="unknown"), Plan())
    with error_context(f"container {wanted.name!r}"):
        try:
            outcome.before = survey.observe(wanted.location, limits=bool(wanted.limits))
            outcome.plan = plan = decide(wanted, outcome.before, host, pending=pending)
        except ContainerError as error:
            outcome.fail(error)
            return outcome
        if plan.missing and not host.predicting:
            raise BerthError("; ".join(plan.missing))
        problem = parse_error(plan.settings.config) if plan.changes and plan.settings and not host.lxc_missing else ""
        if problem and outcome.before.config and parse_error(outcome.before.config) == problem:
            outcome.failure = f"LXC cannot load its config: {problem}; null in container_config removes a key"
            outcome.plan = Plan()
        elif problem:
            raise BerthError(f"LXC refuses the config that it would get: {problem}")
    return outcome


def _report(outcomes: Sequence[Outcome], warnings: list[str]) -> dict[str, Any]:
    for outcome in outcomes:
        warnings += [f"container {outcome.wanted.name}: {text}" for text in (*outcome.plan.warnings, *outcome.warnings)]
    result: dict[str, Any] = {
        "changed": any(outcome.actions for outcome in outcomes),
        "containers": [outcome.result() for outcome in outcomes],
        "diff": list(filter(None, (outcome.diff() for outcome in outcomes if outcome.actions))),
        "warnings": warnings,
    }
    failures = [f"container {outcome.wanted.name!r}: {outcome.failure}" for outcome in outcomes if outcome.failure]
    if failures:
        more = [f"and {len(failures) - 10} more; see containers"] * (len(failures) > 10)
        result.update(failed=True, msg="\n".join(failures[:10] + more))
    return result
