"""The steps that a move takes on one host, under the container's lock, and their handlers."""

from __future__ import annotations

import base64
import os
from dataclasses import dataclass, replace

from ..._formats.lxc_config import LxcConfig
from ..._host.commands import output_of
from ..._host.files import make_directories, remove, write_atomically
from ..._host.paths import encode
from ..apply.id_ranges import provide_ids
from ..apply.landing import clear_landing, create_staging, place
from ..apply.readiness import ReadinessWait
from ..apply.runner import Handler, Handlers, Job
from ..departure import Departure, write_departure
from ..ids import IdMap
from ..move_journal import FILE, Journal, write_journal
from ..record import CREATING, Record, write_record
from ..steps import GrantIds, Step
from ..storage.copying import TAR_EXTRACT, Copier
from ..storage.shifting import Tree, give_directory, shift


@dataclass(frozen=True)
class WriteJournal(Step):
    action = "noted"
    journal: Journal


class RemoveJournal(Step):
    pass


@dataclass(frozen=True)
class WriteSettings(Step):
    """The config comes first: a container counts as complete only once its record says so."""

    action = "configured"
    config: LxcConfig
    record: Record


@dataclass(frozen=True)
class CreateDirectory(Step):
    """Creates the directory of a container that is yet to be filled, and the staging directories of its mounts."""

    action = "created"
    journal: Journal
    owner: int


@dataclass(frozen=True)
class UnpackFiles(Step):
    """Unpacks the files that the config names, and writes all that has arrived to disk."""

    tarball: str  # in Base64


@dataclass(frozen=True)
class ShiftArrival(Step):
    """Gives the files that have arrived the ids that the container gets on this host."""

    trees: tuple[Tree, ...]
    id_map: IdMap


@dataclass(frozen=True)
class PlaceMounts(Step):
    """Moves the files of the mounts into their sources, and writes them to disk."""

    journal: Journal


@dataclass(frozen=True)
class ClearMounts(Step):
    has_run: bool


@dataclass(frozen=True)
class WriteDeparture(Step):
    to: str


@dataclass(frozen=True)
class Verify(Step):
    command: str
    timeout: float


def _write_settings(step: WriteSettings, job: Job) -> None:
    write_atomically(job.outcome.location.file("config"), step.config.text)
    write_record(job.outcome.location, step.record)


def _create_directory(step: CreateDirectory, job: Job) -> None:
    location = job.outcome.location
    make_directories(location.lxc_path, mode=0o755)
    os.mkdir(encode(location.directory), 0o770)
    write_record(location, Record(created=True, phase=CREATING))
    write_journal(location, step.journal)
    os.chown(encode(location.directory), step.owner, -1)
    make_directories(location.file("rootfs"))
    create_staging(step.journal.landing)


def _place_mounts(step: PlaceMounts, job: Job) -> None:
    location, copier, landing = job.outcome.location, Copier(timeout=3600), step.journal.landing
    for staging in landing.staging:
        copier.flush(staging)
    place(landing, lambda now: write_journal(location, replace(step.journal, landing=now)))
    for source in landing.sources:
        copier.flush(source)


def _shift_arrival(step: ShiftArrival, job: Job) -> None:
    for tree in step.trees:
        shift(tree, Copier(3600, [job.lock]))
    give_directory(job.outcome.location, step.id_map)


def _unpack_files(step: UnpackFiles, job: Job) -> None:
    directory = job.outcome.location.directory
    if step.tarball:
        output_of([*TAR_EXTRACT, "--file=-", "-C", directory], stdin=base64.b64decode(step.tarball))
    Copier(timeout=3600).flush(directory)


def _verify(step: Verify, job: Job) -> None:
    ReadinessWait(job.outcome.location, step.timeout).until_succeeds(step.command, option="verify_command")


HANDLERS: Handlers = {
    WriteJournal: Handler(lambda step, job: write_journal(job.outcome.location, step.journal)),
    RemoveJournal: Handler(lambda _step, job: remove(job.outcome.location.file(FILE))),
    WriteSettings: Handler(_write_settings),
    CreateDirectory: Handler(_create_directory),
    UnpackFiles: Handler(_unpack_files),
    ShiftArrival: Handler(_shift_arrival),
    GrantIds: Handler(provide_ids),
    PlaceMounts: Handler(_place_mounts),
    ClearMounts: Handler(lambda step, job: clear_landing(job.outcome.location, has_run=step.has_run)),
    WriteDeparture: Handler(lambda step, job: write_departure(job.outcome.location, Departure(step.to))),
    Verify: Handler(_verify),
}
