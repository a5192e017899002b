"""One run of _metrics: writes a playbook's gauges for node_exporter's textfile collector."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import Any, Collection, Iterator, Mapping

from .._formats.metrics import HEADER, Sample, parse_samples, render
from .._host import stored
from .._host.commands import output_of, which
from .._host.errors import BerthError, bad_value
from .._host.files import list_directory, read_text, write_atomically
from .._host.locks import locked
from .._host.paths import exists, is_directory, is_link, real_path
from .configs import read_config
from .hold import MOVED, hold_of
from .location import Location
from .storage.last_backup import read_last_backup
from .storage.times import parse_time
from .values import absolute_path

FORMAT = 1
_LOCK = "/run/berth/metrics.lock"


def write_metrics(
    directory: str, playbook: str, run: Mapping[str, Any], lxc_path: str | None, *, check_mode: bool
) -> dict[str, Any]:
    """`run` has the `samples`, and the `lxc_paths` whose every container the samples cover."""
    path = os.path.join(absolute_path(directory, option="directory"), f"berth_{playbook}.prom")
    if not is_directory(directory):
        raise bad_value("directory", directory, "is not a directory on the host; name the textfile collector's")
    if is_link(path):
        raise BerthError(f"{path} is a symlink, which would have root overwrite another file; remove the symlink")
    if check_mode:
        return {"changed": False, "path": path}
    samples = [Sample(**each) for each in run["samples"]]
    samples.append(Sample("berth_last_run_timestamp_seconds", {}, int(time.time())))
    covered = set(map(real_path, run["lxc_paths"]))
    with locked(_LOCK, what="the metrics", timeout=60):
        old = read_text(path) or ""
        stored.header_format(old, HEADER, path=path, newest=FORMAT)
        if playbook == "backup":
            covered.update(map(real_path, filter(None, [lxc_path or _default_path()])))
            samples += [sample for each in sorted(covered) for sample in _backup_samples(each)]
        kept = [sample for sample in parse_samples(old) if _is_kept(sample, covered)]
        write_atomically(path, render([*kept, *map(_with_real_path, samples)], playbook, version=FORMAT))
    return {"changed": False, "path": path}


def _default_path() -> str:
    return output_of(["lxc-config", "lxc.lxcpath"]).strip() if which("lxc-config") else ""


def _with_real_path(sample: Sample) -> Sample:
    """Every spelling of an lxcpath gives the same series."""
    path = sample.labels.get("lxc_path")
    return sample._replace(labels={**sample.labels, "lxc_path": real_path(path)}) if path else sample


def _is_kept(sample: Sample, covered: Collection[str]) -> bool:
    """Whether an earlier sample is of a container that still exists, and that this run has not looked at."""
    name, lxc_path = sample.labels.get("container"), sample.labels.get("lxc_path")
    return bool(name and lxc_path and lxc_path not in covered and exists(f"{lxc_path}/{name}"))


def _backup_samples(lxc_path: str) -> Iterator[Sample]:
    """From the host's records and not from the run, which may have been limited to some containers."""
    for name in list_directory(lxc_path):
        location, created, failed = Location(name, lxc_path), 0, True
        if name.startswith(".") or not exists(location.file("config")):
            continue
        with suppress(BerthError, OSError):  # a container that cannot be read has no backup to rely on
            last = read_last_backup(location)
            if last.disabled or hold_of(read_config(location.file("config")), MOVED):
                continue
            created, failed = int(parse_time(last.created).timestamp()) if last.created else 0, bool(last.error)
        labels = {"container": name, "lxc_path": lxc_path}
        yield Sample("berth_container_last_backup_timestamp_seconds", labels, created)
        yield Sample("berth_container_backup_failed", labels, int(failed))
