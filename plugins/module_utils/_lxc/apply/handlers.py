"""The handler and the undo of each kind of step. A handler that needs more than a few lines has its own file."""

from __future__ import annotations

from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, ContextManager, Iterator

from ..._host.commands import output_of
from ..._host.errors import BerthError
from ..._host.files import remove, write_atomically
from .. import steps
from ..cli import lxc, parse_error
from ..departure import departure_file
from ..errors import ContainerError
from ..features.bootstrap import RunBootstrap
from ..features.ephemeral import is_ephemeral
from ..features.limit_keys import live_writes
from ..features.rename import Rename, Resume, Suspend
from ..features.start_order import InstallBootOrder
from ..observe.containers import observe_one
from ..observe.instances import find_instance
from ..record import READY, write_record
from . import lifecycle, undo
from .bootstrap import run_bootstrap
from .context import Context
from .creation.create import create
from .destroy import destroy, discard
from .guest_network import set_up_guest
from .inside import attach_command, run_for_result
from .readiness import Ended, ReadinessWait
from .rename import rename_container, undo_rename
from .runner import Handler, Handlers
from .scripts import run_as_file
from .seeding import clear_spent_seeds, plant_seed
from .sole_use import sole_use

if TYPE_CHECKING:
    from ..plan.rebuild import ReplaceRootfs

_BASH_OR_SH = '"$(command -v bash || echo /bin/sh)"'


def _execute(step: steps.Execute, _context: Context) -> None:
    for argv in step.commands:
        output_of(argv)


def _limit(step: steps.Limit, context: Context) -> None:
    for file, value in step.writes.items():
        lxc("lxc-cgroup", context.location, "--", file, value)
    live = observe_one(context.location, context.host, limits=True).live_limits
    refused = live_writes(step.writes, live, context.host.cgroups)
    if refused:
        raise ContainerError(f"the kernel did not take the new {', '.join(refused)}")


def _configure(step: steps.Configure, context: Context) -> None:
    old, new, location = step.old, step.new, context.location
    edited = new.config.lines != old.config.lines
    # Checked before the run too, but a template or another run may have added to it since.
    problem = parse_error(new.config) if edited else ""
    if problem:
        raise ContainerError(f"LXC refuses the new config, so the old config stays: {problem}")
    # The record first: a run that is killed after it must still know that a restart is due.
    if new.record != old.record:
        write_record(location, new.record)
    if edited:
        write_atomically(location.file("config"), new.config.text)
    lifecycle.install_unit(location, old.unit, new.unit)
    if context.actual.new or context.outcome.plan.has(steps.Rebuild):
        from .lease_dns import set_up_dns  # compiled only for a new rootfs

        set_up_dns(new.config, context)


def _start(step: steps.Start, context: Context) -> None:
    location, downtime = context.outcome.location, context.downtime
    context.on_trial, context.untried = context.on_trial or context.untried, False
    # A container that ran when it was observed has its storage already, and a refusal now would leave it down.
    with nullcontext() if context.actual.up else sole_use(location, step.config), _unless_finished(context):
        if is_ephemeral(step.config):  # once it runs, LXC may be deleting its directory, and a new file would keep that
            _record_start(context)
        context.logs = lifecycle.start(
            location, step.config, context.host, timeout=step.timeout, stock_unit=downtime.stock_unit
        )
        downtime.location = location
        if step.awaits_static_addresses:
            ReadinessWait(location, step.timeout).until_static_addresses(step.config)
        _record_start(context)
    if not is_ephemeral(step.config):
        clear_spent_seeds(location)
    downtime.end()


def _record_start(context: Context) -> None:
    context.update_record(phase=READY, stale_instance="", loaded_config="")


def _stop(step: steps.Stop, context: Context) -> None:
    if step.resume:
        context.downtime.begin(step.resume, step.timeout)
    context.downtime.stop(step.timeout)


def _suspend(step: Suspend, context: Context) -> None:
    context.downtime.manage(step.container, stock_enabled=step.container.unit.stock_enabled)
    _stop(steps.Stop(step.timeout, step.container.lasting_state), context)


def _resume(_step: Resume, context: Context) -> None:
    context.downtime.resume(context.outcome.wanted.wait_for.timeout)


def _restart(step: steps.Restart, context: Context) -> None:
    context.on_trial = context.on_trial or context.untried
    _stop(step.stop, context)
    _start(step.start, context)


def _wait_for_address(step: steps.Wait, context: Context) -> None:
    with _inside(context):
        ReadinessWait(context.location, step.wait.timeout).until_address(step.wait, step.config)


def _wait_until_ready(step: steps.Wait, context: Context) -> None:
    with _inside(context):
        ReadinessWait(context.location, step.wait.timeout).until_ready(step.wait, step.config)


def _run_bootstrap(step: RunBootstrap, context: Context) -> None:
    context.on_trial = False  # a script's failure is not the fault of the settings
    with _inside(context):
        run_bootstrap(step, context)


def _run_command(step: steps.RunCommand, context: Context) -> None:
    context.on_trial = False
    script = run_as_file(step.script, {}, shell=_BASH_OR_SH)
    with _inside(context):
        run_for_result(
            "container_command", attach_command(context.location), script, context.outcome.details, timeout=step.timeout
        )


def _archive(step: steps.Archive, context: Context) -> None:
    from .copies.archive import archive  # tarfile is slow to import

    archive(step, context)


@contextmanager
def _inside(context: Context) -> Iterator[None]:
    """For work that needs the container running. If the container has stopped, the error says why."""
    try:
        with _unless_finished(context):
            yield
    except BerthError as error:
        if context.logs and find_instance(context.location) is None:
            error.args = (context.logs.explain(str(error)),)
        raise


def _unless_finished(context: Context) -> ContextManager[None]:
    """An ephemeral container may do its job, and be gone before it is looked at."""
    settings = context.outcome.plan.settings
    may_end = settings and is_ephemeral(settings.config) and not any(step.action for step in context.later_steps)
    return suppress(Ended) if may_end else nullcontext()


def _clear_arrival(_step: steps.ClearArrival, context: Context) -> None:
    from .landing import clear_landing  # compiled only for this

    clear_landing(context.location)


def _convert(step: steps.ConversionStep, context: Context) -> None:
    from . import conversion  # compiled only for this

    conversion.HANDLERS[type(step)](step, context)


def _rebuild(step: ReplaceRootfs, context: Context) -> None:
    from .rebuild import rebuild  # compiled only for this

    rebuild(step, context)


def _grant_ids(step: steps.GrantIds, context: Context) -> None:
    from .id_ranges import provide_ids  # compiled only for this

    provide_ids(step, context)


HANDLERS: Handlers = {
    steps.GrantIds: Handler(_grant_ids),
    steps.ConversionStep: Handler(_convert),
    steps.Rebuild: Handler(_rebuild),
    steps.ClearArrival: Handler(_clear_arrival),
    steps.ForgetDeparture: Handler(lambda _step, context: remove(departure_file(context.location))),
    steps.Discard: Handler(discard),
    steps.Create: Handler(create, undo.discard_incomplete),
    Suspend: Handler(_suspend),
    Rename: Handler(rename_container, undo_rename),
    Resume: Handler(_resume),
    steps.Execute: Handler(_execute),
    steps.PlantSeed: Handler(plant_seed),
    steps.Limit: Handler(_limit),
    InstallBootOrder: Handler(lambda _step, _context: lifecycle.install_boot_order()),
    steps.Configure: Handler(_configure),
    steps.SetUpGuest: Handler(set_up_guest, undo.restore_settings),
    steps.Start: Handler(_start, undo.roll_back),
    steps.Restart: Handler(_restart, undo.roll_back),
    steps.Thaw: Handler(lambda _step, context: lxc("lxc-unfreeze", context.location)),
    steps.WaitForAddress: Handler(_wait_for_address, undo.roll_back_or_finish),
    RunBootstrap: Handler(_run_bootstrap, undo.reach_final_state),
    steps.RunCommand: Handler(_run_command, undo.reach_final_state),
    steps.WaitUntilReady: Handler(_wait_until_ready, undo.roll_back),
    steps.Freeze: Handler(lambda _step, context: lxc("lxc-freeze", context.location)),
    steps.Stop: Handler(_stop),
    steps.Archive: Handler(_archive),
    steps.Destroy: Handler(destroy),
}
