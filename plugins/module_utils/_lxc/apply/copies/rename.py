"""Gives a container another name. The folder goes last, so a run that is killed leaves the work to the next."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from shlex import quote

from ...._host.errors import on_error
from ...._host.files import read_text, rename, write_atomically
from ...._host.guardian import on_death
from ...location import Location
from ...record import write_record
from ...steps import Rename
from ...units import Unit
from .. import lifecycle
from ..context import Context
from ..creation.identity import name_script
from ..inside import prepare
from ..recovery import restart_script


def rename_container(step: Rename, context: Context) -> None:
    old, host = step.old, context.host
    config, timeout = old.config or step.new.config, step.stop.timeout
    stock = old.unit.stock_enabled or lifecycle.runs_under_stock_unit(old, host)
    ran = old.up or old.restart_pending
    if read_text(old.location.file("config")) != config.text:
        write_atomically(old.location.file("config"), config.text)
    restart = restart_script(old.location, stop_timeout=timeout, stock_unit=stock)
    start_again = partial(lifecycle.start, old.location, config, host, timeout=120, stock_unit=stock)
    with on_death(restart, keep_open=[context.lock]) if ran else nullcontext():
        with on_error(start_again, "Starting it again") if ran else nullcontext():
            if lifecycle.stop(old.location, host, timeout=timeout, stock_unit=stock):
                context.outcome.warnings.append(f"it did not shut down within {timeout:g} s and was killed")
            script = name_script(context.location.name, old.location.name)
            prepare(old.location, script, running=False, purpose="give it its new host name")
        write_record(old.location, step.new.record)
        lifecycle.install_unit(context.location, step.unit, step.new.unit)
        lifecycle.install_unit(old.location, old.unit, Unit())
        write_atomically(old.location.file("config"), step.new.config.text)
        rename(old.location.directory, context.location.directory)
    if step.start:
        lifecycle.start(context.location, step.start.config, host, timeout=step.start.timeout, stock_unit=stock)


def resume_script(step: Rename, location: Location) -> str:
    """The shell text that starts it under its new name, if it has got that."""
    unit = step.new.unit
    start = restart_script(
        location, stop_timeout=step.stop.timeout, stock_unit=unit.stock_enabled, own_unit=bool(unit.text)
    )
    return f"[ -e {quote(location.file('config'))} ] || exit\n{start}"
