"""The files that a unit names in EnvironmentFile=."""

from __future__ import annotations

import re

from .command_line import Traced, trace

_QUOTED = r"""[ \t]*(?:'([^']*)'?|"((?:[^"\\]|\\.)*)"?)"""
_STATEMENT = re.compile(
    rf"[ \t\r\n]*(?:[#;][^\r\n]*|(?P<name>[^=\r\n]*)"
    rf"(?:=(?P<quoted>(?:{_QUOTED})*)[ \t]*(?P<bare>(?:[ \t]*(?:[^\\ \t\r\n]|\\.))*))?)",
    re.DOTALL,
)


def lookup(text: str, path: str, name: str) -> Traced | None:
    """None if the file does not set the variable. `export NAME=` sets nothing, as systemd is no shell."""
    found = None
    for match in _STATEMENT.finditer(text):
        if match.group("quoted") is not None and match.group("name").rstrip(" \t") == name:
            found = match
    if found is None:
        return None
    value = []
    for piece in re.compile(_QUOTED, re.DOTALL).finditer(text, *found.span("quoted")):
        if piece.group(1) is not None:
            value += trace(piece.group(1), path, piece.start(1))
        else:
            value += _unescape(piece.group(2), path, piece.start(2), r'\\(\n|["\\`$])')
    return value + _unescape(found.group("bare"), path, found.start("bare"), r"\\([\r\n]|.)")


def _unescape(written: str, path: str, offset: int, escape: str) -> Traced:
    dropped = set()
    for match in re.finditer(escape, written):
        dropped |= {match.start(), match.start(1)} if match.group(1) in "\r\n" else {match.start()}
    return [item for item in trace(written, path, offset) if item.offset - offset not in dropped]
