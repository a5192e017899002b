"""Sets one value in a TOML file and leaves every other byte alone."""

from __future__ import annotations

import json
from typing import Any, Sequence

from .._host.errors import BerthError
from .source_text import BOM, newline_of, splice
from .toml import BARE_KEY, Document, Section, parse


def set_value(text: str, name: str, path: tuple[str, ...], value: bool | int | str) -> str:
    document, literal = parse(text, name), _literal(value)
    if path in document.spans:
        return splice(text, *document.spans[path], literal)
    known = _deepest_table(document, name, path)
    home = document.homes.get(known)
    if home and home.inline:
        for key in reversed(path[len(known) + 1 :]):
            literal = f"{{ {_dotted([key])} = {literal} }}"
        pair = f"{_dotted(path[len(home.path) : len(known) + 1])} = {literal}"
        return splice(text, home.end, home.end, f" {pair} " if home.key_indent is None else f", {pair}")
    if home and (known == path[:-1] or home.path != known):
        indent = home.header_indent + _step(document) if home.key_indent is None and home.path else home.key_indent
        return _insert(text, home.end, [f"{indent or ''}{_dotted(path[len(home.path) :])} = {literal}"])
    return _add_table(document, known, path, literal)


def _deepest_table(document: Document, name: str, path: tuple[str, ...]) -> tuple[str, ...]:
    table: Any = document.data
    for depth, key in enumerate(path, 1):
        if key not in table:
            return path[: depth - 1]
        table = table[key]
        if not isinstance(table, dict):
            raise BerthError(f"{name}: {_dotted(path[:depth])} must be a table; correct the file and run again")
    raise BerthError(f"{name}: {_dotted(path)} must not be a table; correct the file and run again")


def _add_table(document: Document, known: tuple[str, ...], path: tuple[str, ...], literal: str) -> str:
    """Adds a table after its closest relatives, and writes it as they are written."""
    headed = [section for section in document.homes.values() if section.header]
    relatives = [section for section in headed if known and section.path[: len(known)] == known]
    parent, step = document.homes.get(known) or Section((), 0), _step(document)
    header = ".".join(filter(None, (parent.header, _dotted(path[len(parent.path) : -1]))))
    indent = parent.header_indent + step if parent.header and any(s.header_indent for s in headed) else ""
    lines = [f"{indent}[{header}]", f"{indent}{step}{_dotted(path[-1:])} = {literal}"]
    end = max(section.end for section in relatives) if relatives else len(document.text.rstrip("\r\n"))
    return _insert(document.text, end, ["", *lines] if document.text[:end].strip(BOM) else lines)


def _step(document: Document) -> str:
    """How far this file indents keys below their header."""
    for section in document.homes.values():
        if section.header and section.key_indent is not None:
            return section.key_indent[len(section.header_indent) :]
    return "  "


def _insert(text: str, line_end: int, lines: list[str]) -> str:
    newline = newline_of(text)
    if not text[:line_end].strip(BOM):
        return splice(text, line_end, line_end, newline.join(lines) + newline)
    return splice(text, line_end, line_end, newline + newline.join(lines))


def _dotted(keys: Sequence[str]) -> str:
    return ".".join(key if BARE_KEY.fullmatch(key) else _literal(key) for key in keys)


def _literal(value: bool | int | str) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
