"""Errors and text helpers shared by the parsers of runtime configuration."""

from __future__ import annotations

import codecs
import re

from .._host.errors import BerthError
from .._host.paths import decode, encode

BOM = "\ufeff"
MAX_DEPTH = 64
TOO_DEEP = f"nested more than {MAX_DEPTH} deep"
_NUL, _NOT_TEXT = re.compile(r"\0"), re.compile(r"[\0\ud800-\udfff]")


class ParseError(BerthError):
    """Names a file and a line. The message never quotes the text, which may contain secrets."""

    def __init__(self, path: str, text: str, offset: int, cause: str) -> None:
        line = len(re.findall(r"\r\n?|\n", text[:offset])) + 1
        super().__init__(f"{path}, line {line}: {cause}; correct the file and run again")


def require_text(path: str, text: str, start: int, end: int, *, any_encoding: bool) -> None:
    """Raises for text that systemd rejects: a NUL, or invalid UTF-8 outside a comment."""
    found = (_NUL if any_encoding else _NOT_TEXT).search(text, start, end)
    if found:
        raise ParseError(path, text, found.start(), "not valid UTF-8 text")


def newline_of(text: str) -> str:
    found = re.search(r"\r\n?|\n", text)
    return found.group() if found else "\n"


def splice(text: str, start: int, end: int, replacement: str) -> str:
    return text[:start] + replacement + text[end:]


def from_utf16(stored: str) -> str:
    """Decodes UTF-16 that starts with a byte order mark, as Docker and kubelet do. Other text is unchanged."""
    codec = _utf16_codec(stored)
    return encode(stored).decode(codec, "replace") if codec else stored


def stored_like(stored: str, text: str) -> str:
    """`text` in the encoding that `stored` has."""
    codec = _utf16_codec(stored)
    return decode(text.encode(codec)) if codec else text


def _utf16_codec(stored: str) -> str | None:
    return {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(encode(stored[:2]))
