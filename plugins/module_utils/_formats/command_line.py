"""Splits and expands a command line as systemd does, remembering where each character was written."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress
from itertools import takewhile
from typing import Callable, Iterator, List, Mapping, NamedTuple, Sequence

from .._host.errors import BerthError


class Char(NamedTuple):
    char: str
    path: str  # empty if the character does not come from a file
    offset: int


Traced = List[Char]

_VARIABLE = re.compile(r"\$\$|\$\{([^:}]*)(\}?)")
_SPECIFIER = re.compile(r"%([A-Za-z0-9%])")
_C_ESCAPE = re.compile(
    r"""\\(?:[abfnrtvs\\"']|x(?!00)[0-9a-fA-F]{2}|(?!000)[0-3][0-7]{2}|u(?!0000)[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})"""
)
_SPACE = " \t\r\n"


def trace(text: str, path: str = "", offset: int = 0) -> Traced:
    return [Char(char, path, position) for position, char in enumerate(text, offset)]


def plain(traced: Traced) -> str:
    return "".join(item.char for item in traced)


def split_command(value: Traced) -> list[Traced]:
    """The words of ExecStart=."""
    words = []
    for word, written, closed, _escapes_known in _words(value, c_escapes=True):
        if not closed or written == ";":
            cause = "has several commands" if closed else "has an unclosed quote"
            raise BerthError(f"ExecStart in {value[0].path} {cause}; correct the file and run again")
        words.append(trace(";") if written == r"\;" else word)
    return words


def split_environment(value: Traced) -> list[Traced]:
    """The words of Environment=. systemd drops the first malformed word and all later words."""
    valid = takewhile(lambda word: word.closed and word.escapes_known, _words(value, c_escapes=True))
    return [word.chars for word in valid]


def resolve_specifiers(word: Traced, specifiers: Mapping[str, str]) -> Traced:
    def resolve(match: re.Match[str]) -> Traced:
        if match.group(1) not in specifiers:
            path = next((item.path for item in word if item.path), "a unit")
            raise BerthError(f"{path} has a % specifier that cannot be resolved here; write its value, or %% for a %")
        return trace(specifiers[match.group(1)])

    return _substitute(word, _SPECIFIER, resolve)


def expand(words: Sequence[Traced], lookup: Callable[[str], Traced]) -> list[Traced]:
    """Expands variables: `$NAME` as a whole word gives any number of words, and `${NAME}` is replaced in place."""

    def resolve(match: re.Match[str]) -> Traced | None:
        return trace("$") if match.group() == "$$" else lookup(match.group(1)) if match.group(2) else None

    expanded: list[Traced] = []
    for word in words:
        text = plain(word)
        if text.startswith("$") and text[1:2] not in ("{", "$"):
            expanded += [part.chars for part in _words(lookup(text[1:]), c_escapes=False)]
        else:
            expanded.append(_substitute(word, _VARIABLE, resolve))
    return expanded


def flag_values(words: Sequence[Traced], *names: str) -> list[Traced]:
    """The value of each `--name=value` and `--name value`, in order. kubelet treats _ in a name as -."""
    values: list[Traced] = []
    for position, word in enumerate(words):
        flag, equals, _value = plain(word).partition("=")
        if flag.startswith("-") and flag.lstrip("-").replace("_", "-") in names:
            values += [word[len(flag) + 1 :]] if equals else words[position + 1 : position + 2]
    return values


class _Word(NamedTuple):
    chars: Traced
    written: str
    closed: bool  # the word does not end inside quotes
    escapes_known: bool


def _words(traced: Traced, *, c_escapes: bool) -> Iterator[_Word]:
    """Splits into words. Unit files support C escapes; in a variable's value a backslash quotes one character."""
    text, at = plain(traced), 0
    while at < len(text):
        chars: Traced = []
        start, quote, escapes_known = at, "", True
        while at < len(text) and (quote or text[at] not in _SPACE):
            escape = _C_ESCAPE.match(text, at) if c_escapes else None
            if escape:
                chars += trace(_unescape(escape.group(), traced[at].path))
                at = escape.end()
            elif text[at] == "\\":
                chars += traced[at if c_escapes else at + 1 : at + 2]
                at, escapes_known = at + 2, False
            elif text[at] == quote or (not quote and text[at] in "'\""):
                at, quote = at + 1, "" if quote else text[at]
            else:
                chars.append(traced[at])
                at += 1
        if at > start:
            yield _Word(chars, text[start:at], not quote, escapes_known)
        at += 1


def _unescape(escape: str, path: str) -> str:
    with suppress(UnicodeError):
        char = " " if escape == r"\s" else codecs.decode(escape, "unicode_escape")
        if "\0" < char < "\x80":
            return char
    raise BerthError(f"{path} has an escape for a non-ASCII character; write the character itself")


def _substitute(word: Traced, pattern: re.Pattern[str], resolve: Callable[[re.Match[str]], Traced | None]) -> Traced:
    """Replaces each match with the result of `resolve`. A result of None keeps the match."""
    result, at = [], 0
    for match in pattern.finditer(plain(word)):
        replacement = resolve(match)
        if replacement is not None:
            result += word[at : match.start()] + replacement
            at = match.end()
    return result + word[at:]
