"""What the kernel's files hold a cgroup to."""

from __future__ import annotations

from contextlib import suppress
from typing import Mapping, Sequence

from .._cgroups.hierarchies import Hierarchy, cgroup_mode
from .._cgroups.limit_files import V1_FILES, V2_FILES, cgroup_support
from .._host.files import read_text
from .model import PROPERTIES, UNLIMITED, Value


class Kernel:
    def __init__(self, hierarchies: Sequence[Hierarchy]) -> None:
        self.hierarchies = hierarchies
        self.mode = cgroup_mode(hierarchies)
        self.support = cgroup_support(hierarchies)
        self.unified = self.support.unified
        known = {**V2_FILES, "memory_high": ("memory.high",)} if self.unified else V1_FILES
        self.files = {limit: known[limit] for limit in PROPERTIES if limit in known}
        self.offered = frozenset(limit for limit in self.files if limit.partition("_")[0] in self.support.enforceable)
        # The hierarchy in which systemd gives every unit a directory.
        by_name = {hierarchy.controllers: hierarchy for hierarchy in hierarchies}
        self.tracking = by_name.get("" if self.unified else "name=systemd")

    def limits_of(self, cgroups: Mapping[str, str]) -> dict[str, Value]:
        """Reads the limits of a cgroup, given by its path in each hierarchy as in /proc/PID/cgroup."""
        texts = {}
        for hierarchy in self.hierarchies:
            directory = hierarchy.directory(cgroups.get(hierarchy.controllers, ""))
            if directory is None or hierarchy.unified != self.unified:
                continue
            for file in (file for files in self.files.values() for file in files):
                if self.unified or file.partition(".")[0] in hierarchy.controllers.split(","):
                    with suppress(OSError):  # the cgroup went while it was read
                        text = read_text(f"{directory}/{file}")
                        texts.update({} if text is None else {file: text})
        return self.parse(texts)

    def parse(self, texts: Mapping[str, str]) -> dict[str, Value]:
        return {
            limit: parse_value(limit, " ".join(texts[file] for file in reversed(files)))
            for limit, files in self.files.items()
            if all(file in texts for file in files)
        }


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
