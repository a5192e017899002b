"""The files that a unit names in EnvironmentFile=."""

from __future__ import annotations

import re

from .command_line import Traced, trace
from .source_text import ParseError, require_text

_QUOTED = r"""[ \t]*(?:'([^']*)'?|"((?:[^"\\]|\\.)*)"?)"""
_ASSIGNMENT = (
    rf"(?P<name>[^ \t\r\n][^=\r\n]*)"
    rf"(?:=(?P<quoted>(?:{_QUOTED})*)[ \t]*(?P<bare>(?:[ \t]*(?:[^\\ \t\r\n]|\\.?))*))?"
)
_STATEMENT = re.compile(rf"[#;][^\r\n]*|{_ASSIGNMENT}", re.DOTALL)
# Before systemd 254 a backslash continues a comment.
_OLD_STATEMENT = re.compile(rf"[#;](?:[^\\\r\n]|\\.?)*|{_ASSIGNMENT}", re.DOTALL)


def lookup(text: str, path: str, name: str) -> Traced | None:
    """The variable's value, or None. `export NAME=` sets nothing, because systemd is not a shell."""
    found, old = (_last_assignment(pattern, text, path, name) for pattern in (_STATEMENT, _OLD_STATEMENT))
    starts = {match.start() if match else -1 for match in (found, old)}
    if len(starts) > 1:
        cause = "a comment above ends in a backslash, so only some versions of systemd read this line"
        raise ParseError(path, text, max(starts), cause)
    if found is None:
        return None
    value = []
    for piece in re.compile(_QUOTED, re.DOTALL).finditer(text, *found.span("quoted")):
        if piece.group(1) is not None:
            value += trace(piece.group(1), path, piece.start(1))
        else:
            value += _unescape(piece.group(2), path, piece.start(2), r'\\(\n|["\\`$])')
    return value + _unescape(found.group("bare"), path, found.start("bare"), r"\\([\r\n]|.?)")


def _last_assignment(pattern: re.Pattern[str], text: str, path: str, name: str) -> re.Match[str] | None:
    found = None
    for match in pattern.finditer(text):
        assigns = match.group("quoted") is not None
        require_text(path, text, *match.span(), any_encoding=not assigns)
        if assigns and match.group("name").rstrip(" \t") == name:
            found = match
    return found


def _unescape(written: str, path: str, offset: int, escape: str) -> Traced:
    dropped = set()
    for match in re.finditer(escape, written):
        dropped |= {match.start(), match.start(1)} if match.group(1) in "\r\n" else {match.start()}
    return [item for item in trace(written, path, offset) if item.offset - offset not in dropped]
