"""The backup that one container is restored from, and the options that hold for the container."""

from __future__ import annotations

from functools import partial
from typing import Any, Mapping, NamedTuple

from ..._formats.lxc_config import LxcConfig
from ..._host.paths import is_directory
from ..._host.quantities import parse_duration
from ..apply.copies.reclaim import reclaim_one
from ..apply.copies.workspace import NAME, Workspace
from ..backups.manifest import mounts_of
from ..location import Location
from ..observe.host import Host
from ..observe.saved import parse_saved
from ..storage.newest import Backup
from ..storage.store import Store
from ..storage.tarballs import SavedMount
from ..values import absolute_path, script_text


class Options(NamedTuple):
    """What a restore takes from the backup's variables and the container's policy."""

    verify_command: str
    verify_timeout: float
    work_dir: str
    timeout: float

    def workspace(self, location: Location, host: Host) -> Workspace:
        """Beside the container's directory, which may be missing or closed to the backup's ids."""
        directory = self.work_dir or location.lxc_path
        path, fix = f"{directory}/{NAME}-restore-{location.label}", "free some space, or set a larger work_dir"
        return Workspace(path, fix, partial(reclaim_one, location, host, self.timeout))


class Source(NamedTuple):
    store: Store
    backup: Backup
    options: Options

    def read(self) -> tuple[LxcConfig, list[SavedMount]]:
        """The container's config at the time of the backup, and its mounts."""
        config = parse_saved(self.store.read(self.backup.path).config, self.backup.manifest.folder)
        return config, mounts_of(self.backup.manifest, config)


def read_options(given: Mapping[str, Any]) -> Options:
    work_dir = absolute_path(given["work_dir"], option="work_dir") if given["work_dir"] else ""
    return Options(
        verify_command=script_text(given["verify_command"] or "", option="verify_command"),
        verify_timeout=parse_duration(given["verify_timeout"], option="verify_timeout"),
        # A rebuilt host may not have the directory yet.
        work_dir=work_dir if work_dir and is_directory(work_dir) else "",
        timeout=parse_duration(given["timeout"], option="timeout"),
    )
