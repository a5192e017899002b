"""A whole task: plans every container and refuses bad input before any of them is touched."""

from __future__ import annotations

import pwd
from typing import Any, Mapping, Sequence

from .._host.errors import BerthError
from .cli import adopt_user_environment, parse_error
from .conflicts import check_addresses
from .decide import decide
from .host import Host
from .observe import Actual, Survey, dependents_of
from .options import about, merged_options
from .outcome import Outcome
from .plan import Plan, Step
from .record import ContainerError
from .values import whole_number
from .wanted import Wanted, parse_containers


def manage_containers(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    adopt_user_environment()
    host = Host(predicting=check_mode)
    parallel = whole_number(params["parallel"], option="parallel", lowest=1, highest=256)
    containers = parse_containers(merged_options(params), host.default_path)
    if host.lxc_missing and not check_mode:
        raise BerthError(host.lxc_missing)
    after = _dependencies(containers)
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
        from .schedule import carry_out

        carry_out(outcomes, after, host, parallel=parallel)
    result = _report(outcomes, [f"a real run would refuse: {host.lxc_missing}"] * bool(host.lxc_missing))
    result["user"] = pwd.getpwuid(host.uid).pw_name
    if params.get("name") is not None:
        result["lxc_container"] = result["containers"][0]
    return result


def _dependencies(containers: Sequence[Wanted]) -> dict[str, list[str]]:
    """For each container, those of the task that go first: a source before its clone, and the reverse for removal."""
    by_key = {wanted.location.key: wanted for wanted in containers}
    after: dict[str, list[str]] = {}
    for key, wanted in by_key.items():
        if wanted.state == "absent":
            clones = (by_key.get(clone.key) for clone in dependents_of(wanted.location))
            after[key] = [clone.location.key for clone in clones if clone and clone.state == "absent"]
        else:
            source = by_key.get(wanted.location.sibling(wanted.source.clone_from).key)
            after[key] = [source.location.key] if source and source.state in ("stopped", "clone") else []
    for key, wanted in by_key.items():
        seen = [key]
        while after[seen[-1]]:
            if after[seen[-1]][0] in seen:
                raise BerthError(f"container {wanted.name!r}: clone_from goes round in a circle")
            seen.append(after[seen[-1]][0])
    return after


def _plan(wanted: Wanted, survey: Survey, host: Host, pending: Sequence[str]) -> Outcome:
    outcome = Outcome(wanted, Actual(wanted.location, state="unknown"), Plan())
    with about(f"container {wanted.name!r}"):
        try:
            outcome.before = survey.observe(wanted.location, limits=bool(wanted.limits))
            outcome.plan = plan = decide(wanted, outcome.before, host, pending=pending)
        except ContainerError as error:
            outcome.fail(error)
            return outcome
        if plan.missing and not host.predicting:
            raise BerthError("; ".join(plan.missing))
        if Step.CONFIGURE in plan.steps and plan.settings and not host.lxc_missing:
            problem = parse_error(plan.settings.config)
            if problem:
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
