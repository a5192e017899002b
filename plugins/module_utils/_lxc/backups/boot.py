"""Proves a backup by booting it in a scratch container."""

from __future__ import annotations

import time
from typing import Callable, ContextManager, Mapping

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import afterwards
from ..._host.files import make_directories, write_atomically
from ..._host.paths import is_within, real_path
from ..._host.waiting import wait_until
from ..apply import lifecycle
from ..apply.copies.workspace import Workspace
from ..apply.readiness import ReadinessWait
from ..errors import ContainerError
from ..features.scratch import scratch_config
from ..location import Location
from ..observe.host import Host
from ..observe.instances import find_instance
from ..seeds import seeds_of
from ..storage.base import Storage
from ..storage.copying import Copier
from ..storage.directory import Directory
from ..storage.patterns import find_excluded
from ..storage.tarballs import BackupManifest
from ..storage.views import TOP, view
from .excludes import excluded_members
from .manifest import mounts_of
from .plan import Request
from .steps import BackUp

_STAYS_UP = 2  # seconds: an init that ends at once is there long enough for one command


def boot(
    unpack: Callable[[Mapping[str, Storage], Copier], ContextManager[object]],
    step: BackUp,
    request: Request,
    *,
    workspace: Workspace,
    host: Host,
    copier: Copier,
) -> None:
    """Raises unless the backup can be restored, starts, stays up and passes the user's command."""
    with workspace.created(step.config, copier):
        sources = {f"mounts/{number}": mount.storage for number, mount in enumerate(step.mounts)}
        with view({"rootfs": step.rootfs, **sources}, copier) as inside:
            workspace.check_room(inside.copier.size_of(TOP, _excluded(step, inside.top)))
        scratch = scratch_in(workspace)
        trees = {name: Directory(scratch.file(name)) for name in ("rootfs", *sources)}
        for tree in trees.values():
            make_directories(tree.path)
        with unpack(trees, copier):
            pass
        command, timeout = request.verify_command, request.verify_timeout
        try_scratch(scratch, step.manifest, step.config, host, command=command, timeout=timeout)


def _excluded(step: BackUp, top: str) -> list[str]:
    members = excluded_members(step.manifest.excluded, step.manifest.saved_mounts)
    return [each.pattern(TOP) for each in find_excluded(top, members, [])]


def scratch_in(workspace: Workspace) -> Location:
    """The workspace stops a container with such a name before it is deleted."""
    return Location(f"berth-verify-{time.time_ns():x}", workspace.path)


def try_scratch(
    scratch: Location, manifest: BackupManifest, config: LxcConfig, host: Host, *, command: str, timeout: float
) -> None:
    """Raises unless the backup, which is unpacked in the scratch container's directory, starts and passes."""
    copies = _copies(manifest, config, scratch)
    confined = scratch_config(config, scratch.file("rootfs"), copies, host.shared_directory)
    write_atomically(scratch.file("config"), confined.text)
    with afterwards(lambda: lifecycle.stop(scratch, host, timeout=0)):
        lifecycle.start(scratch, confined, host, timeout=timeout)
        instance = find_instance(scratch)
        ReadinessWait(scratch, timeout).until_succeeds(command, option="verify_command")
        if instance is None or wait_until(lambda: find_instance(scratch) != instance, timeout=_STAYS_UP):
            raise ContainerError("the container stopped by itself: its init exited")


def _copies(manifest: BackupManifest, config: LxcConfig, scratch: Location) -> dict[str, str]:
    """The unpacked copy of each source. A symlink that the container has put in a source's place leads nowhere."""
    # A mount that waits for its seed would hide its files, which are still in the rootfs.
    due = {seed.target for seed in seeds_of(config) if seed.script in manifest.files}
    waiting = due.intersection(manifest.empty_mounts)
    held = (mount for mount in mounts_of(manifest, config) if mount.member and mount.target not in waiting)
    copies = {mount.source: scratch.file(mount.member) for mount in held}
    top = real_path(scratch.directory)
    return {source: copy for source, copy in copies.items() if is_within(real_path(copy), top)}
