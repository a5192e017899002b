"""The collection's gauges, in the text format of Prometheus."""

from __future__ import annotations

import re
from typing import Iterable, Mapping, NamedTuple

from .._host.paths import encode

HEADER = "# Written by berth.containers, format "
# node_exporter drops a gauge whose help differs between two files, so a text must not be reworded.
GAUGES = {
    "berth_last_run_timestamp_seconds": "When the playbook last ran on this host.",
    "berth_last_run_success": "Whether the last run of the playbook did all its work on this host.",
    "berth_findings": "Findings of the last run, by code.",
    "berth_cgroups_leaked": "Leaked cgroups that the last run found. The playbook cleanup removes them.",
    "berth_cgroups_pinned": "Leaked cgroups that a process keeps from being removed.",
    "berth_cgroups_dying": "Removed cgroups that the kernel still holds.",
    "berth_container_last_backup_timestamp_seconds": "When the last verified backup was taken, or 0 for never.",
    "berth_container_backup_failed": "Whether the last attempt to back up the container failed.",
    "berth_container_running": "Whether the container runs.",
    "berth_container_failed_units": "Failed systemd units in the container.",
    "berth_container_drift": "Differences between the container and its entry.",
}
_SAMPLE = re.compile(r"^(\w+)\{(.*)\} (\d+)$", re.MULTILINE)
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Sample(NamedTuple):
    name: str
    labels: Mapping[str, str]
    value: int


def render(samples: Iterable[Sample], playbook: str, *, version: int) -> str:
    """The label `playbook` keeps the series of one file apart from those of another. A series has its last sample."""
    series: dict[str, dict[str, int]] = {name: {} for name in GAUGES}
    for sample in samples:
        labels = sorted({**sample.labels, "playbook": playbook}.items())
        series[sample.name][",".join(f'{key}="{_escaped(text)}"' for key, text in labels)] = sample.value
    lines = [f"{HEADER}{version}"]
    for name, values in series.items():
        if values:
            lines += [f"# HELP {name} {GAUGES[name]}", f"# TYPE {name} gauge"]
            lines += [f"{name}{{{labels}}} {value}" for labels, value in sorted(values.items())]
    return "\n".join([*lines, ""])


def parse_samples(text: str) -> list[Sample]:
    """The samples of the known gauges, in a text that `render` wrote."""
    return [
        Sample(name, {key: _unescaped(escaped) for key, escaped in _LABEL.findall(labels)}, int(value))
        for name, labels, value in _SAMPLE.findall(text)
        if name in GAUGES
    ]


def _escaped(text: str) -> str:
    """One byte that is not UTF-8 would have the whole file rejected."""
    valid = encode(text).decode("utf-8", "replace")
    return valid.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match.group(1) == "n" else match.group(1), text)
