"""Finds and sets the top-level keys of kubelet's YAML. Deeper levels are only checked for their shape."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .source_text import BOM, MAX_DEPTH, TOO_DEEP, ParseError, newline_of, splice

_BREAK = r"(?:\r\n?|\n)"
_WORD_END = r"(?=[ \t\r\n]|\Z)"
_QUOTED = r""""(?:[^"\\]|\\[^\0])*"|'(?:[^']|'')*'"""
_PLAIN_REST = r"(?:[^ \t\r\n:]|:(?=[^ \t\r\n])|[ \t]+(?=[^ \t\r\n#:]|:[^ \t\r\n]))*"
_PLAIN = rf"""(?:[^ \t\r\n\[\]{{}},#&*!|>'"%@`?:-]|[?:-](?=[^ \t\r\n])){_PLAIN_REST}"""
_BLANK_LINES = re.compile(rf"(?:[ \t]*(?:#[^\r\n]*)?(?:{_BREAK}|\Z))*")
_OPENING = re.compile(rf"(?:%[^\r\n]*{_BREAK})*---{_WORD_END}")
_CLOSING = re.compile(rf"(?:---|\.\.\.){_WORD_END}|\Z")
_INDENT = re.compile(" *")
_DASH = re.compile(rf"-{_WORD_END}[ \t]*")
_KEY = re.compile(rf"({_QUOTED}|{_PLAIN})[ \t]*:{_WORD_END}")
_PROPERTIES = re.compile(r"[ \t]*((?:[&!][^ \t\r\n]*[ \t]*)*)")
_LINE_END = re.compile(r"[ \t]*(?:#[^\r\n]*)?(?=[\r\n]|\Z)")
_ONE_PIECE = re.compile(rf"{_QUOTED}|\*[^ \t\r\n]+")
_FLOW_TOKEN = re.compile(
    rf"""[ \t\r\n,:]+|#[^\r\n]*|[\[\]{{}}]|{_QUOTED}|[^ \t\r\n,\[\]{{}}"'](?:[^\r\n,\[\]{{}}:#]|(?<![ \t])#)*"""
)


@dataclass
class Entry:
    colon: int  # just after it
    start: int  # of the value; equal to `end` if there is none
    end: int
    value: str = ""  # a scalar without its quotes, or the text of a collection
    anchored: bool = False


@dataclass(frozen=True)
class Outline:
    entries: dict[str, Entry]  # of two keys with one name the last counts
    indent: int
    end: int  # of the last line that holds a value


def parse(text: str, name: str) -> Outline:
    return _Scanner(text, name).scan()


def set_value(text: str, name: str, key: str, word: str) -> str:
    """`word` must need no quotes."""
    outline = parse(text, name)
    entry = outline.entries.get(key)
    if entry is None:
        return splice(text, outline.end, outline.end, f"{newline_of(text)}{' ' * outline.indent}{key}: {word}")
    if entry.anchored:
        raise ParseError(name, text, entry.start, f"{key} has a YAML anchor, so other values would change with it")
    if entry.start == entry.end or _DASH.match(text, entry.start):
        return splice(text, entry.colon, entry.end, f" {word}")
    quote = text[entry.start] if text[entry.start] in "'\"" else ""
    return splice(text, entry.start, entry.end, f"{quote}{word}{quote}")


class _Scanner:
    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self.at = 1 if text.startswith(BOM) else 0
        self.levels: list[tuple[int, bool]] = []  # the open collections: column, and whether it is a list
        self.awaits_value = True
        self.entries: dict[str, Entry] = {}
        self.current = Entry(0, 0, 0)

    def scan(self) -> Outline:
        self.take(_BLANK_LINES)
        self.take(_OPENING)
        end = self.at
        while self.take(_BLANK_LINES) and not _CLOSING.match(self.text, self.at):
            self.line()
            if not self.take(_LINE_END):
                raise self.error("unexpected text after a value")
            end = self.at
        if not self.entries:
            raise self.error("expected keys such as apiVersion and kind")
        for entry in self.entries.values():
            entry.value = _scalar(self.text[entry.start : entry.end])
        return Outline(self.entries, self.levels[0][0], end)

    def line(self) -> None:
        origin = self.at
        self.take(_INDENT)
        if self.text[self.at] == "\t":
            raise self.error("a tab is used for indentation")
        first = self.at
        while _DASH.match(self.text, self.at):
            self.enter(self.at - origin, is_list=True)
            self.take(_DASH)
        column = self.at - origin
        key = self.take(_KEY)
        if key:
            self.enter(column, is_list=False)
        elif not self.levels or not self.awaits_value or column <= self.levels[-1][0]:
            raise self.error("expected a key and a colon")
        on_top = key is not None and len(self.levels) == 1
        if key and on_top:
            if key.group(1) == "<<":
                raise self.error("a merge key at the top is not supported")
            self.current = self.entries[_scalar(key.group(1))] = Entry(self.at, self.at, self.at)
        properties = self.take(_PROPERTIES)
        self.current.anchored |= bool(properties and "&" in properties.group(1))
        start = properties.start(1) if on_top and properties else first
        self.awaits_value = bool(_LINE_END.match(self.text, self.at))
        if not self.awaits_value:
            self.value()
        if not (on_top and self.awaits_value):
            self.current.start = start if self.current.start == self.current.end else self.current.start
            self.current.end = self.at

    def enter(self, column: int, *, is_list: bool) -> None:
        level = (column, is_list)
        if self.awaits_value and (level > self.levels[-1] if self.levels else not is_list):
            self.levels.append(level)
        while len(self.levels) > 1 and self.levels[-1] > level:
            self.levels.pop()
        if not self.levels or self.levels[-1] != level:
            raise self.error("the indentation matches no key above")
        if len(self.levels) > MAX_DEPTH:
            raise ParseError(self.name, self.text, self.at, TOO_DEEP)
        self.awaits_value = True

    def value(self) -> None:
        deeper = rf"(?:[ \t]*{_BREAK})+ {{{self.levels[-1][0] + 1},}}"
        if self.text[self.at] in "[{":
            self.flow()
        elif self.text[self.at] in "|>":
            self.take(re.compile(rf"[^\r\n]*(?:{deeper}[^ \r\n][^\r\n]*)*"))
        elif not self.take(_ONE_PIECE):
            plain = re.compile(rf"{_PLAIN}(?:{deeper}[ \t]*[^ \t\r\n#]{_PLAIN_REST})*")
            if not self.take(plain):
                raise self.error("a quote is not closed, or the value needs quotes")

    def flow(self) -> None:
        start, closers = self.at, ""
        while True:
            match = self.take(_FLOW_TOKEN)
            token = match.group() if match else ""
            if not token or (token in ("]", "}") and token != closers[-1]):
                self.at = start
                raise self.error("a bracket is not closed")
            closers = closers[:-1] if token in ("]", "}") else closers + {"[": "]", "{": "}"}.get(token, "")
            if not closers:
                return
            if len(self.levels) + len(closers) > MAX_DEPTH:
                raise ParseError(self.name, self.text, self.at, TOO_DEEP)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match

    def error(self, cause: str) -> ParseError:
        return ParseError(self.name, self.text, self.at, f"not a kubelet configuration in YAML: {cause}")


def _scalar(written: str) -> str:
    written = _PROPERTIES.sub("", written, count=1)
    if re.fullmatch(_QUOTED, written):
        return written[1:-1].replace("''", "'") if written[0] == "'" else written[1:-1]
    if written.startswith(("|-", ">-")):
        return " ".join(line.strip() for line in written.splitlines()[1:])
    return "" if written in ("~", "null", "Null", "NULL") else written
