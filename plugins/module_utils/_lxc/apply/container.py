"""Carries out one container's plan."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, Callable, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.commands import output_of
from ..._host.errors import BerthError, describe
from ..._host.files import write_atomically
from ..._host.processes import all_pids, command_line
from ..._host.waiting import wait_until
from ..cli import lxc, parse_error
from ..features.limits import live_writes
from ..features.network.guest import find_nameservers, fingerprint, setup_script, statics_of
from ..observe.containers import Actual, observe_one
from ..observe.host import Host
from ..observe.instances import find_instance
from ..outcome import Outcome
from ..plan.container import decide
from ..plan.existing import Plan, Step
from ..plan.settings import Settings, is_ephemeral
from ..record import READY, ContainerError, Record, read_record, write_record
from ..scripts import run_as_file
from .archive import archive
from .create import create
from .destroy import as_owner_of_ids, destroy, discard
from .inside import NoExitStatus, as_result, attach_command, prepare, run_script
from .lifecycle import install_unit, runs_under_stock_unit, start, stop
from .locks import turn_on
from .readiness import Ended, Watch

_BASH_OR_SH = '"$(command -v bash || echo /bin/sh)"'
_COMING_UP = (Step.START, Step.RESTART, Step.WAIT_ADDRESS, Step.WAIT_READY)


def converge(outcome: Outcome, host: Host) -> None:
    """Fills in the outcome, and raises nothing: one container's failure does not stop the others."""
    wanted = outcome.wanted
    try:
        with ExitStack() as held:
            lock = held.enter_context(turn_on(wanted.location)) if outcome.plan.changes else -1
            if wanted.source.clone_from and Step.CREATE in outcome.plan.steps:
                held.enter_context(turn_on(wanted.location.sibling(wanted.source.clone_from)))
            _Run(outcome, host, lock).execute()
    except Exception as error:
        outcome.fail(error)
    with suppress(BerthError, OSError):
        outcome.after = observe_one(wanted.location, host)


class _Run:
    def __init__(self, outcome: Outcome, host: Host, lock: int) -> None:
        self._outcome, self._host, self._lock = outcome, host, lock
        self._wanted = outcome.wanted
        self._actual = outcome.before
        self._location = outcome.before.location
        self._on_trial = False  # this run has started it with new settings, which have yet to prove themselves
        self._untried = False  # it has settings that no start has used yet
        self._stock_unit = False  # LXC's own lxc@NAME.service runs it

    def execute(self) -> None:
        if self._outcome.plan.changes:
            # Another run may have had its turn since the plan was made.
            self._plan_again()
            self._outcome.before = self._actual
        if Step.CREATE in self._plan.steps:
            self._take(self._plan.steps[: self._plan.steps.index(Step.CREATE) + 1])
            self._plan_again()  # only now is the template's config known
        if {Step.START, Step.RESTART, Step.STOP} & set(self._plan.steps) and self._plan.settings:
            self._stock_unit = self._plan.settings.unit.stock_enabled or runs_under_stock_unit(self._actual, self._host)
        self._untried = self._plan.previous is not None
        self._take(self._plan.steps)
        if self._actual.record.phase != READY and Step.CONFIGURE in self._plan.steps:
            self._note(phase=READY)

    @property
    def _plan(self) -> Plan:
        return self._outcome.plan

    @property
    def _settings(self) -> Settings:
        if self._plan.settings is None:
            raise ContainerError("it vanished while the task ran")
        return self._plan.settings

    def _observe(self) -> Actual:
        return observe_one(self._wanted.location, self._host, limits=bool(self._wanted.limits))

    def _plan_again(self) -> None:
        self._actual = self._observe()
        self._location = self._actual.location
        self._outcome.plan = decide(self._wanted, self._actual, self._host)
        if self._plan.missing:
            raise ContainerError("; ".join(self._plan.missing))

    def _take(self, steps: Sequence[Step]) -> None:
        for position, step in enumerate(steps):
            if self._untried and step in (Step.START, Step.RESTART):
                self._on_trial, self._untried = True, False
            try:
                self._handler(step)()
            except (BerthError, OSError) as error:
                if isinstance(error, Ended) and self._ran_its_course(steps[position:]):
                    self._outcome.actions += [step.value] * step.changes
                    return
                if self._on_trial and step in _COMING_UP:
                    raise ContainerError(f"{describe(error)}. {self._roll_back()}") from None
                if step is Step.SET_UP_GUEST and self._actual.config:
                    self._restore(self._actual.config, self._actual.record)
                if step in (Step.WAIT_ADDRESS, Step.BOOTSTRAP, Step.COMMAND, Step.CLONE):
                    self._settle(steps[position:])
                raise
            self._outcome.actions += [step.value] * step.changes

    def _handler(self, step: Step) -> Callable[[], None]:
        location, wanted, host = self._location, self._wanted, self._host
        handlers: dict[Step, Callable[[], None]] = {
            Step.DISCARD: lambda: discard(location, self._actual.record, host, lock=self._lock),
            Step.CREATE: lambda: create(wanted, host, lock=self._lock),
            Step.LIMIT: self._limit,
            Step.PREPARE_MOUNTS: self._prepare_mounts,
            Step.CONFIGURE: self._configure,
            Step.SET_UP_GUEST: lambda: self._set_up_guest(self._settings.config),
            Step.START: self._start,
            Step.RESTART: self._restart,
            Step.THAW: lambda: lxc("lxc-unfreeze", location),
            Step.WAIT_ADDRESS: lambda: self._watch().until_address(wanted.wait_for, self._settings.config),
            Step.BOOTSTRAP: self._bootstrap,
            Step.COMMAND: self._command,
            Step.WAIT_READY: lambda: self._watch().until_ready(wanted.wait_for, self._settings.config),
            Step.FREEZE: lambda: lxc("lxc-freeze", location),
            Step.STOP: self._stop,
            Step.CLONE: self._clone,
            Step.ARCHIVE: self._archive,
            Step.DESTROY: lambda: destroy(location, host, lock=self._lock),
        }
        return handlers[step]

    def _watch(self) -> Watch:
        return Watch(self._location, self._wanted.wait_for.timeout)

    def _note(self, **fields: Any) -> None:
        if os.path.exists(self._location.file("config")):  # an ephemeral container may be gone
            write_record(self._location, replace(read_record(self._location), **fields))

    def _limit(self) -> None:
        for file, value in self._plan.live_limits.items():
            lxc("lxc-cgroup", self._location, "--", file, value)
        live = self._observe().live_limits
        refused = live_writes(self._plan.live_limits, live, self._host.cgroups)
        if refused:
            raise ContainerError(f"the kernel did not take the new {', '.join(refused)}")

    def _prepare_mounts(self) -> None:
        for change in self._plan.mount_sources:
            if not os.path.exists(change.path):
                os.makedirs(change.path, mode=0o755, exist_ok=True)
            owner = ":".join("" if number < 0 else f"+{number}" for number in (change.uid, change.gid)).rstrip(":")
            output_of([*as_owner_of_ids(self._host), "chown", "--", owner, change.path])

    def _configure(self) -> None:
        settings, actual = self._settings, self._actual
        edited = actual.config is None or settings.config.lines != actual.config.lines
        # Checked before the run too, but a template or another run may have added to it since.
        problem = parse_error(settings.config) if edited else ""
        if problem:
            raise ContainerError(f"LXC refuses the new config, so the old one stays: {problem}")
        # The record first: a run that is killed after it must still know that a restart is due.
        if settings.record != actual.record:
            write_record(self._location, settings.record)
        if edited:
            write_atomically(self._location.file("config"), settings.config.text)
        install_unit(self._location, actual.unit, settings.unit)

    def _set_up_guest(self, config: LxcConfig) -> None:
        statics, instance = statics_of(config), find_instance(self._location)
        script = setup_script(statics, find_nameservers(statics))
        prepare(self._location, script, running=instance is not None, purpose="make it keep its static address")
        record = self._settings.record
        due = {"stale_instance": record.stale_instance, "loaded_config": record.loaded_config} if instance else {}
        self._note(guest_network=fingerprint(statics), **due)

    def _start(self) -> None:
        config = self._settings.config
        timeout = self._wanted.wait_for.timeout
        start(self._wanted.location, config, self._host, timeout=timeout, stock_unit=self._stock_unit)
        self._location = self._wanted.location
        if self._wanted.names_network:
            self._watch().until_static_addresses(config)
        record = read_record(self._location)
        if record.stale_instance or record.phase != READY:
            self._note(phase=READY, stale_instance="", loaded_config="")

    def _stop(self) -> None:
        if stop(self._location, self._host, timeout=self._wanted.stop_timeout, stock_unit=self._stock_unit):
            self._outcome.warnings.append(f"it did not shut down within {self._wanted.stop_timeout:g} s and was killed")

    def _restart(self) -> None:
        self._stop()
        self._start()

    def _bootstrap(self) -> None:
        bootstrap = self._wanted.bootstrap
        if bootstrap is None:
            return
        argv = attach_command(self._location, "berth-bootstrap")
        # The script of a run that was killed goes on by itself, and two at once would trip over each other.
        attach = argv[argv.index("lxc-attach") + 1 :]
        if not wait_until(
            lambda: all(command_line(pid)[1:] != attach for pid in all_pids()), timeout=bootstrap.timeout
        ):
            raise ContainerError("the bootstrap of an earlier run is still going on inside; end it, or restart it")
        self._run_inside("bootstrap", argv, bootstrap.shell_script(), bootstrap.timeout, bootstrap.secrets)
        self._note(bootstrap=bootstrap.digest)

    def _command(self) -> None:
        script = run_as_file(self._wanted.command, {}, shell=_BASH_OR_SH)
        self._run_inside("container_command", attach_command(self._location), script, self._wanted.command_timeout, ())

    def _run_inside(self, key: str, argv: list[str], script: str, timeout: float, secrets: Sequence[str]) -> None:
        self._on_trial = False
        try:
            done = run_script(argv, script, timeout=timeout, secrets=secrets)
        except NoExitStatus as error:
            raise ContainerError(f"the {key} {error}", **{key: error.details}) from None
        self._outcome.details[key] = as_result(done)
        if done.rc:
            output = (done.stderr.strip() or done.stdout.strip())[-1000:]
            raise ContainerError(f"the {key} exited with status {done.rc}{': ' if output else ''}{output}")

    def _clone(self) -> None:
        if self._wanted.clone is None:
            return
        if read_record(self._location).phase != READY:
            self._note(phase=READY)
        copy = Outcome(self._wanted.clone, Actual(self._wanted.clone.location), Plan((Step.CREATE,)))
        with turn_on(copy.wanted.location) as lock:
            _Run(copy, self._host, lock).execute()
        self._outcome.details["cloned"] = True

    def _archive(self) -> None:
        archive(self._observe(), self._wanted.archive, timeout=self._wanted.source.timeout)
        self._outcome.details["archive"] = self._wanted.archive

    def _ran_its_course(self, left: Sequence[Step]) -> bool:
        """An ephemeral container may do its job and be gone before it is looked at."""
        return is_ephemeral(self._settings.config) and [step for step in left if step.changes] in ([], [Step.START])

    def _settle(self, left: Sequence[Step]) -> None:
        """After failed work, puts the container in the state that it was taken out of for that work."""
        final = [step for step in left if step in (Step.START, Step.STOP, Step.FREEZE)][-1:]
        running = find_instance(self._location) is not None
        if final and running != (final == [Step.START]):
            with suppress(BerthError):
                self._take(final)

    def _restore(self, config: LxcConfig, record: Record) -> None:
        set_up_for = read_record(self._location).guest_network
        write_atomically(self._location.file("config"), config.text)
        write_record(self._location, replace(record, guest_network=set_up_for))
        install_unit(self._location, self._settings.unit, self._actual.unit)

    def _roll_back(self) -> str:
        previous, actual = self._plan.previous, self._actual
        if previous is None or is_ephemeral(previous):
            return "It is ephemeral, so there is nothing to go back to"
        self._outcome.actions.append("rolled_back")
        try:
            self._stop()
            self._restore(previous, actual.record.restarted())
            if read_record(self._location).guest_network not in ("", fingerprint(statics_of(previous))):
                self._set_up_guest(previous)
            if actual.up:
                timeout = max(60, self._wanted.wait_for.timeout)
                start(self._location, previous, self._host, timeout=timeout, stock_unit=self._stock_unit)
        except (BerthError, OSError) as error:
            return f"Going back to the old config failed too: {describe(error)}"
        self._outcome.details["rolled_back"] = True
        return "The old config was restored" + (" and started" if actual.up else "")
