"""Sets values in a TOML file and leaves every other byte unchanged."""

from __future__ import annotations

import json
import re
from typing import Any, Collection, Mapping, NamedTuple, Sequence, Tuple, Union

from .._host.errors import BerthError
from .source_text import BOM, newline_of
from .toml import BARE_KEY, Document, KeyPath, Section, parse

Path = Tuple[str, ...]
Value = Union[bool, int, str]


class _Splice(NamedTuple):
    start: int
    new_table: bool  # a new table sorts after any key that is added at the same offset
    end: int
    text: str


def set_values(text: str, name: str, values: Mapping[Path, Value]) -> str:
    """Sets all the values. Parses again only if a key needs a table that another key may have added."""
    pending = dict(values)
    while pending:
        editor, splices, extended = _Editor(parse(text, name)), [], set()
        for path, value in list(pending.items()):
            if path in editor.document.spans:
                start, end = editor.document.spans[path]
                splices.append(_Splice(start, False, end, _literal(value)))
            else:
                known = _deepest_table(editor.document, name, path)
                if known in extended:
                    continue
                extended.add(known)
                splices.append(editor.add(known, path, _literal(value)))
            del pending[path]
        text = _apply(text, splices)
    return text


def remove_items(text: str, name: str, key: str, unwanted: Collection[str]) -> str:
    """Removes the unwanted strings from a top-level array, each with one comma. Comments are kept."""
    document = parse(text, name)
    index = next((at for at, item in enumerate(document.data[key]) if item in unwanted), None)
    if index is None:
        return text
    start, end = document.spans[key, index]
    before, after = text[:start], text[end:]
    comma = re.match(r"((?:\s|#[^\n]*\n)*),[ \t]*", after)
    if comma:
        after = comma.group(1) + after[comma.end() :]
    else:
        before = re.sub(r",[ \t]*\Z", "", before)
    return remove_items(before + after, name, key, unwanted)


class _Editor:
    """Finds the position for a new key, and formats the key in the document's style."""

    def __init__(self, document: Document) -> None:
        self.document, self._newline = document, newline_of(document.text)
        headed = [section for section in document.sections.values() if section.header]
        self._indents_headers = any(section.header_indent for section in headed)
        steps = (each.key_indent[len(each.header_indent) :] for each in headed if each.key_indent is not None)
        self._step = next(steps, "  ")  # how far keys are indented below their header
        self._ends: dict[KeyPath, int] = {}  # table -> the end of the last section in or below that table
        for section in sorted(headed, key=lambda section: section.end):
            self._ends.update((section.path[: depth + 1], section.end) for depth in range(len(section.path)))

    def add(self, known: Path, path: Path, literal: str) -> _Splice:
        """Adds a key. `known` is the deepest of its parent tables that exists."""
        owner = self.document.sections.get(known)
        if owner and owner.inline:
            for key in reversed(path[len(known) + 1 :]):
                literal = f"{{ {_dotted([key])} = {literal} }}"
            pair = f"{_dotted(path[len(owner.path) : len(known) + 1])} = {literal}"
            return _Splice(owner.end, False, owner.end, f" {pair} " if owner.key_indent is None else f", {pair}")
        if owner and (known == path[:-1] or owner.path != known):
            indent = owner.header_indent + self._step if owner.key_indent is None and owner.path else owner.key_indent
            return self._insert(owner.end, [f"{indent or ''}{_dotted(path[len(owner.path) :])} = {literal}"], False)
        return self._add_table(known, path, literal)

    def _add_table(self, known: Path, path: Path, literal: str) -> _Splice:
        """Puts the table after the last section of its nearest existing parent."""
        parent = self.document.sections.get(known) or Section((), 0)
        header = ".".join(filter(None, (parent.header, _dotted(path[len(parent.path) : -1]))))
        indent = parent.header_indent + self._step if parent.header and self._indents_headers else ""
        lines = [f"{indent}[{header}]", f"{indent}{self._step}{_dotted(path[-1:])} = {literal}"]
        end = self._ends.get(known) or len(self.document.text.rstrip("\r\n"))
        return self._insert(end, lines if self._is_top(end) else ["", *lines], True)

    def _insert(self, line_end: int, lines: list[str], new_table: bool) -> _Splice:
        text = self._newline.join([*lines, ""] if self._is_top(line_end) else ["", *lines])
        return _Splice(line_end, new_table, line_end, text)

    def _is_top(self, offset: int) -> bool:
        return offset == 0 or (offset == 1 and self.document.text.startswith(BOM))


def _apply(text: str, splices: Sequence[_Splice]) -> str:
    parts, done = [], 0
    for splice in sorted(splices):
        parts += [text[done : splice.start], splice.text]
        done = splice.end
    return "".join([*parts, text[done:]])


def _deepest_table(document: Document, name: str, path: Path) -> Path:
    table: Any = document.data
    for depth, key in enumerate(path, 1):
        if key not in table:
            return path[: depth - 1]
        table = table[key]
        if not isinstance(table, dict):
            raise BerthError(f"{name}: {_dotted(path[:depth])} must be a table; correct the file and run again")
    raise BerthError(f"{name}: {_dotted(path)} must not be a table; correct the file and run again")


def _dotted(keys: Sequence[str]) -> str:
    return ".".join(key if BARE_KEY.fullmatch(key) else _literal(key) for key in keys)


def _literal(value: Value) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
