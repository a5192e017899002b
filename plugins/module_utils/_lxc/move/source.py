"""The steps of a move on the host that the container leaves."""

from __future__ import annotations

import base64
import os
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from ..._formats.lxc_config import LxcConfig
from ..._host.commands import run
from ..._host.errors import option_name
from ..._host.paths import decode, encode
from .. import record
from ..apply.downtime import resume_script
from ..apply.landing import identity_of
from ..apply.runner import Job
from ..errors import ContainerError
from ..features.carrying import carry
from ..features.ephemeral import is_ephemeral
from ..features.startup import STARTUP
from ..hold import MOVED, MOVING, held, hold_of, released
from ..model import ABSENT, STOPPED, Actual, Copying, How
from ..move_journal import Journal, read_journal
from ..observe.containers import present_files
from ..observe.contents import has_files
from ..observe.data import mounted_data, observe_data, require_disk, with_running_mounts
from ..selection import copyable_config
from ..storage.base import Storage
from ..storage.copying import TAR_CREATE, Copier
from ..storage.directory import Directory
from ..storage.snapshots import snapshot_names
from ..storage.tarballs import origin_of
from ..storage.views import TOP, view
from ..units import stock_unit_name, unit_name
from .ids import check_before_copy
from .lease import Lease, is_handed_over, withdraw
from .model import COPIED, LEFT, NEEDED, MovedMount, Parcel
from .mounts import is_named, plan_mounts, shared_refusal
from .names import read_dns_names
from .side import TASK_STATES, Side
from .steps import RemoveJournal, WriteDeparture, WriteJournal, WriteSettings
from .transfer import as_script, senders, trees_of

_COPIER = Copier(timeout=3600)
_MOST_OWN_FILES = 8 * 1024 * 1024


class Source(Side):
    def offer(self) -> dict[str, Any]:
        """Checks that the container can leave, and describes it. Changes nothing."""
        actual = self.observe()
        if actual.state == ABSENT:
            require_disk(self.location.directory, self.location)
            return {"parcel": Parcel(Journal("", origin_of(self.location), self.request.to, finished=True)).packed()}
        journal = self._journal(actual) or self._new_journal(actual)
        if is_ephemeral(_config(actual)):
            raise ContainerError("the container is ephemeral, so the stop would delete it")
        rootfs, mounts = self._data(actual, is_leaving=not journal.finished)
        if self.request.remove_source and rootfs.below:
            raise ContainerError(
                f"the host has a disk mounted on {rootfs.directory}/{rootfs.below[0]}, whose files a removal would "
                f"delete; move the container without {option_name('remove_source')}, and remove it afterwards"
            )
        if self.request.remove_source:
            self.converge(state="absent", dry_run=True)
        parcel = replace(
            _parcel(actual, journal),
            size=_size_of(rootfs),
            disks=rootfs.below,
            mounts=tuple(_measured(mount)._asdict() for mount in mounts),
        )
        left = [f"the files of the mount {mount.source}" for mount in mounts if mount.role in (NEEDED, LEFT)]
        left += [f"the files of the mount {source}" for source in self._former_sources(actual)]
        left += [f"the snapshot {name}" for name in snapshot_names(self.location)]
        return {"parcel": parcel.packed(), "left_behind": [*dict.fromkeys(left)], "dns_names": read_dns_names(actual)}

    def send(self, offered: Parcel, since: float | None, *, shifts: bool) -> dict[str, Any]:
        """A pass while the container runs. If the target `shifts` the ids, what it would refuse is refused now."""
        trees = self._trees(self.observe(), offered)
        if shifts:
            check_before_copy(list(trees.values()), offered, _COPIER)
        with view({name: storage.layer for name, storage in trees.items()}, _COPIER) as inside:
            paths = (f"{TOP}/{name}/{path}" for name, storage in trees.items() for path in ("", *storage.below))
            mark = min(map(inside.copier.mark, paths))
        return {"changed": True, "mark": mark, "senders": [*map(as_script, senders(trees, since, live=True))]}

    def stop(self, offered: Parcel, since: float | None, token: str) -> dict[str, Any]:
        """Holds the container first, so that nothing starts it again, and stops it for the last pass."""
        lease = Lease(self.location, os.urandom(16).hex())
        with ExitStack() as leased:
            with self.locked() as job:
                actual = self.observe()
                self._trees(actual, offered)
                journal = replace(self._own_journal(actual, offered, token) or self._new_journal(actual), token=token)
                leased.enter_context(lease.taken(self._resume_script(actual, journal, job), self.request.resume_after))
                config = held(_config(actual), MOVING, journal.to)
                job.run([WriteJournal(journal), WriteSettings(config, actual.record)])
            self.converge(state="stopped", stop_timeout=self.request.stop_timeout)
            actual = self.observe()
            commands = senders(self._trees(actual, offered), since, live=False)
            return {
                "parcel": replace(_parcel(actual, journal), mounts=offered.mounts).packed(),
                "senders": [as_script(lease.holding(command)) for command in commands],
                "hand_over": as_script(lease.hand_over()),
            }

    def resume(self, offered: Parcel, token: str) -> dict[str, Any]:
        """Takes the move back. The caller knows that the target does not run the container."""
        with self.locked() as job:
            actual = self.observe()
            journal = self._own_journal(actual, offered, token)
            if journal is None:
                return {}
            withdraw(self.location)
            job.run([WriteSettings(released(_config(actual)), actual.record), RemoveJournal()])
        self.converge(state=TASK_STATES[journal.state], autostart=journal.autostart)
        return {}

    def finish(self) -> dict[str, Any]:
        """The target has the container, so the source's copy stays held for good, or is removed."""
        journal = self._journal(self.observe())
        if journal is None:
            return {}
        if not journal.finished:
            self.converge(state="stopped", autostart=False)
        with self.locked() as job:
            actual = self.observe()
            if not journal.finished:
                config = held(_config(actual), MOVED, journal.to)
                # The record loses what the target has taken over as options, which other containers here may now have.
                left = carry(Copying(How.MOVE, self.location.directory, config, actual.record, actual))
                job.run([WriteSettings(config, left.record), WriteJournal(replace(journal, finished=True))])
            if self.request.remove_source:
                job.run([WriteDeparture(journal.to)])
        if self.request.remove_source:
            self.converge(state="absent")
        return {"removed": self.request.remove_source}

    def _data(self, actual: Actual, *, is_leaving: bool = True) -> tuple[Storage, list[MovedMount]]:
        """The rootfs, and what becomes of each mount. Raises if data to be copied is not mounted, or is shared."""
        config, skipped = _config(actual), self.request.skip_mounts
        data = observe_data(self.location, config, actual.record)
        mounts = plan_mounts(data, actual.record, skipped)
        if is_leaving:
            left = (*actual.record.mounts_not_in_backup, *(m.target for m in data.mounts if is_named(m, skipped)))
            mounted_data(
                self.location, config, replace(actual.record, mounts_not_in_backup=left, mounts_in_snapshots=())
            )
            for mount in mounts:
                if mount.role == COPIED and (users := self.users_of(mount.source)):
                    raise ContainerError(shared_refusal(mount, users))
        return data.rootfs, mounts

    def _former_sources(self, actual: Actual) -> list[str]:
        """The sources that the container writes to only until a deferred restart, which the move is."""
        data = observe_data(self.location, _config(actual), actual.record)
        return [mount.source for mount in with_running_mounts(data, actual).mounts if mount not in data.mounts]

    def _trees(self, actual: Actual, offered: Parcel) -> dict[str, Storage]:
        """What a pass copies. The target has prepared for the mounts that were offered, and for no others."""
        rootfs, mounts = self._data(actual)
        if mounts != [mount._replace(has_files=False, size=0, identity="") for mount in offered.moved_mounts()]:
            raise ContainerError("the container's mounts have changed since the move began")
        for mount in offered.moved_mounts(COPIED):
            if identity_of(mount.real) != mount.identity:
                raise ContainerError(f"{mount.source} was unmounted or replaced since the move began")
        if gone := [path for path in offered.disks if path not in rootfs.below]:
            raise ContainerError(f"{rootfs.directory}/{gone[0]} was unmounted since the move began")
        return trees_of(rootfs, [Directory(mount.real) for mount in mounts if mount.role == COPIED])

    def _resume_script(self, actual: Actual, journal: Journal, job: Job) -> str:
        if journal.state == STOPPED:
            return ""
        job.downtime.manage(actual, stock_enabled=actual.unit.stock_enabled)
        stock = stock_unit_name(self.location) if job.downtime.stock_unit else ""
        unit = unit_name(self.location) if actual.unit.text else stock
        return resume_script(actual.location, journal.state, unit=unit, stop_timeout=self.request.stop_timeout)

    def _own_journal(self, actual: Actual, offered: Parcel, token: str) -> Journal | None:
        """Raises if another run has let the target start the container. This run has discarded the offered copy."""
        journal = self._journal(actual)
        is_known = journal is None or journal.token in (token, offered.journal.token)
        if journal and (journal.finished or (is_handed_over(self.location) and not is_known)):
            raise ContainerError(f"another run has handed the container over to {journal.to}, where it may be running")
        return journal

    def _journal(self, actual: Actual) -> Journal | None:
        """The journal of a move from here. A journal without a hold is of an arrival, or of a move that was undone."""
        hold = hold_of(actual.config, MOVING, MOVED)
        if hold and hold.subject != self.request.to:
            raise ContainerError(f"the container may run on {hold.subject}, as it is held: {hold}")
        return read_journal(actual.location) if hold else None

    def _new_journal(self, actual: Actual) -> Journal:
        copyable_config(actual)
        autostart = STARTUP.describe(actual, self.host.facts)["autostart"]
        return Journal(os.urandom(16).hex(), origin_of(self.location), self.request.to, actual.lasting_state, autostart)


def _config(actual: Actual) -> LxcConfig:
    return copyable_config(actual, MOVING, MOVED)


def _size_of(storage: Storage) -> int:
    with view({"tree": storage}, _COPIER) as inside:
        return inside.copier.size_of(f"{TOP}/tree")


def _measured(mount: MovedMount) -> MovedMount:
    if mount.role == COPIED:
        return mount._replace(size=_size_of(Directory(mount.real)), identity=identity_of(mount.real))
    return mount._replace(has_files=has_files(mount.real))


def _parcel(actual: Actual, journal: Journal) -> Parcel:
    location, config = actual.location, released(_config(actual))
    names = present_files(config, location.directory)
    packed = run([*TAR_CREATE, "--file=-", "-C", location.directory, "--", *names]) if names else None
    if packed and (packed.rc or len(packed.stdout) > _MOST_OWN_FILES):
        raise ContainerError(
            f"the container's files {', '.join(names)} cannot be read, or are over 8 MB: {packed.stderr}"
        )
    return Parcel(
        journal=journal,
        folder=location.directory,
        config=config.text,
        record=record.record_text(actual.record.restarted()),
        files=decode(base64.b64encode(encode(packed.stdout))) if packed else "",
        machine=os.uname().machine,
    )
