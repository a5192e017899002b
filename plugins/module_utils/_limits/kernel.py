"""Reads a cgroup's limits from the kernel's files, and computes what to write to them."""

from __future__ import annotations

import shlex
from contextlib import suppress
from typing import Mapping, Sequence

from .._cgroups.hierarchies import Hierarchy, cgroup_mode
from .._cgroups.limit_files import PERIOD, V1_MEMORY, V1_TOTAL, CgroupSupport, hierarchy_of, size_of, unlimited
from .._host.files import read_text
from .model import PROPERTIES, UNLIMITED, Value, Values, plain

Cgroups = Mapping[str, str]  # a cgroup's path in each hierarchy, as in /proc/PID/cgroup


class Kernel:
    def __init__(self, hierarchies: Sequence[Hierarchy], support: CgroupSupport) -> None:
        self.hierarchies, self.support = hierarchies, support
        self.mode = cgroup_mode(hierarchies)
        self.unified = support.unified
        known = {**support.files, "memory_high": ("memory.high",)} if self.unified else support.files
        self.files = {limit: known[limit] for limit in PROPERTIES if limit in known}
        self.offered = frozenset(limit for limit in self.files if limit.partition("_")[0] in support.enforceable)
        self._hierarchy_of = {file: hierarchy_of(hierarchies, file) for files in self.files.values() for file in files}
        # The hierarchy in which systemd gives every unit a directory.
        by_name = {hierarchy.controllers: hierarchy for hierarchy in hierarchies}
        self.tracking = by_name.get("" if self.unified else "name=systemd")

    def everywhere(self, path: str) -> dict[str, str]:
        """The cgroup that has this path in each hierarchy."""
        return {hierarchy.controllers: path for hierarchy in self.hierarchies}

    def path_of(self, cgroups: Cgroups, file: str) -> str | None:
        """The path of a limit's file; None if the cgroup is not visible in the file's hierarchy."""
        hierarchy = self._hierarchy_of[file]
        path = cgroups.get(hierarchy.controllers) if hierarchy else None
        directory = hierarchy.directory(path) if hierarchy and path else None
        return f"{directory}/{file}" if directory else None

    def read(self, cgroups: Cgroups) -> dict[str, str]:
        """The text of each limit's file that exists."""
        texts = {}
        for file in self._hierarchy_of:
            path = self.path_of(cgroups, file)
            with suppress(OSError):  # the cgroup was removed during the read
                if path and (text := read_text(path)) is not None:
                    texts[file] = text.strip()
        return texts

    def parse(self, texts: Mapping[str, str]) -> dict[str, Value]:
        limits = {
            limit: parse_value(limit, " ".join(texts[file] for file in reversed(files)))
            for limit, files in self.files.items()
            if all(file in texts for file in files)
        }
        if not self.unified and limits.get("swap", UNLIMITED) != UNLIMITED:  # the file holds memory plus swap
            limits["swap"] = int(size_of(texts[V1_TOTAL]) - size_of(texts[V1_MEMORY]))
        return limits

    def writes(self, values: Values, texts: Mapping[str, str]) -> dict[str, str]:
        """File -> text, to bring a cgroup from `texts` to `values`, in an order that the kernel accepts."""
        writes = {}
        for limit in (limit for limit in self.files if limit in values):
            value = values[limit]
            if limit == "cpus" and value != UNLIMITED:
                period = texts.get(self.files[limit][0], str(PERIOD)).split()[-1]
                value = round(float(value) * int(period))
            elif limit == "swap" and not self.unified:
                value = float(value) + float(values.get("memory", size_of(texts.get(V1_MEMORY, ""))))
            file = self.files[limit][-1]
            writes[file] = unlimited(file, self.support) if value == UNLIMITED else str(plain(value))
        if V1_TOTAL in writes and size_of(writes[V1_TOTAL]) > size_of(texts.get(V1_TOTAL, "")):
            return {V1_TOTAL: writes[V1_TOTAL], **writes}  # memory may never exceed the total
        return writes

    def shell_writes(self, cgroups: Cgroups, values: Values) -> str:
        """The shell command that writes these values."""
        writes = self.writes(values, self.read(cgroups)).items()
        return " && ".join(
            f"echo {shlex.quote(text)} > {shlex.quote(str(self.path_of(cgroups, file)))}" for file, text in writes
        )


def parse_value(limit: str, text: str) -> Value:
    """Reads the text of a limit's files, which for `cpus` is the quota and then the period."""
    words = text.split()
    if not words or words[0] in ("max", "-1"):
        return UNLIMITED
    if limit == "cpuset":
        return words[0]
    if limit == "cpus":
        return int(words[0]) / int(words[1])
    return int(words[0]) if int(words[0]) < 2**62 else UNLIMITED  # cgroup v1 has no word for "no limit"
