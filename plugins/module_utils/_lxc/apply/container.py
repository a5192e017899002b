"""Carries out one container's plan, under its lock."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from dataclasses import replace

from ..._host import progress
from ..._host.errors import BerthError, error_context
from ..._host.files import remove_temporary_files
from ..errors import ContainerError
from ..features.ephemeral import is_ephemeral
from ..model import FROZEN, RUNNING, Actual
from ..observe.containers import observe_one
from ..observe.facts import observe
from ..observe.host import Host
from ..observe.instances import find_instance
from ..outcome import Outcome
from ..plan.container import plan_container
from ..record import READY
from ..steps import Clone, Configure, Copy, Restart, Start, Stop
from . import handlers, undo
from .context import Context
from .creation.images import Images
from .locks import lock_container
from .preflight import check_disks
from .runner import Handler


def converge(outcome: Outcome, host: Host, images: Images) -> None:
    """Fills in the outcome, and raises nothing: one container's failure does not stop the others."""
    wanted = outcome.wanted
    progress.begin(wanted.name, "wait for its turn")
    try:
        with ExitStack() as locks:
            changes = bool(outcome.plan.actions)
            lock = locks.enter_context(lock_container(wanted.location)) if changes else -1
            for name in filter(None, (step.other_container() for step in outcome.plan.steps)):
                locks.enter_context(lock_container(wanted.location.sibling(name)))
            execute(Context(outcome, host, lock, HANDLERS, images), plan_again=changes)
    except Exception as error:
        outcome.fail(error)
    with suppress(BerthError, OSError):
        outcome.after = observe_one(wanted.location, host)
    progress.end(wanted.name, "failed" if outcome.failure else ", ".join(outcome.actions))


def execute(context: Context, *, plan_again: bool) -> None:
    with context.downtime.guarding():
        if plan_again:
            _put_in_place(context)
        plan = context.outcome.plan
        if plan.has(Start, Restart, Stop) and plan.settings:
            context.downtime.manage(context.actual, stock_enabled=plan.settings.unit.stock_enabled)
        context.untried = plan.previous is not None
        context.run(plan.steps)
    if plan.blocked:
        raise ContainerError(plan.blocked)
    if context.actual.new and plan.has(Configure):
        context.update_record(phase=READY)
    stays_up = plan.state in (RUNNING, FROZEN) and not (plan.settings and is_ephemeral(plan.settings.config))
    if context.logs and stays_up and find_instance(context.location) is None:
        raise ContainerError(context.logs.explain("the container stopped by itself: its init exited"))


def _put_in_place(context: Context) -> None:
    """Plans again, as another run may have had its turn, and creates or renames the container if the plan says so."""
    outcome = context.outcome
    _plan_again(context)
    if not outcome.actions:
        outcome.before = context.actual
    remove_temporary_files(context.location.directory)
    if outcome.plan.first_steps:
        context.run(outcome.plan.first_steps)
        _plan_again(context)  # only now is the template's config known


def _plan_again(context: Context) -> None:
    outcome = context.outcome
    context.actual, facts = observe(outcome.wanted, context.host)
    context.downtime.location = context.actual.location
    plan = plan_container(outcome.wanted, context.actual, facts, copies=[copy.wanted for copy in outcome.copies])
    # The warnings of a creation are not given again once the container exists.
    earlier = outcome.plan.warnings if outcome.actions else outcome.wanted.warnings
    outcome.plan = replace(plan, warnings=tuple(dict.fromkeys((*earlier, *plan.warnings))))
    if outcome.plan.missing:
        raise ContainerError("; ".join(outcome.plan.missing))
    check_disks(outcome)


def _clone(step: Clone, context: Context) -> None:
    """The clone is a container like any other, with a plan and a lock of its own."""
    context.update_record(phase=READY)
    outcome, subject = Outcome(step.copy, Actual(step.copy.location)), f"its clone {step.copy.name}"
    with lock_container(step.copy.location) as lock, error_context(subject):
        execute(Context(outcome, context.host, lock, HANDLERS), plan_again=True)
    context.outcome.warnings += [f"{subject}: {warning}" for warning in outcome.all_warnings()]
    context.outcome.details["cloned"] = True


def _copy(step: Copy, context: Context) -> None:
    context.update_record(phase=READY)
    outcome = next(each for each in context.outcome.copies if each.wanted is step.copy)
    with lock_container(step.copy.location) as lock, error_context(f"its clone {step.copy.name}"):
        _put_in_place(Context(outcome, context.host, lock, HANDLERS))


HANDLERS = {**handlers.HANDLERS, Clone: Handler(_clone, undo.reach_final_state), Copy: Handler(_copy)}
