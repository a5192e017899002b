"""Reads a JSON object and edits its top-level members in place."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

from .source_text import BOM, MAX_DEPTH, TOO_DEEP, ParseError, newline_of, splice

_SPACE = re.compile(r"[ \t\r\n]*")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"?|[\[\]{}]|NaN|Infinity')
_DECODER = json.JSONDecoder(parse_int=float)


@dataclass(frozen=True)
class _Item:
    key: str | None
    lead: str  # the whitespace before the item
    colon: str
    start: int
    end: int


def parse(text: str, name: str) -> dict[str, Any]:
    """Returns the object, which is empty for blank text. Of duplicate members the last wins, as in Go."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token.group() in "[{") - (token.group() in "]}")
        if depth > MAX_DEPTH or token.group()[0] in "NI":
            cause = TOO_DEEP if depth > MAX_DEPTH else "not valid JSON: expecting value"
            raise ParseError(name, text, token.start(), cause)
    start = _start(text)
    try:
        data = _DECODER.decode(text[start:]) if text[start:] else {}
    except json.JSONDecodeError as error:
        raise ParseError(name, text, start + error.pos, f"not valid JSON: {error.msg.lower()}") from None
    if not isinstance(data, dict):
        raise ParseError(name, text, start, "expected a JSON object")
    return data


def set_member(text: str, key: str, value: object) -> str:
    """Sets a top-level member, in text that `parse` accepts."""
    if _start(text) == len(text):
        return text + json.dumps({key: value}, indent=2).replace("\n", newline_of(text)) + newline_of(text)
    members = _items(text, _start(text))
    for member in reversed(members):
        if member.key == key:
            return splice(text, member.start, member.end, json.dumps(value))
    colon = members[-1].colon if members else ": "
    return _append(text, _start(text), json.dumps(key) + colon + json.dumps(value))


def set_list_item(text: str, key: str, index: int, value: str) -> str:
    """Sets an item of a top-level list. An index past the end appends."""
    start = [member for member in _items(text, _start(text)) if member.key == key][-1].start
    items = _items(text, start)
    if index < len(items):
        return splice(text, items[index].start, items[index].end, json.dumps(value))
    return _append(text, start, json.dumps(value))


def _append(text: str, opening: int, addition: str) -> str:
    items = _items(text, opening)
    if items:
        return splice(text, items[-1].end, items[-1].end, f",{items[-1].lead}{addition}")
    multiline = "\n" in text[opening : _skip(text, opening + 1)]
    return splice(text, opening + 1, opening + 1, f"{newline_of(text)}  {addition}" if multiline else addition)


def _items(text: str, opening: int) -> list[_Item]:
    items = []
    at = opening
    while text[at] not in "]}":
        start = _skip(text, at + 1)
        if text[start] in "]}":
            break
        key, lead, colon = None, text[at + 1 : start], ""
        if text[opening] == "{":
            key, key_end = _DECODER.raw_decode(text, start)
            start = _skip(text, _skip(text, key_end) + 1)
            colon = text[key_end:start]
        end = _DECODER.raw_decode(text, start)[1]
        items.append(_Item(key, lead, colon, start, end))
        at = _skip(text, end)
    return items


def _start(text: str) -> int:
    return _skip(text, 1 if text.startswith(BOM) else 0)


def _skip(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at
