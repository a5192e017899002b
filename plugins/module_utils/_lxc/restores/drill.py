"""Restores a backup to a scratch container, tests the scratch container, and removes it."""

from __future__ import annotations

import time

from ..._host import progress
from ..._host.files import make_directories
from .. import ids
from ..apply.runner import Job
from ..backups.boot import scratch_in, try_scratch
from ..errors import ContainerError
from ..selection import Selected
from ..storage.copying import Copier
from .source import Source
from .unpacking import unpack


def drill(source: Source, entry: Selected, job: Job) -> None:
    """The container itself need not exist, and is not touched."""
    options, manifest, began = source.options, source.backup.manifest, time.monotonic()
    saved, mounts = source.read()
    config, granted = saved, job.host.facts.ids
    if not granted.grants(ids.IdMap.of(saved)):
        if not granted.shared and not job.host.lxc_missing:
            raise ContainerError("root has no subordinate ids for the scratch container; run the playbook provision")
        config = saved.assign(ids.KEY, granted.shared.values)
    entry.details.update(tested_by="verify_command" if options.verify_command else "boot")
    if job.host.predicting:
        return
    workspace, copier = options.workspace(entry.location, job.host), Copier(options.timeout, [job.lock])
    make_directories(entry.location.lxc_path, mode=0o755)
    with workspace.created(config, copier):
        scratch = scratch_in(workspace)
        trees = {mount.member: mount.target for mount in mounts if mount.member.count("/") == 1}
        progress.at(entry.location.name, "unpack the backup")
        unpack(source, scratch.directory, trees, saved=saved, wanted=config, workspace=workspace, copier=copier)
        entry.details.update(unpack_seconds=round(time.monotonic() - began, 1))
        progress.at(entry.location.name, "start and test")
        try_scratch(scratch, manifest, config, job.host, command=options.verify_command, timeout=options.verify_timeout)
        entry.details.update(seconds=round(time.monotonic() - began, 1))
