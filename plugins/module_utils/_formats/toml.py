"""A TOML 1.0 reader that records the position of each value and table."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, timezone
from typing import Any, Tuple, Union

from .source_text import BOM, MAX_DEPTH, TOO_DEEP, ParseError

KeyPath = Tuple[Union[str, int], ...]

_CONTROL = r"\x00-\x08\x0b-\x1f\x7f"
_SPACE = re.compile(r"[ \t]*")
_LINE_END = re.compile(rf"[ \t]*(?:#[^\n{_CONTROL}]*)?(?=\r?\n|\Z)")
_BLANK = re.compile(rf"(?:[ \t\n]+|\r\n|#[^\n{_CONTROL}]*)*")
BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_STRINGS = {
    '"""': re.compile(rf'"""(?:\r?\n)?((?:[^"\\{_CONTROL}]|\r\n|\\[^\0]|"(?!""))*"{{0,2}})"""'),
    "'''": re.compile(rf"'''(?:\r?\n)?((?:[^'{_CONTROL}]|\r\n|'(?!''))*'{{0,2}})'''"),
    '"': re.compile(rf'"((?:[^"\\\n{_CONTROL}]|\\.)*)"'),
    "'": re.compile(rf"'([^'\n{_CONTROL}]*)'"),
}
_ESCAPE = re.compile(r"\\(?:([ \t]*\n[ \t\n]*)|u([0-9A-Fa-f]{4})|U([0-9A-Fa-f]{8})|(.))")
_ESCAPED = {"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r", '"': '"', "\\": "\\"}
_CLOCK = r"(\d\d):(\d\d):(\d\d)(?:\.(\d+))?"
_TIME = re.compile(_CLOCK, re.ASCII)
_DATE = re.compile(rf"(\d{{4}})-(\d\d)-(\d\d)(?:[Tt ]{_CLOCK}([Zz]|[+-]\d\d:[0-5]\d)?)?", re.ASCII)
_DIGITS = r"[0-9](?:_?[0-9])*"
_NUMBER = re.compile(
    r"0x[0-9A-Fa-f](?:_?[0-9A-Fa-f])*|0o[0-7](?:_?[0-7])*|0b[01](?:_?[01])*"
    rf"|[+-]?(?:(inf|nan)|(?:0|[1-9](?:_?[0-9])*)(\.{_DIGITS})?([eE][+-]?{_DIGITS})?)"
)
_BOOLEAN = re.compile("true|false")


@dataclass
class Section:
    """A group of keys: the top of the file, the lines after a header, or an inline table."""

    path: KeyPath
    end: int  # where another key would go
    inline: bool = False
    header: str = ""  # as written, without its brackets
    header_indent: str = ""
    key_indent: str | None = None  # None while the section has no key


@dataclass
class Document:
    text: str
    data: dict[str, Any] = field(default_factory=dict)
    spans: dict[KeyPath, tuple[int, int]] = field(default_factory=dict)  # of values
    sections: dict[KeyPath, Section] = field(default_factory=dict)  # the only section that may add keys to each table


def parse(text: str, name: str) -> Document:
    return _Reader(text, name).read()


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self.at = 1 if text.startswith(BOM) else 0
        self.document = Document(text)

    def read(self) -> Document:
        section, table = Section((), self.at), self.document.data
        self.document.sections[()] = section
        while True:
            indent = self.expect(_BLANK, "").group().rpartition("\n")[2]
            if self.at == len(self.text):
                return self.document
            if self.text[self.at] == "[":
                section, table = self.header(indent)
            else:
                self.pair(section, table)
                section.key_indent = indent
            section.end = self.expect(_LINE_END, "the end of the line").end()

    def header(self, indent: str) -> tuple[Section, dict[str, Any]]:
        brackets = 2 if self.text.startswith("[[", self.at) else 1
        self.at = start = self.at + brackets
        keys = self.keys()
        written = self.text[start : self.at].strip()
        if not self.take("]" * brackets):
            raise self.error("expected ]")
        path: KeyPath = ()
        table: Any = self.document.data
        for position, key in enumerate(keys, 1):
            appending = brackets == 2 and position == len(keys)
            table, path = table.setdefault(key, [] if appending else {}), (*path, key)
            if path in self.document.spans or (appending and not isinstance(table, list)):
                raise self.error(f"{key} is defined twice")
            if appending:
                table.append({})
            if isinstance(table, list):
                table, path = table[-1], (*path, len(table) - 1)
        if path in self.document.sections:
            raise self.error(f"the table {written} is defined twice")
        section = self.document.sections[path] = Section(path, self.at, header=written, header_indent=indent)
        return section, table

    def pair(self, section: Section, table: Any) -> None:
        *parents, last = self.keys()
        path = section.path
        for key in parents:
            table, path = table.setdefault(key, {}), (*path, key)
            if not isinstance(table, dict) or self.document.sections.setdefault(path, section) is not section:
                raise self.error(f"{key} is defined twice")
        if not self.take("="):
            raise self.error("expected =")
        if last in table:
            raise self.error(f"{last} is defined twice")
        self.expect(_SPACE, "")
        start = self.at
        table[last] = self.value((*path, last))
        self.document.spans[(*path, last)] = (start, self.at)

    def keys(self) -> list[str]:
        keys: list[str] = []
        while len(keys) < MAX_DEPTH:
            self.expect(_SPACE, "")
            quote = self.text[self.at : self.at + 1]
            keys.append(self.string(quote) if quote in _STRINGS else self.expect(BARE_KEY, "a key").group())
            self.expect(_SPACE, "")
            if not self.take("."):
                return keys
        raise self.error(TOO_DEEP)

    def value(self, path: KeyPath) -> Any:
        if len(path) > MAX_DEPTH:
            raise self.error(TOO_DEEP)
        for quote in _STRINGS:
            if self.text.startswith(quote, self.at):
                return self.string(quote)
        if self.take("["):
            return self.array(path)
        if self.take("{"):
            return self.inline_table(path)
        for pattern, convert in _SCALARS:
            match = pattern.match(self.text, self.at)
            if match:
                self.at = match.end()
                try:
                    return convert(match)
                except ValueError:
                    raise self.error("the value is out of range") from None
        raise self.error("expected a value")

    def array(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while self.expect(_BLANK, "") and not self.take("]"):
            start, place = self.at, (*path, len(items))
            items.append(self.value(place))
            self.document.spans[place] = (start, self.at)
            self.expect(_BLANK, "")
            if not self.take(",") and not self.text.startswith("]", self.at):
                raise self.error("expected , or ]")
        return items

    def inline_table(self, path: KeyPath) -> dict[str, Any]:
        table: dict[str, Any] = {}
        section = self.document.sections[path] = Section(path, self.at, inline=True)
        while self.expect(_SPACE, "") and not self.take("}"):
            if table and not self.take(","):
                raise self.error("expected , or }")
            self.pair(section, table)
            section.end, section.key_indent = self.at, ""
        return table

    def string(self, quote: str) -> str:
        body = self.expect(_STRINGS[quote], "a string with its closing quote").group(1).replace("\r\n", "\n")
        try:
            return body if quote[0] == "'" else _ESCAPE.sub(_unescape, body)
        except (KeyError, ValueError, OverflowError):
            raise self.error("the string has an invalid escape") from None

    def take(self, token: str) -> bool:
        found = self.text.startswith(token, self.at)
        self.at += len(token) if found else 0
        return found

    def expect(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        match = pattern.match(self.text, self.at)
        if not match:
            raise self.error(f"expected {what}")
        self.at = match.end()
        return match

    def error(self, cause: str) -> ParseError:
        return ParseError(self.name, self.text, self.at, cause if cause == TOO_DEEP else f"not valid TOML: {cause}")


def _unescape(match: re.Match[str]) -> str:
    joined, short, long, letter = match.groups()
    if joined or letter:
        return "" if joined else _ESCAPED[letter]
    return chr(int(short or long, 16)).encode().decode()  # refuses a surrogate


def _clock(hour: str, minute: str, second: str, fraction: str | None) -> time:
    return time(int(hour), int(minute), int(second), int((fraction or "").ljust(6, "0")[:6]))


def _date_or_datetime(match: re.Match[str]) -> date:
    day, zone = date(*map(int, match.group(1, 2, 3))), match.group(8)
    if not match.group(4):
        return day
    moment = datetime.combine(day, _clock(*match.group(4, 5, 6, 7)))
    if not zone:
        return moment
    offset = timedelta(hours=int(zone[1:3] or 0), minutes=int(zone[4:] or 0))
    return moment.replace(tzinfo=timezone(-offset if zone[0] == "-" else offset))


_SCALARS: tuple[tuple[re.Pattern[str], Any], ...] = (
    (_BOOLEAN, lambda match: match.group() == "true"),
    (_DATE, _date_or_datetime),
    (_TIME, lambda match: _clock(*match.groups())),
    (_NUMBER, lambda match: float(match.group()) if any(match.groups()) else int(match.group(), 0)),
)
