"""Finds the containers that a task names, and works on them one after another."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from glob import has_magic
from typing import Any, Callable, Sequence

from .._formats.lxc_config import LxcConfig
from .._host import progress
from .._host.commands import which
from .._host.errors import BerthError, describe
from .._host.inputs import check_globs
from .._host.paths import is_within, status
from .._host.usage import SAME
from .errors import ContainerError
from .hold import hold_of
from .location import Location
from .model import Actual
from .mount_entries import all_mounts, bound_sources
from .observe.containers import defined_in
from .observe.host import Host
from .record import CREATING
from .storage.kinds import storage_of
from .values import absolute_path

_NOT_DATA = ("/dev", "/proc", "/sys", "/run")


@dataclass
class Entry:
    """What became of one container."""

    location: Location
    named: bool  # by its own name, and not by a glob
    result: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    before: Sequence[str] = ()  # for the diff
    after: Sequence[str] = ()


def container_folder(lxc_path: str | None, host: Host, *, option: str = "lxc_path") -> str:
    """The folder that holds the containers. Raises if this run cannot work there."""
    folder = absolute_path(lxc_path or host.default_path, option=option)
    if host.uid:
        raise BerthError("only root can read all the files of a container; run with become: true")
    found = status(folder)
    if found and found.st_uid:
        raise BerthError(f"{folder} belongs to an ordinary user, whose containers root must not start or write to")
    if not host.predicting and (host.lxc_missing or not which("rsync")):
        raise BerthError(host.lxc_missing or "the program rsync is not installed; the role lxc_host installs it")
    host.task_folders.add(folder)
    return folder


def select(globs: Sequence[str], folder: str, *, required: bool) -> tuple[list[Entry], list[str]]:
    """The containers that match, and warnings. With `required`, a plain name must exist."""
    check_globs(globs, option="containers")
    if not globs:
        raise BerthError("containers is empty; give names, or '*' for all", option="containers")
    present = defined_in(folder)
    unmatched = [glob for glob in globs if not any(fnmatchcase(location.name, glob) for location in present)]
    for name in (glob for glob in unmatched if required and not has_magic(glob)):
        known = ", ".join(location.name for location in present) or "none"
        raise BerthError(f"there is no container {name!r} in {folder}; it has: {known}")
    chosen = (location for location in present if any(fnmatchcase(location.name, glob) for glob in globs))
    entries = [Entry(location, location.name in globs) for location in chosen]
    return entries, [f"no container in {folder} matches {glob!r}" for glob in unmatched]


def unfinished(actual: Actual) -> str:
    """Why its files are not those of a whole container; empty if they are."""
    if actual.config is None or actual.record.phase == CREATING or "partial" in actual.files:
        return "it is half made, or has no config"
    for rival in (rival for rival in actual.rivals if rival.clash == SAME):
        return f"{rival.who} runs on its rootfs"
    return hold_of(actual.config) and f"it is held: {hold_of(actual.config)}"


def check_storage(actual: Actual) -> None:
    if actual.config and not storage_of(actual.config).mount_options:
        rootfs = actual.config.get("lxc.rootfs.path") or "missing"
        raise ContainerError(
            f"its lxc.rootfs.path is {rootfs}; only directories, overlays, btrfs, LVM and loop will do"
        )


def data_mounts(config: LxcConfig) -> list[str]:
    """The sources of its mounts that may hold data."""
    lent = {mount.source for mount in all_mounts(config) if mount.lends_libraries}
    sources = dict.fromkeys(os.path.normpath(path) for path in bound_sources(config) if path not in lent)
    return [path for path in sources if path != "/" and not any(is_within(path, top) for top in _NOT_DATA)]


def work_through(
    entries: Sequence[Entry], work: Callable[[Entry], None], *, key: str, doing: str, warnings: Sequence[str]
) -> dict[str, Any]:
    """The module's result, with the entries under `key`. One container's failure does not stop the others."""
    failures = []
    for entry in entries:
        entry.result.update(name=entry.location.name, changed=False)
        progress.begin(entry.location.name, doing)
        try:
            work(entry)
        except (BerthError, OSError) as error:
            entry.result.update(failed=True, msg=describe(error))
            failures.append(f"container {entry.location.name!r}: {describe(error)}")
        progress.end(entry.location.name, "failed" if "failed" in entry.result else "done" * entry.result["changed"])
    return {
        "changed": any(entry.result["changed"] for entry in entries),
        key: [entry.result for entry in entries],
        "diff": [_diff(entry) for entry in entries if entry.before != entry.after],
        "warnings": [*warnings, *(f"container {e.location.name}: {text}" for e in entries for text in e.warnings)],
        **({"failed": True, "msg": "\n".join(failures)} if failures else {}),
    }


def _diff(entry: Entry) -> dict[str, str]:
    sides = {"before": entry.before, "after": entry.after}
    texts = {side: "".join(f"{line}\n" for line in lines) for side, lines in sides.items()}
    return {"before_header": entry.location.name, "after_header": entry.location.name, **texts}
