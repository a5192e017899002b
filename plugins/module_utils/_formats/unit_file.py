"""The assignments of a systemd unit or drop-in."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .command_line import Traced, trace
from .source_text import BOM

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")


@dataclass(frozen=True)
class Assignment:
    path: str
    key: str
    pieces: tuple[tuple[int, str], ...]  # the value, line by line, each with its offset
    start: int
    end: int

    @property
    def value(self) -> Traced:
        return [item for offset, piece in self.pieces for item in trace(piece, self.path, offset)]


def service_assignments(text: str, path: str) -> list[Assignment]:
    """Those of the section [Service], in order."""
    assignments, section = [], ""
    for (offset, first), *rest in _logical_lines(text):
        key, equals, value = first.partition("=")
        if first.strip().startswith("["):
            section = first.strip()
        elif equals and section == "[Service]":
            pieces = [(offset + len(first) - len(value.lstrip()), value.lstrip()), *rest]
            last_offset, last = pieces.pop()
            pieces.append((last_offset, last.rstrip()))
            assignments.append(Assignment(path, key.strip(), tuple(pieces), offset, last_offset + len(last.rstrip())))
    return assignments


def _logical_lines(text: str) -> list[list[tuple[int, str]]]:
    lines: list[list[tuple[int, str]]] = []
    continued = False
    for match in _LINE.finditer(text, 1 if text.startswith(BOM) else 0):
        line = match.group(1)
        if line.lstrip().startswith(("#", ";")):
            continue
        if not continued:
            lines.append([])
        continued = (len(line) - len(line.rstrip("\\"))) % 2 == 1
        lines[-1].append((match.start(), line[:-1] + " " if continued else line))
    # A backslash before a blank line continues nothing, and its place is where the value ends.
    return [[piece for piece in line if piece[1].strip()] or line[:1] for line in lines]
