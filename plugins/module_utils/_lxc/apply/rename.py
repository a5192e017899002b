"""Renames a stopped container. The directory is renamed last, so the next run can finish a killed rename."""

from __future__ import annotations

from ..._host.files import rename, write_atomically
from ..._host.paths import exists
from ..features.rename import Rename
from ..ids import IdMap
from ..location import Location
from ..observe.containers import observe_one
from ..record import write_record
from ..units import Unit
from .context import Context
from .creation.identity import name_script
from .inside import prepare
from .lifecycle import install_unit


def rename_container(step: Rename, context: Context) -> None:
    old, new = step.old, context.outcome.location
    _write_old_config(step)  # a killed run may have written the new paths already
    prepare(old.location, name_script(new.name, old.location.name), running=False, purpose="set the new host name")
    if step.resumes:
        context.downtime.follow(new, own_unit=bool(step.new.unit.text))
    write_record(old.location, step.new.record)
    install_unit(new, step.unit, step.new.unit)
    install_unit(old.location, old.unit, Unit())
    write_atomically(old.location.file("config"), step.new.config.text)
    _give_range_to(new, step)
    rename(old.location.directory, new.directory)
    context.downtime.location = new
    if not step.resumes:
        context.downtime.end()


def undo_rename(step: Rename, context: Context) -> None:
    """Makes the container startable under its old name again."""
    old, new = step.old, context.outcome.location
    if exists(old.location.directory):
        _write_old_config(step)
        install_unit(old.location, observe_one(old.location, context.host).unit, old.unit)
        install_unit(new, observe_one(new, context.host).unit, step.unit)
        _give_range_to(old.location, step)


def _give_range_to(location: Location, step: Rename) -> None:
    if step.new.record.isolated:
        from .id_ranges import note_isolated  # compiled only for this

        note_isolated(location, IdMap.of(step.new.config))


def _write_old_config(step: Rename) -> None:
    if step.old.config:
        write_atomically(step.old.location.file("config"), step.old.config.text)
