"""Splits and expands a command line as systemd does, remembering where each character was written."""

from __future__ import annotations

import codecs
import re
from typing import Callable, List, NamedTuple, Sequence


class Char(NamedTuple):
    char: str
    path: str  # empty if no file holds it
    offset: int


Traced = List[Char]

_VARIABLE = re.compile(r"\$\$|\$\{(\w+)\}", re.ASCII)
_C_ESCAPE = re.compile(r"""\\(?:[abfnrtvs\\"']|x[0-9a-fA-F]{2}|[0-7]{3}|u[0-9a-fA-F]{4})""")


def trace(text: str, path: str = "", offset: int = 0) -> Traced:
    return [Char(char, path, position) for position, char in enumerate(text, offset)]


def plain(traced: Traced) -> str:
    return "".join(item.char for item in traced)


def split(traced: Traced, *, c_escapes: bool) -> list[Traced]:
    """Unit files know C's escapes; in a variable's value a backslash only quotes the next character."""
    text, words, quote, at, in_word = plain(traced), [], "", 0, False
    word: Traced = []
    while at < len(text):
        item, at = traced[at], at + 1
        if not quote and item.char in " \t\r\n":
            in_word = False
            continue
        if not in_word:
            word, in_word = [], True
            words.append(word)
        escape = _C_ESCAPE.match(text, at - 1) if c_escapes else None
        if escape:
            meaning = " " if escape.group() == r"\s" else codecs.decode(escape.group(), "unicode_escape")
            word.append(Char(meaning, "", 0))
            at = escape.end()
        elif item.char == "\\":
            word += traced[at - 1 if c_escapes else at : at + 1]
            at += 1
        elif item.char == quote or (not quote and item.char in "'\""):
            quote = "" if quote else item.char
        else:
            word.append(item)
    return words


def expand(words: Sequence[Traced], lookup: Callable[[str], Traced]) -> list[Traced]:
    """`$NAME` as a whole word gives any number of words; `${NAME}` is replaced where it stands."""
    expanded: list[Traced] = []
    for word in words:
        text = plain(word)
        if text.startswith("$") and text[1:2] not in ("{", "$"):
            expanded += split(lookup(text[1:]), c_escapes=False)
            continue
        result, at = [], 0
        for match in _VARIABLE.finditer(text):
            result += word[at : match.start()] + (lookup(match.group(1)) if match.group(1) else trace("$"))
            at = match.end()
        expanded.append(result + word[at:])
    return expanded


def flag_values(words: Sequence[Traced], *names: str) -> list[Traced]:
    """The value of each `--name=value` and `--name value`, in order. kubelet takes _ for -."""
    values: list[Traced] = []
    for position, word in enumerate(words):
        flag, equals, _value = plain(word).partition("=")
        if flag.startswith("-") and flag.lstrip("-").replace("_", "-") in names:
            values += [word[len(flag) + 1 :]] if equals else words[position + 1 : position + 2]
    return values
