"""Proves a backup by booting it in a scratch container."""

from __future__ import annotations

import time

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import afterwards
from ..._host.files import make_directories, write_atomically
from ..._host.waiting import wait_until
from ..apply import lifecycle
from ..apply.copies.workspace import check_room, size_of, workspace
from ..apply.readiness import ReadinessWait
from ..errors import ContainerError
from ..features.scratch import scratch_config
from ..location import Location
from ..model import WaitFor
from ..observe.host import Host
from ..observe.instances import find_instance
from ..storage.copying import Copier
from ..storage.directory import Directory
from ..storage.kinds import storage_of
from ..storage.tarballs import BackupManifest, unpacked
from ..storage.views import TOP, view
from .plan import Request
from .write import no_room_fix

_STAYS_UP = 2  # seconds: an init that ends at once is there long enough for one command


def boot(
    path: str, manifest: BackupManifest, config: LxcConfig, request: Request, *, work: str, host: Host, copier: Copier
) -> None:
    """Raises unless the backup can be restored, starts, stays up and passes the user's command."""
    with workspace(work, config, copier) as folder:
        sources = {f"mounts/{number}": source for number, source in enumerate(manifest.mounts)}
        originals = {"rootfs": storage_of(config), **{name: Directory(source) for name, source in sources.items()}}
        with view(originals, copier) as inside:
            check_room(size_of(TOP, inside.copier), folder, cure=no_room_fix())
        scratch = Location(f"berth-verify-{time.time_ns():x}", folder)
        trees = {name: Directory(scratch.file(name)) for name in ("rootfs", *sources)}
        for tree in trees.values():
            make_directories(tree.path)
        with unpacked(path, trees, copier):
            pass
        copies = {source: scratch.file(name) for name, source in sources.items()}
        confined = scratch_config(config, scratch.file("rootfs"), copies, host.shared_directory)
        write_atomically(scratch.file("config"), confined.text)
        with afterwards(lambda: lifecycle.stop(scratch, host, timeout=0)):
            try:
                _try(scratch, confined, request, host)
            except ContainerError as error:
                raise ContainerError(str(error).replace("wait_for.command", "verify_command")) from None


def _try(scratch: Location, config: LxcConfig, request: Request, host: Host) -> None:
    lifecycle.start(scratch, config, host, timeout=request.verify_timeout)
    instance = find_instance(scratch)
    ReadinessWait(scratch, request.verify_timeout).until_ready(WaitFor(command=request.verify_command), config)
    if instance is None or wait_until(lambda: find_instance(scratch) != instance, timeout=_STAYS_UP):
        raise ContainerError("it stopped by itself: its init ended")
