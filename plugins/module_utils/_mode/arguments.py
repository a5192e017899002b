"""The kernel arguments that choose the cgroup mode, read as systemd reads them. Pure."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._readiness.upstream import SYSTEMD_ONLY_V2
from .model import HYBRID, V1, V2

_UNIFIED = "systemd.unified_cgroup_hierarchy"
_LEGACY = "systemd.legacy_systemd_cgroup_controller"
_FORCE = "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE"
_NO_V1 = "cgroup_no_v1"
_NEEDS_FORCE = 256  # from this release of systemd on, v1 also needs _FORCE
_TRUE = ("1", "yes", "y", "true", "t", "on")


@dataclass(frozen=True)
class Choice:
    """How to ask this host's systemd for a mode."""

    mode: str
    systemd: int  # systemd's release; 0 if unknown
    unstated: str | None = None  # the mode that systemd boots without arguments, if known

    @property
    def words(self) -> list[str]:
        if self.mode == V2:
            return [f"{_UNIFIED}=1"]
        force = [f"{_FORCE}=1"] if self.systemd >= _NEEDS_FORCE else []
        return [f"{_UNIFIED}=0", f"{_LEGACY}={int(self.mode == V1)}", *force]

    @property
    def replaces(self) -> list[str]:
        """The arguments to remove. An argument without a value stands for every value."""
        return [_UNIFIED, _LEGACY, _FORCE, *([] if self.mode == V2 else [f"{_NO_V1}=all", f"{_NO_V1}=all,named"])]

    @property
    def pattern(self) -> str:
        """A regular expression for `replaces` after whitespace, for Python and for GNU `sed -E`."""
        names = "|".join(word.replace(".", "[.]").replace("_", "[-_]") for word in self.replaces)
        return rf"\s+({names})(=\S*)?(\s|$)"

    def own_words(self, line: str) -> list[str]:
        return [word for word in line.split() if re.fullmatch(self.pattern, f" {word}")]

    def applied_to(self, line: str) -> str:
        """The line with `words` instead of `replaces`. Arguments after `--` belong to init, and are kept."""
        ours, dashes, inits = line.partition(" -- ")
        return " ".join([self.removed_from(ours).rstrip(), *self.words]).lstrip() + dashes + inits

    def removed_from(self, line: str) -> str:
        for word in self.own_words(line):
            line = re.sub(rf"[ \t]*(?<!\S){re.escape(word)}(?!\S)", "", line)
        return line

    def other_changes(self, before: str, after: str) -> list[str]:
        """The names of the other arguments in which two lines differ. A value may be a password."""
        old, new = (set(self.removed_from(line).split()) for line in (before, after))
        return sorted({word.partition("=")[0] for word in old ^ new})

    def mode_of(self, line: str) -> str | None:
        """The mode that the line boots."""
        return self.stated_by(line) or self.unstated

    def stated_by(self, line: str) -> str | None:
        parts = (word.replace('"', "").partition("=") for word in line.split())
        given = {key.replace("-", "_"): value.lower() if equals else "1" for key, equals, value in parts}
        if self.systemd >= int(SYSTEMD_ONLY_V2) or (self.systemd >= _NEEDS_FORCE and given.get(_FORCE) not in _TRUE):
            return V2
        if _UNIFIED not in given:
            return V2 if given.get(_NO_V1) == "all" else None
        if given[_UNIFIED] in _TRUE:
            return V2
        if _LEGACY not in given:  # then systemd's build options decide, and most builds default to hybrid
            return V1 if self.unstated == V1 else HYBRID
        return V1 if given[_LEGACY] in _TRUE else HYBRID
