"""Finds the containers that a task names, and works on them one after another."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import has_magic
from typing import Any, Callable, Sequence

from .._formats.lxc_config import LxcConfig
from .._host import progress
from .._host.commands import which
from .._host.errors import BerthError
from .._host.inputs import check_globs
from .._host.paths import is_directory, status
from .._host.usage import SAME
from .apply.runner import Handlers, Job, locked_job
from .batch import Entry, report
from .errors import ContainerError
from .hold import hold_of
from .location import Location
from .model import Actual
from .observe.containers import defined_in
from .observe.data import require_disk
from .observe.host import Host
from .record import CREATING
from .storage.kinds import storage_of
from .values import absolute_path


@dataclass
class Selected(Entry):
    """A container that the task names."""

    location: Location
    named: bool  # by its own name, and not by a glob
    before: Sequence[str] = ()  # the lines of the diff
    after: Sequence[str] = ()

    def texts(self) -> list[tuple[str, str, str]]:
        before, after = ("".join(f"{line}\n" for line in lines) for lines in (self.before, self.after))
        return [] if self.failure else [(self.location.name, before, after)]


def containers_directory(lxc_path: str | None, host: Host, *, option: str = "lxc_path") -> str:
    """The directory that holds the containers. Raises if this run cannot work there."""
    directory = absolute_path(lxc_path or host.default_path, option=option)
    if host.uid:
        raise BerthError("only root can read all the files of a container; run with become: true")
    found = status(directory)
    if found and found.st_uid:
        raise BerthError(f"{directory} belongs to a non-root user, whose containers root must not start or write to")
    if not host.predicting and (host.lxc_missing or not which("rsync")):
        raise BerthError(host.lxc_missing or "the program rsync is not installed; the role lxc_host installs it")
    host.task_lxc_paths.add(directory)
    return directory


def select(
    globs: Sequence[str], directory: str, *, required: bool, also: Sequence[Location] = ()
) -> tuple[list[Selected], list[str]]:
    """The matching containers of the directory and of `also`, and warnings. With `required`, names must exist."""
    check_globs(globs, option="containers")
    if not globs:
        raise BerthError("containers is empty; give names, or '*' for all", option="containers")
    require_disk(directory, Location("", directory))
    if required and not is_directory(directory):
        raise BerthError(f"lxc_path {directory} is not a directory; check its spelling", option="lxc_path")
    present = list({location.key: location for location in (*defined_in(directory), *also)}.values())
    unmatched = [glob for glob in globs if not any(fnmatchcase(location.name, glob) for location in present)]
    missing = [glob for glob in unmatched if not has_magic(glob)]
    if missing and required:
        known = ", ".join(location.name for location in present) or "none"
        raise BerthError(f"there is no container {missing[0]!r} in {directory}; it has: {known}")
    chosen = (location for location in present if any(fnmatchcase(location.name, glob) for glob in globs))
    entries = [Selected(location, location.name in globs) for location in chosen]
    return entries, [f"no container in {directory} matches {glob!r}" for glob in unmatched]


def unfinished(actual: Actual) -> str:
    """Why the container's files are not those of a complete container; empty if they are."""
    if actual.config is None or actual.record.phase == CREATING or "partial" in actual.files:
        return "the container is incomplete, or has no config"
    running = [conflict.who for conflict in actual.conflicts if conflict.clash == SAME]
    if running:
        return f"{running[0]} runs on the container's rootfs"
    hold = hold_of(actual.config)
    return f"the container is held: {hold}" if hold else ""


def copyable_config(actual: Actual, *allowed_holds: str) -> LxcConfig:
    """The config of a complete container, on storage that can be copied. Raises for any other container."""
    resumed = allowed_holds and hold_of(actual.config, *allowed_holds)
    if actual.config is None or (unfinished(actual) and not resumed):
        raise ContainerError(unfinished(actual))
    storage = storage_of(actual.config)
    if not (storage.has_snapshots and storage.mount_options):
        rootfs = actual.config.get("lxc.rootfs.path") or "missing"
        raise ContainerError(f"lxc.rootfs.path is {rootfs}; only directories, overlays, btrfs, ZFS, LVM and loop work")
    return actual.config


def work_through(
    entries: Sequence[Selected],
    work: Callable[[Selected, Job], None],
    host: Host,
    handlers: Handlers,
    *,
    key: str = "containers",
    warnings: Sequence[str] = (),
    finish: Callable[[], Sequence[str]] = tuple,
) -> dict[str, Any]:
    """Gives each container a job, and returns the module's result. No error of one container stops the others.

    `finish` runs after the last job, and returns warnings.
    """
    for entry in entries:
        progress.begin(entry.location.name, "wait for its turn")
        try:
            with locked_job(entry, host, handlers) as job:
                work(entry, job)
        except Exception as error:
            entry.fail(error)
        progress.end(entry.location.name, "failed" if entry.failure else ", ".join(dict.fromkeys(entry.actions)))
    warnings = [*warnings, *finish()]
    result = report(entries, Selected.texts, key)
    return {**result, "warnings": [*warnings, *result["warnings"]]}
