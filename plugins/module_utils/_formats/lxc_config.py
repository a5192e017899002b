"""An LXC config, read as liblxc reads it and edited without disturbing the other lines."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Callable, Iterable, Mapping, Sequence, Tuple

Entry = Tuple[str, str]
Includes = Mapping[str, Sequence[Entry]]

_LINE = re.compile(r"[^\r\n\0]*(?:\r\n|[\r\n\0])|[^\r\n\0]+")
_SETTING = re.compile(r"([ \t]*)(lxc\.[^=\r\n\0]*?)([ \t]*=[ \t]*)([^\r\n\0]*?)[ \t]*(\r\n|[\r\n\0]|)")
_ACCUMULATING = re.compile(
    r"lxc\.(mount\.(entry|auto)|idmap|cap\.(drop|keep)|group|environment(\.\w+)?|hook\.(?!version$).+|apparmor\.raw"
    r"|init\.groups|include|cgroup2?\.(devices\.(allow|deny)|io\.(max|weight|latency)|blkio\..*_device)"
    r"|net\.\d+\.(ipv[46]\.address|veth\.ipv[46]\.route|veth\.vlan\.tagged\.id))"
)


def accumulates(key: str) -> bool:
    """Whether each line of this key adds a value. For other keys, a line replaces the earlier value."""
    return _ACCUMULATING.fullmatch(key) is not None


def in_force(key: str, values: Sequence[str]) -> tuple[str, ...]:
    """A key's effective values: an empty value resets the key, and a single-valued key keeps its last value."""
    last_reset = max((index for index, value in enumerate(values) if not value), default=-1)
    kept = tuple(values[last_reset + 1 :])
    return kept if accumulates(key) else kept[-1:]


@dataclass(frozen=True)
class Line:
    text: str
    key: str = ""  # empty for a comment, and for anything else that LXC ignores
    value: str = ""

    @classmethod
    def parse(cls, text: str) -> Line:
        match = _SETTING.fullmatch(text)
        if not match:
            return cls(text)
        value = match.group(4)
        return cls(text, match.group(2), value[1:-1] if _is_quoted(value) else value)

    def changed(self, key: str, value: str) -> Line:
        """A line for another setting, with this line's indentation, spacing and ending."""
        match = _SETTING.fullmatch(self.text)
        if not match or (key, value) == (self.key, self.value):
            return self
        indent, _key, equals, old, ending = match.groups()
        return Line(indent + _setting(key, equals if old else " = ", value) + ending, key, value)


class LxcConfig:
    """Immutable: every edit returns a new config. `includes` maps each included file to its settings."""

    def __init__(self, lines: Iterable[Line], includes: Includes) -> None:
        self.lines = tuple(lines)
        self._includes = includes

    @classmethod
    def parse(cls, text: str, includes: Includes | None = None) -> LxcConfig:
        return cls(map(Line.parse, _LINE.findall(text)), includes or {})

    @property
    def text(self) -> str:
        return "".join(line.text for line in self.lines)

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """All settings in the order that LXC reads them, including the settings of included files."""
        found: list[Entry] = []
        for line in self.lines:
            if line.key:
                found.append((line.key, line.value))
            if line.key == "lxc.include" and line.value:
                found.extend(self._includes.get(line.value, ()))
        return tuple(found)

    def values(self, key: str) -> tuple[str, ...]:
        return in_force(key, [value for found, value in self.entries if found == key])

    def get(self, key: str) -> str:
        values = self.values(key)
        return values[-1] if values else ""

    def entries_in(self, path: str) -> Sequence[Entry]:
        """The settings in a file that the config includes, or the mounts in its fstab."""
        return self._includes.get(path, ())

    def origin(self, key: str, value: str) -> str:
        """The included file or the fstab that has this setting; empty if there is no such file."""
        files = (line.value for line in reversed(self.lines) if line.key == "lxc.include")
        paths = (*files, self.get("lxc.mount.fstab"))
        return next((path for path in paths if (key, value) in self.entries_in(path)), "")

    def with_lines(self, lines: Iterable[Line]) -> LxcConfig:
        return LxcConfig(lines, self._includes)

    def with_includes(self, includes: Includes) -> LxcConfig:
        """The same lines, with the settings of additional included files."""
        return LxcConfig(self.lines, {**self._includes, **includes}) if includes else self

    def without(self, unwanted: Callable[[Line], object]) -> LxcConfig:
        return self.with_lines(line for line in self.lines if not (line.key and unwanted(line)))

    def add(self, key: str, values: Sequence[str], *, at: int | None = None) -> LxcConfig:
        """Inserts new lines before line number `at`, or at the end."""
        if not values:
            return self
        head, tail = (list(self.lines), ()) if at is None else (list(self.lines[:at]), self.lines[at:])
        ending = "\r\n" if self.lines and self.lines[0].text.endswith("\r\n") else "\n"
        if head and not head[-1].text.endswith(("\r", "\n", "\0")):
            head[-1] = Line.parse(head[-1].text + ending)
        return self.with_lines([*head, *(Line(_setting(key, " = ", v) + ending, key, v) for v in values), *tail])

    def replace(self, key: str, values: Sequence[str], *, at: int | None = None) -> LxcConfig:
        """Replaces all lines of the key with `values`, in the position of its last lines, or else at `at`."""
        positions = [index for index, line in enumerate(self.lines) if line.key == key]
        reused = positions[max(0, len(positions) - len(values)) :]
        new = {index: self.lines[index].changed(key, value) for index, value in zip(reused, values)}
        edited = self.with_lines(new.get(i, line) for i, line in enumerate(self.lines) if line.key != key or i in new)
        return edited.add(key, values[len(reused) :], at=reused[-1] + 1 if reused else at)

    def assign(self, key: str, values: Sequence[str]) -> LxcConfig:
        """Like `replace`, but writes at the end of the file if a later include would override the values."""
        edited = self.replace(key, values)
        overrides = values and (not accumulates(key) or "" in values)
        if overrides and edited.values(key) != in_force(key, values):
            return self.replace(key, ()).add(key, values)
        return edited


def _is_quoted(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] and value[0] in "'\""


def _setting(key: str, equals: str, value: str) -> str:
    # LXC trims a value and strips one pair of quotes, so a padded or quoted value needs an extra pair.
    protected = f'"{value}"' if _is_quoted(value) or value != value.strip(" \t") else value
    return key + equals + protected if value else key + equals.rstrip()
