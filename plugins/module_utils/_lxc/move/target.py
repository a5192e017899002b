"""The steps of a move on the host that the container comes to."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any, Collection, Iterator, Mapping

from ..._host.errors import option_name
from ..._host.files import remove
from ..._host.mounts import read_mounts
from ..._host.paths import exists, is_within, real_path
from ..._host.places import locate
from ..apply.landing import files_in, identity_of, own_paths, plan_landing, staged_trees
from ..apply.mount_access import access_refusals
from ..cli import parse_error
from ..departure import departure_file
from ..errors import ContainerError
from ..hold import FILLING, MOVED, MOVING, held, hold_of
from ..ids import IdMap
from ..location import Location
from ..model import ABSENT, STOPPED, Actual, Carried, Source
from ..move_journal import FILE, read_journal
from ..observe.contents import has_files
from ..observe.conversion import observe_arrival
from ..observe.data import require_disk
from ..observe.facts import claim_facts, observe
from ..observe.host import Host
from ..observe.saved import parse_saved
from ..options.layers import merged_options
from ..options.wanted import parse_containers
from ..plan.claims import claims_of
from ..plan.mount_access import arriving_mounts
from ..plan.new_ids import NewIds, arrival_ids, missing_ids, with_ids
from ..record import CREATING, parse_record
from ..relocation import root_of, without_own_includes
from ..storage.directory import Directory
from ..storage.room import Room
from ..storage.tarballs import origin_of
from .ids import trees_to_shift
from .model import COPIED, WITHIN, MovedMount, Parcel
from .mounts import Destination, mount_refusals, mount_warnings
from .plan import TargetFacts, moved, needed_paths, refusals
from .side import TASK_STATES, Side
from .steps import (
    ClearMounts,
    CreateDirectory,
    PlaceMounts,
    ShiftArrival,
    UnpackFiles,
    Verify,
    WriteJournal,
    WriteSettings,
)
from .transfer import receiver, trees_of


class Target(Side):
    def prepare(self, parcel: Parcel) -> dict[str, Any]:
        """Checks that the container can run here, and creates its directory. It is incomplete until `start`."""
        location, journal, to = self.location, parcel.journal, self.request.to
        require_disk(location.directory, location, below=True)
        actual, own = self.observe(), read_journal(location)
        # The source's own directory may be here too, under another name of the inventory.
        is_source = origin_of(actual.location) == journal.source and hold_of(actual.config, MOVING, MOVED)
        own = own if own and own.source == journal.source and not is_source else None
        leftover = own if own and (actual.record.phase == CREATING or not own.token) else None
        if own and not leftover and journal.token in (own.token, ""):
            # A run was interrupted after the step `start` had begun, or has ended. There may be new data by now.
            if not journal.finished:
                self._run(parcel)
            return {"arrived": True, "changed": not journal.finished}
        if journal.finished:
            raise ContainerError(f"the container is not on the source, and {to} has not received it from there")
        if (actual.state != ABSENT or actual.files) and not leftover:
            raise ContainerError(f"{to} has {location.directory} already; remove that with state: absent")
        carried, old, ids = self._arriving(parcel)
        found = self._destinations(parcel, own_paths(leftover.landing) if leftover else ())
        problems = [*_problems(carried, parcel, location, self.host), *mount_refusals(found, location.key)]
        problems += () if ids.grants else missing_ids(ids.id_map, self.host.facts.ids)
        filled = [_source_here(mount, parcel, location) for mount in parcel.moved_mounts(COPIED)]
        problems += access_refusals(arriving_mounts(carried.config, old, location, filled), location)
        if problems:
            raise ContainerError(f"the container cannot run on {to}: {'; '.join(problems)}")
        self.outcome.warnings += mount_warnings(found)
        if leftover:
            self._discard(leftover.token, may_have_run=False)
        # Each attempt has its own token, so that no late step of an earlier attempt fits this copy.
        token, copied = os.urandom(16).hex(), parcel.moved_mounts(COPIED)
        landing = plan_landing([found[mount].real for mount in copied], token)
        sizes = {location.lxc_path: parcel.size, **{path: m.size for path, m in zip(landing.staging, copied)}}
        _check_room(sizes, shifts=ids.id_map != old)
        with self.locked() as job:
            job.run([CreateDirectory(replace(journal, token=token, landing=landing), root_of(carried.config))])
        trees = trees_of(Directory(location.file("rootfs")), [*map(Directory, staged_trees(landing))])
        transfer = {"move_id": token, "receiver": receiver(trees, location.file(FILE), token)}
        return {"arrived": False, "shifts": ids.id_map != old, **({} if self.host.predicting else transfer)}

    def start(self, parcel: Parcel) -> dict[str, Any]:
        """Completes the container, with the config that it had at its stop, and proves that it runs."""
        with self.locked() as job:
            own, (carried, old, ids) = read_journal(self.location), self._arriving(parcel)
            if own is None or own.token != parcel.journal.token:
                raise ContainerError(f"{self.location.directory} was removed or replaced during the copy")
            found = self._destinations(parcel, own.landing.staging)
            problems = list(mount_refusals(found, self.location.key))
            if tuple(found[mount].real for mount in parcel.moved_mounts(COPIED)) != own.landing.sources:
                problems.append("a symlink now leads a mount's source elsewhere")
            if problems:
                raise ContainerError(f"the target has changed during the copy: {'; '.join(problems)}")
            if ids.id_map != old:
                staged = [*map(Directory, staged_trees(own.landing))]
                trees = trees_to_shift(Directory(self.location.file("rootfs")), staged, parcel, ids.id_map)
                job.run([ShiftArrival(trees, ids.id_map)])
            job.run([ids.granting])
            job.run([UnpackFiles(parcel.files), PlaceMounts(own), WriteSettings(carried.config, carried.record)])
        self._run(parcel)
        return {}

    def abort(self, token: str) -> dict[str, Any]:
        """Removes what this move has brought. Once this step has succeeded, this copy does not run here."""
        own = read_journal(self.location)
        if own and own.token == token:
            self._discard(token, may_have_run=True)
        return {}

    def _arriving(self, parcel: Parcel) -> tuple[Carried, IdMap, NewIds]:
        """The container's settings here, the id map that its files arrive with, and the ids that it gets."""
        carried = _moved(parcel, self.location)
        old = IdMap.of(carried.config)
        facts = observe_arrival(Source(), old, self.location, self.host, isolated=carried.record.isolated)
        ids = arrival_ids(Source(), old, facts, self.host.facts)
        return carried._replace(config=with_ids(carried.config, ids.id_map)), old, ids

    def _discard(self, token: str, *, may_have_run: bool) -> None:
        """Gives the copy up first, so that nothing starts it while its files are deleted."""
        with self.locked() as job:
            actual, own = self.observe(), read_journal(self.location)
            is_complete = actual.record.phase != CREATING
            if own is None or own.token != token or (is_complete and token and not may_have_run):
                raise ContainerError("another run is moving the container, and has changed the copy on the target")
            job.run([WriteJournal(replace(own, token=""))])
            if actual.config:
                job.run([WriteSettings(held(actual.config, FILLING), actual.record)])
        if is_complete and actual.config:
            self.converge(state="stopped", stop_timeout=0)
        with self.locked() as job:
            job.run([ClearMounts(has_run=is_complete and may_have_run)])
        self.converge(state="absent", protected=False, stop_timeout=0)

    def _destinations(self, parcel: Parcel, own: Collection[str]) -> dict[MovedMount, Destination]:
        """Looks at the source of each mount, without the paths that are the move's `own`."""
        paths = {mount: _source_here(mount, parcel, self.location) for mount in parcel.moved_mounts()}
        for mount, path in paths.items():
            require_disk(path, self.location, below=mount.role == COPIED)
        reals = {mount: real_path(path) for mount, path in paths.items()}
        filled, own = [reals[mount] for mount in parcel.moved_mounts(COPIED)], frozenset(own)
        found = {mount: Destination(real, has_files(real)) for mount, real in reals.items() if mount.role != COPIED}
        for mount in parcel.moved_mounts(COPIED):
            real = reals[mount]
            found[mount] = Destination(real, bool(files_in(real, filled, own)), self.users_of(real), identity_of(real))
        return found

    def _run(self, parcel: Parcel) -> None:
        """Brings the container to the state that it had on the source. A frozen container is verified first."""
        request, state = self.request, parcel.journal.state
        options = {**_moved(parcel, self.location).options, "autostart": parcel.journal.autostart}
        options["wait_for"] = {"timeout": request.verify_timeout}
        if request.verify_command and state == STOPPED:
            self.outcome.warnings.append(f"the container stays stopped, so {option_name('verify_command')} was not run")
        elif request.verify_command:
            self.converge(state="started", **options)
            with self.locked() as job:
                job.run([Verify(request.verify_command, request.verify_timeout)])
        self.converge(state=TASK_STATES[state], **options)
        if not self.host.predicting:
            remove(departure_file(self.location))  # the container has come back


def _source_here(mount: MovedMount, parcel: Parcel, location: Location) -> str:
    """A source in the container's directory follows the directory."""
    inside = is_within(mount.source, parcel.folder)
    return location.directory + mount.source[len(parcel.folder) :] if inside else mount.source


def _check_room(sizes: Mapping[str, int], *, shifts: bool) -> None:
    """`sizes` has the bytes that each path is to get. Paths on one file system share its room.

    A shift needs a second copy of one tree at a time.
    """
    mounts = read_mounts(os.getpid())
    devices = {path: locate(path, mounts).device for path in sizes}
    for device, path in {device: path for path, device in devices.items()}.items():
        here = [size for other, size in sizes.items() if devices[other] == device]
        Room.at(path).check(sum(here) + (max(here) if shifts else 0))


def _moved(parcel: Parcel, location: Location) -> Carried:
    config, record = parse_saved(parcel.config, parcel.folder), parse_record(parcel.record, "the container's record")
    return moved(parcel.folder, config, record, location)


def _problems(carried: Carried, parcel: Parcel, location: Location, host: Host) -> Iterator[str]:
    if host.lxc_missing:
        yield host.lxc_missing
        return
    config = carried.config
    if problem := parse_error(without_own_includes(config, location.directory)):
        yield f"LXC cannot load the config: {problem}"
    source = Actual(location, config, parse_record(parcel.record, "the container's record"))
    everyone = claim_facts(host, {claim.kind for claim in claims_of(source)})
    # The two hosts of the inventory may be one, with a directory of containers for each.
    others = tuple(each for each in everyone.containers if origin_of(each.location) != parcel.journal.source)
    params = {"name": location.name, "lxc_path": location.lxc_path, **carried.options}
    (wanted,) = parse_containers(merged_options(params), host.default_path)
    found = TargetFacts(
        machine=os.uname().machine,
        facts=observe(wanted, host)[1],
        claims=everyone._replace(containers=others),
        existing=frozenset(filter(exists, needed_paths(carried, location))),
        copied=[_source_here(mount, parcel, location) for mount in parcel.moved_mounts(COPIED, WITHIN)],
    )
    yield from refusals(wanted, carried, parcel.machine, found)
