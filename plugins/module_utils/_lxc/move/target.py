"""The steps of a move on the host that the container comes to."""

from __future__ import annotations

import os
from typing import Any, Iterator

from ..._host.errors import option_name
from ..._host.paths import exists
from ..apply.copies.workspace import Workspace
from ..cli import parse_error
from ..errors import ContainerError
from ..hold import hold_of
from ..location import Location
from ..model import ABSENT, STOPPED, Actual, Carried
from ..observe.facts import claim_facts, observe
from ..observe.host import Host
from ..observe.ids import missing_ids
from ..observe.saved import parse_saved
from ..options.layers import merged_options
from ..options.wanted import parse_containers
from ..plan.claims import claims_of
from ..record import CREATING, parse_record
from ..relocation import root_of, without_own_includes
from ..storage.directory import Directory
from ..storage.tarballs import origin_of
from .model import Parcel, read_journal
from .plan import TargetFacts, moved, needed_paths, refusals
from .side import TASK_STATES, Side
from .steps import CreateDirectory, UnpackFiles, Verify, WriteSettings
from .transfer import receiver


class Target(Side):
    def prepare(self, parcel: Parcel) -> dict[str, Any]:
        """Checks that the container can run here, and creates its directory. It is incomplete until `start`."""
        location, journal, to = self.location, parcel.journal, self.request.to
        actual, own = self.observe(), read_journal(location)
        # The source's own directory may be here too, under another name of the inventory.
        is_source = origin_of(actual.location) == journal.source and hold_of(actual.config)
        ours = own is not None and own.source == journal.source and not is_source
        if own and ours and actual.record.phase != CREATING and journal.token in (own.token, ""):
            # A run was interrupted after the step `start` had begun, or has ended. There may be new data by now.
            if not journal.finished:
                self._run(parcel)
            return {"arrived": True, "changed": not journal.finished}
        if journal.finished:
            raise ContainerError(f"the container is not on the source, and {to} has not received it from there")
        leftover = ours and actual.record.phase == CREATING
        if (actual.state != ABSENT or actual.files) and not leftover:
            raise ContainerError(f"{to} has {location.directory} already; remove that with state: absent")
        carried = _moved(parcel, location)
        problems = list(_problems(carried, parcel, location, self.host))
        if problems:
            raise ContainerError(f"the container cannot run on {to}: {'; '.join(problems)}")
        if leftover:
            self.converge(state="absent")
        Workspace(location.lxc_path).check_room(parcel.size)
        with self.locked() as job:
            job.run([CreateDirectory(journal, root_of(carried.config))])
        transfer = {"move_id": journal.token, "receiver": receiver(Directory(location.file("rootfs")))}
        return {"arrived": False, **({} if self.host.predicting else transfer)}

    def start(self, parcel: Parcel) -> dict[str, Any]:
        """Completes the container, with the config that it had at its stop, and proves that it runs."""
        with self.locked() as job:
            own, carried = read_journal(self.location), _moved(parcel, self.location)
            if own is None or own.token != parcel.journal.token:
                raise ContainerError(f"{self.location.directory} was removed or replaced during the copy")
            job.run([UnpackFiles(parcel.files), WriteSettings(carried.config, carried.record)])
        self._run(parcel)
        return {}

    def abort(self, token: str) -> dict[str, Any]:
        """Removes what this move has brought. Once this step has succeeded, the container does not run here."""
        own = read_journal(self.location)
        if own and own.token == token:
            self.converge(state="absent", protected=False, stop_timeout=0)
        return {}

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
    yield from missing_ids(config)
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
    )
    yield from refusals(wanted, carried, parcel.machine, found)
