"""One run of lxc_container_ext: observes and plans every container, and refuses bad input before any is touched."""

from __future__ import annotations

import pwd
from contextlib import suppress
from typing import Any, Mapping, Sequence

from .._host.errors import BerthError, error_context
from .cli import adopt_user_environment, parse_error
from .errors import ContainerError
from .model import Actual, Facts, Wanted
from .observe.containers import Observer, defined_in
from .observe.facts import address_facts, observe
from .observe.host import Host
from .options.layers import merged_options
from .options.wanted import parse_containers
from .outcome import Outcome, report
from .plan.addresses import check_claims, new_claims
from .plan.container import plan_container
from .plan.order import plan_order
from .steps import Plan
from .values import whole_number


def manage_containers(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    adopt_user_environment()
    host = Host(predicting=check_mode)
    parallel = whole_number(params["parallel"], option="parallel", lowest=1, highest=256)
    containers = parse_containers(merged_options(params), host.default_path)
    if host.lxc_missing and not check_mode:
        raise BerthError(host.lxc_missing)
    outcomes = [Outcome(wanted, Actual(wanted.location, state="unknown")) for wanted in containers]
    facts = _observe(outcomes, host)
    after = plan_order(containers, facts)
    for outcome in outcomes:
        if not outcome.failure:
            _plan(outcome, facts[outcome.key], after[outcome.key])
    claims = new_claims(outcomes)
    if claims:
        plans = {outcome.key: outcome.plan for outcome in outcomes}
        check_claims(claims, plans, address_facts([wanted.location for wanted in containers], host))

    if check_mode:
        _predict(outcomes, host)
    elif any(outcome.plan.steps for outcome in outcomes):
        # Compiling the code that changes things is a good part of the cost of a run that changes nothing.
        from .apply.schedule import carry_out

        carry_out(outcomes, after, host, parallel=parallel)
    result = report(outcomes)
    if host.lxc_missing:
        note = "only a prediction, which holds if LXC is installed first, as provision does"
        result["warnings"].insert(0, f"{note}. For now, {host.lxc_missing}")
    result["user"] = pwd.getpwuid(host.uid).pw_name
    if params.get("name") is not None:
        result["lxc_container"] = result["containers"][0]
    else:
        result["unlisted"] = _unlisted(containers, host)
    return result


def _unlisted(containers: Sequence[Wanted], host: Host) -> list[str]:
    listed = [each.location for wanted in containers for each in (wanted, wanted.clone) if each]
    keys, names = {location.key for location in listed}, set()
    for folder in {host.default_path, *(location.lxc_path for location in listed)}:
        with suppress(BerthError, OSError):  # the work is done, and its result must not be lost
            names |= {found.name for found in defined_in(folder) if found.key not in keys}
    return sorted(names)


def _observe(outcomes: Sequence[Outcome], host: Host) -> dict[str, Facts]:
    """Fills in how each container is, and returns its facts by key. One that cannot be read fails, and has none."""
    observer, facts = Observer([outcome.wanted.location for outcome in outcomes], host), {}
    for outcome in outcomes:
        with error_context(f"container {outcome.wanted.name!r}"):
            try:
                outcome.before, facts[outcome.key] = observe(outcome.wanted, host, observer)
            except ContainerError as error:
                outcome.fail(error)
    return facts


def _plan(outcome: Outcome, facts: Facts, pending: Sequence[str]) -> None:
    """Fills in the plan, or the failure of this one container. Raises for a fault of the input."""
    host, config = facts.host, outcome.before.config
    with error_context(f"container {outcome.wanted.name!r}"):
        try:
            outcome.plan = plan = plan_container(outcome.wanted, outcome.before, facts, pending=pending)
        except ContainerError as error:
            outcome.fail(error)
            return
        if plan.missing and not host.predicting:
            raise BerthError("; ".join(plan.missing))
        problem = parse_error(plan.settings.config) if plan.actions and plan.settings and not host.lxc_missing else ""
        if problem and config and parse_error(config) == problem:
            outcome.failure = f"LXC cannot load its config: {problem}; null in container_config removes a key"
            outcome.plan = Plan()
        elif problem:
            raise BerthError(f"LXC refuses the config that it would get: {problem}")


def _predict(outcomes: Sequence[Outcome], host: Host) -> None:
    for outcome in outcomes:
        outcome.actions += outcome.plan.actions
        if not host.lxc_missing:  # or its templates and its bridge are missing too, and one warning says it all
            outcome.warnings += [f"a real run would refuse: {problem}" for problem in outcome.plan.missing]
