"""Grants ranges of ids to root, and notes which isolated container has which range."""

from __future__ import annotations

import os
from typing import Sequence

from ..._host import stored
from ..._host.commands import output_of
from ..._host.files import make_directories, write_atomically
from ..._host.paths import exists
from ..ids import Extent, IdMap, granted_note
from ..location import Location
from ..observe.ids import read_host_ids
from ..observe.isolation import FORMAT, INDEX, read_index
from ..steps import GrantIds
from .locks import lock
from .runner import Job


def provide_ids(step: GrantIds, job: Job) -> None:
    if step.extents:
        job.outcome.warnings += grant(step.extents)
    if step.isolated:
        note_isolated(job.outcome.location, step.isolated)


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


def note_isolated(location: Location, id_map: IdMap) -> None:
    """Keeps the range from every container of another name, also after this container's removal."""
    with lock("subordinate-ids", what="root's subordinate ids", timeout=600):
        index = read_index().with_owner(id_map, location)
        make_directories(os.path.dirname(INDEX), mode=0o700)
        write_atomically(INDEX, stored.dump(index, version=FORMAT), mode=0o600)
