"""Runs the steps of one container, for any module, and undoes a step that fails."""

from __future__ import annotations

import re
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence, Type

from ..._host import guard, progress
from ..._host.errors import on_error
from ..batch import Entry
from ..observe.host import Host
from ..steps import Step
from .downtime import Downtime
from .locks import lock_container


class Handler(NamedTuple):
    """How one kind of step is carried out. Both functions take the step and the job."""

    run: Callable[[Any, Any], object]
    undo: Callable[[Any, Any], object] = lambda _step, _job: None  # called if `run` fails


Handlers = Mapping[Type[Step], Handler]


@dataclass
class Job:
    """The work on one container, under its lock. Every handler gets the job beside its step."""

    outcome: Entry
    host: Host
    lock: int  # long-running tools inherit it: if this process is killed, the next run waits for them
    handlers: Handlers
    downtime: Downtime = field(init=False)
    later_steps: Sequence[Step] = field(init=False, default=())  # after the step that is running

    def __post_init__(self) -> None:
        self.downtime = Downtime(self.outcome, self.host, self.lock)

    def run(self, steps: Sequence[Step]) -> None:
        """Runs the steps in order, and records each in the outcome. Check mode only records them."""
        for position, step in enumerate(steps):
            self.later_steps = steps[position + 1 :]
            if not self.host.predicting:
                self.run_step(step)
            self.outcome.actions += filter(None, [step.action])
            step.report(self.outcome.details)

    def run_step(self, step: Step) -> None:
        progress.at(self.outcome.location.name, re.sub("(?<=.)(?=[A-Z])", " ", type(step).__name__).lower())
        handler = next(self.handlers[kind] for kind in type(step).__mro__ if kind in self.handlers)
        for scope in step.scopes():
            guard.check(scope)
        with on_error(partial(handler.undo, step, self)):
            handler.run(step, self)


@contextmanager
def locked_job(outcome: Entry, host: Host, handlers: Handlers) -> Iterator[Job]:
    """A job that holds the container's lock. Check mode takes no lock."""
    with nullcontext(-1) if host.predicting else lock_container(outcome.location) as lock:
        job = Job(outcome, host, lock, handlers)
        with job.downtime.guarding():
            yield job
