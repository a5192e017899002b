"""Carries out one container's plan, under its lock."""

from __future__ import annotations

import re
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from typing import NoReturn, Sequence

from ..._host import guard, progress
from ..._host.errors import BerthError, describe, error_context, on_error
from ..._host.files import remove_temporary_files
from ..._host.guardian import on_death
from ..errors import ContainerError
from ..features.bootstrap import RunBootstrap
from ..features.ephemeral import is_ephemeral
from ..model import FROZEN, RUNNING, Actual
from ..observe.containers import Observer, observe_one
from ..observe.facts import observe, removal_facts
from ..observe.host import Host
from ..observe.instances import find_instance
from ..outcome import Outcome
from ..plan.container import plan_container
from ..plan.removal import plan_discard
from ..record import CREATING, READY
from ..steps import (
    Clone,
    Configure,
    Copy,
    Create,
    Destructive,
    Freeze,
    Rename,
    Restart,
    RunCommand,
    SetUpGuest,
    Start,
    Step,
    Stop,
    Wait,
    WaitForAddress,
)
from .context import Context
from .copies.rename import resume_script
from .creation.images import Images
from .handlers import HANDLERS
from .lifecycle import runs_under_stock_unit
from .locks import lock_container
from .readiness import Ended
from .recovery import restart_script
from .rollback import restore_settings, roll_back
from .sole_use import sole_use


def converge(outcome: Outcome, host: Host, images: Images) -> None:
    """Fills in the outcome, and raises nothing: one container's failure does not stop the others."""
    wanted = outcome.wanted
    progress.begin(wanted.name, "wait for its turn")
    try:
        with ExitStack() as held:
            changes = bool(outcome.plan.actions)
            lock = held.enter_context(lock_container(wanted.location)) if changes else -1
            if wanted.source.clone_from and outcome.plan.has(Create):
                held.enter_context(lock_container(wanted.location.sibling(wanted.source.clone_from)))
            if outcome.plan.has(Rename):
                held.enter_context(lock_container(wanted.location.sibling(wanted.renamed_from)))
            _Run(outcome, host, lock, images).execute(plan_again=changes)
    except Exception as error:
        outcome.fail(error)
    with suppress(BerthError, OSError):
        outcome.after = observe_one(wanted.location, host)
    progress.end(wanted.name, "failed" if outcome.failure else ", ".join(outcome.actions))


class _Run:
    """Runs the steps in order, and decides what a failure of each leads to."""

    def __init__(self, outcome: Outcome, host: Host, lock: int, images: Images | None = None) -> None:
        self._outcome = outcome
        self._actual = outcome.before
        self._context = Context(outcome, host, lock, outcome.before.location, images)
        self._pause = ExitStack()
        self._resume: Start | None = None  # while it is stopped for work after which it is to run
        self._untried = False  # it has settings that no start has used yet
        self._on_trial = False  # this run has started it with new settings, which have yet to prove themselves

    def execute(self, *, plan_again: bool) -> None:
        outcome, context = self._outcome, self._context
        with self._pause:
            if plan_again:
                self.create()
            plan = outcome.plan
            if plan.has(Start, Restart, Stop) and plan.settings:
                stock_unit = plan.settings.unit.stock_enabled
                context.stock_unit = stock_unit or runs_under_stock_unit(self._actual, context.host)
            self._untried = plan.previous is not None
            self._run_steps(plan.steps)
        if self._actual.new and plan.has(Configure):
            context.update_record(phase=READY)
        self._check_it_runs()

    def create(self) -> None:
        """Plans again, as another run may have had its turn, and makes the container if it is missing."""
        outcome = self._outcome
        self._plan_again()
        if not outcome.actions:
            outcome.before = self._actual
        remove_temporary_files(self._actual.location.directory)
        for position, step in enumerate(outcome.plan.steps):
            if isinstance(step, (Create, Rename)):
                self._run_steps(outcome.plan.steps[: position + 1])
                self._plan_again()  # only now is the template's config known
                break

    def _check_it_runs(self) -> None:
        plan, context = self._outcome.plan, self._context
        stays = plan.state in (RUNNING, FROZEN) and not (plan.settings and is_ephemeral(plan.settings.config))
        if context.logs and stays and not self._is_up():
            raise ContainerError(context.logs.explain("it stopped by itself: its init ended"))

    def _plan_again(self) -> None:
        outcome = self._outcome
        self._actual, facts = observe(outcome.wanted, self._context.host)
        self._context.location = self._actual.location
        plan = plan_container(outcome.wanted, self._actual, facts, copies=[copy.wanted for copy in outcome.copies])
        # The warnings of a creation are not given again once the container is there.
        earlier = outcome.plan.warnings if outcome.actions else outcome.wanted.warnings
        outcome.plan = replace(plan, warnings=tuple(dict.fromkeys((*earlier, *plan.warnings))))
        if outcome.plan.missing:
            raise ContainerError("; ".join(outcome.plan.missing))

    def _run_steps(self, steps: Sequence[Step]) -> None:
        for position, step in enumerate(steps):
            if self._untried and isinstance(step, (Start, Restart)):
                self._on_trial, self._untried = True, False
            if isinstance(step, (RunBootstrap, RunCommand)):  # their failure is not that of the settings
                self._on_trial = False
            try:
                self._run_step(step)
            except (BerthError, OSError) as error:
                if not (isinstance(error, Ended) and self._ran_its_course(steps[position:])):
                    logs = self._context.logs
                    if logs and isinstance(step, (Wait, RunBootstrap, RunCommand)) and not self._is_up():
                        error.args = (logs.explain(describe(error)),)
                    self._recover(steps[position:], error)
                self._outcome.actions += filter(None, [step.action])
                return
            self._outcome.actions += filter(None, [step.action])

    def _run_step(self, step: Step) -> None:
        progress.at(self._outcome.wanted.name, re.sub("(?<=.)(?=[A-Z])", " ", type(step).__name__).lower())
        if isinstance(step, Destructive):
            guard.check(step.scope)
            self._end_pause()
        elif isinstance(step, Restart):
            self._begin_pause(step.stop, step.start)
        elif isinstance(step, Stop) and step.resume:
            self._begin_pause(step, step.resume)
        elif isinstance(step, Rename) and step.resume:
            context = self._context
            self._pause.enter_context(on_death(resume_script(step, context.location), keep_open=[context.lock]))
        if isinstance(step, Clone):
            self._clone(step)
            return
        # One that ran when it was observed has its storage already, and a refusal now would leave it down.
        first_start = isinstance(step, Start) and not self._actual.up
        with (
            sole_use(self._context.location, step.config) if isinstance(step, Start) and first_start else nullcontext()
        ):
            next(HANDLERS[kind] for kind in type(step).__mro__ if kind in HANDLERS)(step, self._context)
        if isinstance(step, (Start, Restart)) or (isinstance(step, Rename) and step.start):
            self._end_pause()
        elif isinstance(step, Rename):
            self._resume = step.resume

    def _begin_pause(self, stop: Stop, start: Start) -> None:
        context = self._context
        script = restart_script(context.location, stop_timeout=stop.timeout, stock_unit=context.stock_unit)
        self._pause.enter_context(on_death(script, keep_open=[context.lock]))
        self._resume = start

    def _end_pause(self) -> None:
        self._pause.close()
        self._resume = None

    def _is_up(self) -> bool:
        return find_instance(self._context.location) is not None

    def _clone(self, step: Clone) -> None:
        """The copy is a container like any other, with a plan and a lock of its own."""
        self._context.update_record(phase=READY)
        with lock_container(step.copy.location) as lock, error_context(f"its copy {step.copy.name}"):
            if isinstance(step, Copy):
                outcome = next(each for each in self._outcome.copies if each.wanted is step.copy)
                _Run(outcome, self._context.host, lock).create()
                return
            outcome = Outcome(step.copy, Actual(step.copy.location))
            _Run(outcome, self._context.host, lock).execute(plan_again=True)
        self._outcome.warnings += [f"its copy {step.copy.name}: {warning}" for warning in outcome.plan.warnings]
        self._outcome.details["cloned"] = True

    def _ran_its_course(self, left: Sequence[Step]) -> bool:
        """Whether an ephemeral container just did its job, and was gone before it was looked at."""
        settings = self._outcome.plan.settings
        changes = [step for step in left if step.action]
        only_started = len(changes) <= 1 and all(isinstance(step, Start) for step in changes)
        return settings is not None and is_ephemeral(settings.config) and only_started

    def _recover(self, left: Sequence[Step], error: Exception) -> NoReturn:
        """Undoes what the failed step, the first of those left, would otherwise leave behind, and raises its error."""
        if self._on_trial and isinstance(left[0], (Start, Restart, Wait)):
            raise ContainerError(f"{describe(error)}. {roll_back(self._actual, self._context)}") from None
        with on_error(lambda: self._start_again(left[0]), "Starting it again"), on_error(lambda: self._clean_up(left)):
            raise error

    def _clean_up(self, left: Sequence[Step]) -> None:
        step, context = left[0], self._context
        if isinstance(step, Create):
            observer = Observer([context.location], context.host)
            actual = observer.observe(context.location)
            if actual.record.phase == CREATING:
                self._run_step(plan_discard(actual, removal_facts(actual, context.host, observer)))
        elif isinstance(step, SetUpGuest) and self._actual.config:
            restore_settings(self._actual.config, self._actual.record, self._actual, context)
        elif isinstance(step, (WaitForAddress, RunBootstrap, RunCommand, Clone)):
            self._restore_state(left)

    def _start_again(self, failed: Step) -> None:
        if self._resume and not isinstance(failed, (Start, Restart)) and not self._is_up():
            self._run_steps([self._resume])

    def _restore_state(self, left: Sequence[Step]) -> None:
        """Puts the container in the state that it was taken out of for the work that failed."""
        final = [step for step in left if isinstance(step, (Start, Stop, Freeze))][-1:]
        if final and self._is_up() != isinstance(final[0], Start):
            self._run_steps(final)
