"""The assignments of a systemd unit or drop-in."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Iterator

from .command_line import Char, Traced
from .source_text import BOM, ParseError, require_text

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n\r?|\Z)")
_SECTION = re.compile(r"""\[([^\x00-\x1f\x7f"'\\]*)\]""")
_SPACE = " \t"  # systemd strips no other whitespace, such as a no-break space pasted from a web page


@dataclass(frozen=True)
class Assignment:
    path: str
    key: str
    text: str  # the value, with its lines joined
    offsets: list[int]  # in the file, of each character of `text`
    start: int
    end: int

    @property
    def value(self) -> Traced:
        return [Char(char, self.path, offset) for char, offset in zip(self.text, self.offsets)]


def service_assignments(text: str, path: str) -> list[Assignment]:
    """The assignments of the section [Service], in order."""
    assignments, section = [], ""
    for line, offsets in _logical_lines(text, path):
        line = line.rstrip(_SPACE)
        key, equals, value = (part.strip(_SPACE) for part in line.partition("="))
        if key.startswith("["):
            header = _SECTION.fullmatch(line.lstrip(_SPACE))
            if not header:
                raise ParseError(path, text, offsets[0], "not a valid section header")
            section = header.group(1)
        elif equals and section == "Service":
            value_offsets = offsets[len(line) - len(value) : len(line)]
            assignments.append(Assignment(path, key, value, value_offsets, offsets[0], offsets[len(line) - 1] + 1))
    return assignments


def _logical_lines(text: str, path: str) -> Iterator[tuple[str, list[int]]]:
    """The lines without comments, joined where a backslash continues them."""
    joined, seen_bom = "", False
    offsets: list[int] = []
    for match in _LINE.finditer(text):
        line, (start, end) = match.group(1), match.span(1)
        is_comment = line.lstrip(_SPACE).startswith(("#", ";"))
        require_text(path, text, start, end, any_encoding=is_comment)
        if is_comment:
            continue
        if line.startswith(BOM) and not seen_bom:
            line, start, seen_bom = line[1:], start + 1, True
        offsets += range(start, end)
        if (len(line) - len(line.rstrip("\\"))) % 2:
            joined += line[:-1] + " "
        else:
            yield joined + line, offsets
            joined, offsets = "", []
