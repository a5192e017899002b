"""Grants ranges of ids to root, and notes where isolated containers are."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Sequence

from ..._host import stored
from ..._host.commands import output_of
from ..._host.files import make_directories, write_atomically
from ..._host.paths import exists
from ..ids import Extent, IdMap, granted_note
from ..location import Location
from ..observe.host import Host
from ..observe.ids import read_host_ids
from ..observe.isolation import FORMAT, INDEX, read_index
from ..steps import GrantIds
from .locks import lock
from .runner import Job


def provide_ids(step: GrantIds, job: Job) -> None:
    if step.extents:
        job.outcome.warnings += grant(step.extents)
    if step.isolated:
        note_isolated(job.outcome.location, job.host)


def grant(extents: Sequence[Extent]) -> list[str]:
    """Adds the extents that root still lacks to /etc/subuid and /etc/subgid. Returns warnings."""
    with lock("subordinate-ids", what="root's subordinate ids", timeout=600):
        before = read_host_ids()
        for extent in before.lacking(IdMap(tuple(extents))):
            path = f"/etc/sub{extent.kind}id"
            if not exists(path):  # usermod does not create the file
                write_atomically(path, "")
            output_of(["usermod", f"--add-sub{extent.kind}ids", str(extent.span), "root"])
        return [] if before.shared else [granted_note(read_host_ids().shared)]


def note_isolated(location: Location, host: Host) -> None:
    """Lets later runs find the container's range, whatever lxcpath they work in."""
    if location.real_lxc_path == host.facts.default_path:
        return
    with lock("subordinate-ids", what="root's subordinate ids", timeout=600):
        index = read_index()
        if location.real_lxc_path not in index.lxc_paths:
            make_directories(os.path.dirname(INDEX), mode=0o700)
            index = replace(index, lxc_paths=(*index.lxc_paths, location.real_lxc_path))
            write_atomically(INDEX, stored.dump(index, version=FORMAT), mode=0o600)
