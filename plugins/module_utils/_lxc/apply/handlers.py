"""The function that carries out each kind of step. One that needs more than a few lines has its own file."""

from __future__ import annotations

from typing import Any, Callable

from ..._host.commands import output_of
from ..._host.files import write_atomically
from .. import steps
from ..cli import lxc, parse_error
from ..errors import ContainerError
from ..features.bootstrap import RunBootstrap
from ..features.ephemeral import is_ephemeral
from ..features.limit_keys import live_writes
from ..features.start_order import InstallBootOrder
from ..observe.containers import observe_one
from ..record import READY, write_record
from . import lifecycle
from .archive import archive
from .bootstrap import run_bootstrap
from .context import Context
from .copies.rename import rename_container
from .creation.create import create
from .destroy import destroy, discard
from .guest_network import set_up_guest
from .inside import attach_command, run_for_result
from .readiness import ReadinessWait
from .scripts import run_as_file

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
        raise ContainerError(f"LXC refuses the new config, so the old one stays: {problem}")
    # The record first: a run that is killed after it must still know that a restart is due.
    if new.record != old.record:
        write_record(location, new.record)
    if edited:
        write_atomically(location.file("config"), new.config.text)
    lifecycle.install_unit(location, old.unit, new.unit)


def _start(step: steps.Start, context: Context) -> None:
    location = context.outcome.wanted.location
    if is_ephemeral(step.config):  # once it runs, LXC may be deleting its folder, and a new file would keep that
        _record_start(context)
    context.logs = lifecycle.start(
        location, step.config, context.host, timeout=step.timeout, stock_unit=context.stock_unit
    )
    context.location = location
    if step.awaits_static_addresses:
        ReadinessWait(location, step.timeout).until_static_addresses(step.config)
    _record_start(context)


def _record_start(context: Context) -> None:
    context.update_record(phase=READY, stale_instance="", loaded_config="")


def _stop(step: steps.Stop, context: Context) -> None:
    if lifecycle.stop(context.location, context.host, timeout=step.timeout, stock_unit=context.stock_unit):
        context.outcome.warnings.append(f"it did not shut down within {step.timeout:g} s and was killed")


def _restart(step: steps.Restart, context: Context) -> None:
    _stop(step.stop, context)
    _start(step.start, context)


def _wait_for_address(step: steps.Wait, context: Context) -> None:
    ReadinessWait(context.location, step.wait.timeout).until_address(step.wait, step.config)


def _wait_until_ready(step: steps.Wait, context: Context) -> None:
    ReadinessWait(context.location, step.wait.timeout).until_ready(step.wait, step.config)


def _run_command(step: steps.RunCommand, context: Context) -> None:
    script = run_as_file(step.script, {}, shell=_BASH_OR_SH)
    run_for_result("container_command", attach_command(context.location), script, context, timeout=step.timeout)


HANDLERS: dict[type[steps.Step], Callable[[Any, Context], None]] = {
    steps.Discard: discard,
    steps.Create: create,
    steps.Rename: rename_container,
    steps.Execute: _execute,
    steps.Limit: _limit,
    InstallBootOrder: lambda _step, _context: lifecycle.install_boot_order(),
    steps.Configure: _configure,
    steps.SetUpGuest: set_up_guest,
    steps.Start: _start,
    steps.Restart: _restart,
    steps.Thaw: lambda _step, context: lxc("lxc-unfreeze", context.location),
    steps.WaitForAddress: _wait_for_address,
    RunBootstrap: run_bootstrap,
    steps.RunCommand: _run_command,
    steps.WaitUntilReady: _wait_until_ready,
    steps.Freeze: lambda _step, context: lxc("lxc-freeze", context.location),
    steps.Stop: _stop,
    steps.Archive: archive,
    steps.Destroy: destroy,
}
