"""Creates repositories ahead of the backups, which the playbook does on one host at a time."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Mapping, Sequence

from ..._host.errors import BerthError
from ..location import Location
from ..observe.containers import defined_in
from ..observe.host import Host
from ..repository import parse_repository
from ..storage.restic.store import ResticStore, Writing
from .places import check_places, disk_witnesses


def create_missing(repositories: Sequence[Mapping[str, Any]], *, check_mode: bool) -> bool:
    """Returns whether any was missing. An error is left to the backup, which meets it again and records it."""
    host, changed = Host(predicting=check_mode), False
    for options in repositories:
        with suppress(BerthError, OSError):
            store = ResticStore(parse_repository(options), Writing(init=True, lock_timeout=0))
            witnesses = disk_witnesses(defined_in(host.default_path))
            check_places(store, "", Location("", host.default_path), witnesses, host)
            if store.is_missing():
                if not check_mode:
                    store.create()
                changed = True
    return changed
