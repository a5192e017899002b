"""Finds and sets the top-level keys of kubelet's YAML. Deeper levels are only checked for their shape."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .source_text import BOM, MAX_DEPTH, TOO_DEEP, ParseError, newline_of, splice

_BREAK = r"(?:\r\n|\r(?!\n)|\n)"  # CRLF must match in one way only, or many line breaks take exponential time
_WORD_END = r"(?=[ \t\r\n]|\Z)"
_ESCAPE = r"""\\(?:[0abtnvfre "\\N_LP\t\r\n/]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00[0-9a-fA-F]{6})"""
_QUOTED = rf""""(?:[^"\\]|{_ESCAPE})*"|'(?:[^']|'')*'"""
_PLAIN_REST = r"(?:[^ \t\r\n:]|:(?=[^ \t\r\n])|[ \t]+(?=[^ \t\r\n#:]|:[^ \t\r\n]))*"
_PLAIN = rf"""(?:[^ \t\r\n\[\]{{}},#&*!|>'"%@`?:-]|[?:-](?=[^ \t\r\n])){_PLAIN_REST}"""
# A tab may follow a value, but may not begin a line, even an empty line.
_BLANK_LINES = re.compile(rf"(?:(?:(?<=[^\r\n\ufeff])[ \t]*\t)? *(?:#[^\r\n]*)?(?:{_BREAK}|\Z))*")
_OPENING = re.compile(rf"(?:%[^\r\n]*{_BREAK})*---{_WORD_END}")
_CLOSING = re.compile(rf"(?:---|\.\.\.){_WORD_END}|\Z")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_INDENT = re.compile(" *")
_DASH = re.compile(rf"-{_WORD_END} *")
_KEY = re.compile(rf"({_QUOTED}|{_PLAIN})[ \t]*:{_WORD_END}")
_MARKER = re.compile(rf"[\r\n](?:---|\.\.\.){_WORD_END}")
_ANCHOR, _TAG = rf"&[\w-]+{_WORD_END}[ \t]*", rf"!(?:!?[\w-]+)?{_WORD_END}[ \t]*"
_PROPERTIES = re.compile(rf"[ \t]*({_ANCHOR}(?:{_TAG})?|{_TAG}(?:{_ANCHOR})?|)", re.ASCII)
_LINE_END = re.compile(r"[ \t]*(?:#[^\r\n]*)?(?=[\r\n]|\Z)")
_QUOTED_SCALAR = re.compile(_QUOTED)
_ALIAS = re.compile(r"\*([\w-]+)(?=[ \t\r\n,\]}]|\Z)", re.ASCII)
_BLOCK_HEADER = re.compile(rf"[|>](?:[+-]?([1-9])|([1-9])[+-]|[+-]?){_LINE_END.pattern}")
_ONE_LINE_BLOCK = re.compile(rf"[|>]-{_LINE_END.pattern}{_BREAK} +([^ \r\n][^\r\n]*)")
_FLOW_SPACE = re.compile(r"(?:[ \t\r\n]|#[^\r\n]*)*")
_FLOW_CHAR = r"(?:[^ \t\r\n,\[\]{}:]|:(?=[^ \t\r\n,\[\]{}?]))"
_FLOW_PLAIN = re.compile(rf"""(?![#&*!|>'"%@`?:]|-{_WORD_END}){_FLOW_CHAR}(?:(?:[ \t\r\n]+(?!#))?{_FLOW_CHAR})*""")


@dataclass
class TopLevelValue:
    colon: int  # the offset just after the key's colon
    start: int  # of the value; equal to `end` if the key has no value
    end: int
    value: str | None = ""  # a scalar without its quotes, or the text of a collection; None if it is not decoded
    anchored: bool = False


@dataclass(frozen=True)
class Outline:
    entries: dict[str, TopLevelValue]  # of duplicate keys the last wins
    indent: int
    end: int  # of the last line that contains a value


def parse(text: str, name: str) -> Outline:
    return _Scanner(text, name).scan()


def set_value(text: str, name: str, key: str, word: str) -> str:
    """Sets a top-level key to a word that needs no quotes."""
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
        self.levels: list[tuple[int, bool]] = []  # the open collections: column, and whether the collection is a list
        self.awaits_value = True
        self.marked = False  # the awaited value has an anchor or a tag already
        self.entries: dict[str, TopLevelValue] = {}
        self.anchors: set[str] = set()
        self.current = TopLevelValue(0, 0, 0)

    def scan(self) -> Outline:
        unprintable = _UNPRINTABLE.search(self.text, self.at)
        if unprintable:
            self.at = unprintable.start()
            raise self.error("a character is not printable, or not UTF-8")
        self.take(_BLANK_LINES)
        self.take(_OPENING)
        begin = end = self.at
        while self.take(_BLANK_LINES) and not _CLOSING.match(self.text, self.at):
            self.line()
            if not self.take(_LINE_END):
                raise self.error("unexpected text after a value")
            end = self.at
        marker = _MARKER.search(self.text, begin, end)
        if marker:
            self.at = marker.end()
            raise self.error("the document ends inside a value")
        if not self.entries:
            raise self.error("expected keys such as apiVersion and kind")
        for entry in self.entries.values():
            entry.value = _scalar(self.text[entry.start : entry.end])
        return Outline(self.entries, self.levels[0][0], end)

    def line(self) -> None:
        origin = self.at
        self.take(_INDENT)
        first = self.at
        while _DASH.match(self.text, self.at):
            self.enter(self.at - origin, is_list=True)
            self.take(_DASH)
        self.refuse_tab(self.at)
        column = self.at - origin
        key = self.take(_KEY)
        if key:
            self.enter(column, is_list=False)
        elif not self.levels or not self.awaits_value or column <= self.levels[-1][0]:
            raise self.error("expected a key and a colon")
        top_level = key is not None and len(self.levels) == 1
        if key and top_level:
            name = _scalar(key.group(1))
            if name is None or key.group(1) == "<<":
                raise self.error("a merge key, or a key with escapes, is not supported at the top level")
            self.current = self.entries[name] = TopLevelValue(self.at, self.at, self.at)
        properties = self.properties()
        marked = self.at > properties
        if marked and self.marked and not key and self.at > first == properties:
            raise self.error("a value has anchors or tags on two lines")
        self.marked = marked or (self.marked and not key and first == properties)
        start = properties if top_level else first
        self.awaits_value = bool(_LINE_END.match(self.text, self.at))
        if not self.awaits_value:
            self.value()
        if not top_level or self.at > start:
            self.current.start = start if self.current.start == self.current.end else self.current.start
            written = self.text[start : self.at]
            self.current.end = start + len(written.rstrip(" \t") if self.awaits_value else written)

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

    def properties(self) -> int:
        """Consumes a node's anchor and tag, and returns their offset."""
        match = self.take(_PROPERTIES)
        anchors = re.findall(r"&([\w-]+)", match.group()) if match else []
        self.anchors.update(anchors)
        self.current.anchored |= bool(anchors)
        return match.start(1) if match else self.at

    def value(self) -> None:
        column = self.levels[-1][0]
        header = self.take(_BLOCK_HEADER)
        if header:
            self.block(column, int(header.group(1) or header.group(2) or 0))
        elif not self.delimited(len(self.levels)):
            deeper = rf"[ \t]*(?:{_BREAK} *)*?{_BREAK} {{{column + 1}}}[ \t]*"
            if not self.take(re.compile(rf"{_PLAIN}(?:{deeper}(?!#|:{_WORD_END})[^ \t\r\n]{_PLAIN_REST})*")):
                raise self.error("a quote is not closed, or the value needs quotes")

    def block(self, column: int, step: int) -> None:
        """Consumes a block scalar. Its first line sets the indentation, unless the header gives a `step`."""
        lead = self.peek(re.compile(rf"(?:{_BREAK} *)*"))
        widest = max(map(len, lead.splitlines()), default=0)
        if not step:
            self.refuse_tab(self.at + len(lead))
        indent = column + step if step else max(column + 1, widest)
        self.take(re.compile(rf"(?:(?: *{_BREAK})+ {{{indent}}}[^\r\n]+)*"))

    def delimited(self, depth: int) -> bool:
        """Consumes a self-delimiting value: a flow collection, an alias or a quoted scalar."""
        if self.text.startswith(("[", "{"), self.at):
            self.flow(depth + 1)
            return True
        alias = self.take(_ALIAS)
        if alias and alias.group(1) not in self.anchors:
            raise self.error("an alias has no anchor above it")
        return bool(alias or self.take(_QUOTED_SCALAR))

    def flow(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ParseError(self.name, self.text, self.at, TOO_DEEP)
        start, closer = self.at, "]" if self.text[self.at] == "[" else "}"
        self.at += 1
        while not self.take_token(closer):
            item = self.at
            valid = self.flow_node(depth)
            if valid and self.take_token(":"):
                valid = _is_flow_key(self.text[item : self.at - 1].rstrip(" \t"), self.text[self.at : self.at + 1])
                self.flow_node(depth)
            if not valid or not (self.take_token(",") or self.text.startswith(closer, self.at)):
                self.at = start
                raise self.error("a bracket is not closed, or a comma is missing")

    def flow_node(self, depth: int) -> bool:
        self.take(_FLOW_SPACE)
        self.properties()
        if self.delimited(depth):
            return True
        plain = self.take(_FLOW_PLAIN)
        if plain and re.search(r"[\r\n] *\t", plain.group() + self.peek(_FLOW_SPACE)):
            raise self.error("a tab is used for indentation")
        return bool(plain)

    def take_token(self, char: str) -> bool:
        """Consumes `char` if it is the next token in a flow collection."""
        self.take(_FLOW_SPACE)
        found = self.text.startswith(char, self.at)
        self.at += found
        return found

    def refuse_tab(self, at: int) -> None:
        if self.text.startswith("\t", at):
            self.at = at
            raise self.error("a tab is used for indentation")

    def peek(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at)
        return match.group() if match else ""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match

    def error(self, cause: str) -> ParseError:
        return ParseError(self.name, self.text, self.at, f"not a kubelet configuration in YAML: {cause}")


def _is_flow_key(key: str, after_colon: str) -> bool:
    """Whether the key is a one-line scalar. Only a quoted key may have punctuation right after its colon."""
    return not re.search(r"[\r\n]|[]}]$", key) and (key.endswith(("'", '"')) or after_colon not in tuple("[]{},?"))


def _scalar(written: str) -> str | None:
    """A scalar's text; None for an alias, a tag other than !!str, escapes, and a scalar of several lines."""
    properties = _PROPERTIES.match(written)
    if properties:
        if any(word.startswith("!") and word != "!!str" for word in properties.group(1).split()):
            return None
        written = written[properties.end() :]
        blank = _BLANK_LINES.match(written)
        written = written[blank.end() if blank else 0 :].lstrip(" ")
    block = _ONE_LINE_BLOCK.fullmatch(written)
    if block:
        return block.group(1)
    if written.startswith(("[", "{")) or _KEY.match(written) or _DASH.match(written):
        return written
    if re.search(r'^[*|>]|^".*\\|[\r\n]', written):
        return None
    if re.fullmatch(_QUOTED, written):
        return written[1:-1].replace("''", "'") if written[0] == "'" else written[1:-1]
    return (
        "" if written in ("~", "null", "Null", "NULL") and not (properties and "!" in properties.group()) else written
    )
