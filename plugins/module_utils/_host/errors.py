"""The collection's exception class, for errors that a user can act on, and helpers that build its messages."""

from __future__ import annotations

import difflib
from contextlib import contextmanager
from typing import Any, Callable, Collection, Iterable, Iterator

from .paths import decode

# Module option -> the playbook or role variable that sets it. The adapter fills this in; empty for a plain task.
VARIABLES: dict[str, str] = {}


class BerthError(Exception):
    """An error whose message names the cause and the fix.

    `option` is the module option that the message begins with, if any. `details` are added to the module's result.
    """

    def __init__(self, message: str, *, option: str = "", **details: Any) -> None:
        super().__init__(message)
        self.option = option
        self.option_offset = 0  # the length of the context before the message
        self.details = details


def option_name(option: str) -> str:
    """The name under which the user set an option, or a dotted key of one. For use in the middle of a message."""
    name, dot, key = option.partition(".")
    return f"{VARIABLES.get(name, name)}{dot}{key}"


def invalid(option: str, problem: str) -> BerthError:
    """An error whose message begins with the option, so that the user sees the name under which it was set."""
    return BerthError(f"{option} {problem}", option=option)


def bad_value(option: str, value: object, problem: str) -> BerthError:
    """As `invalid`, for a message that quotes the value after a colon."""
    return BerthError(f"{option}: {value!r} {problem}", option=option)


def unknown(what: str, name: object, known: Iterable[str]) -> BerthError:
    names = sorted(known)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return BerthError(f"unknown {what} {name!r}.{hint} Known: {', '.join(names) or 'none'}")


def check_known(what: str, names: Iterable[object], known: Collection[str]) -> None:
    """Raises for the first name that is not known."""
    for name in names:
        if name not in known:
            raise unknown(what, name, known)


@contextmanager
def error_context(where: str) -> Iterator[None]:
    """Prefixes the message of an error in the block with `where`."""
    try:
        yield
    except BerthError as error:
        error.args = (f"{where}: {error}",)
        error.option_offset += len(f"{where}: ")
        raise


@contextmanager
def on_error(undo: Callable[[], object], doing: str = "Cleaning up") -> Iterator[None]:
    """Calls `undo` if the block fails. If `undo` fails too, the error reports both failures, the original first."""
    try:
        yield
    except BaseException as error:
        try:
            undo()
        except (BerthError, OSError) as second:
            both = f"{describe(error)}. {doing} failed too: {describe(second)}"
            if not isinstance(error, BerthError):
                raise BerthError(both) from None
            error.args = (both,)
        raise


@contextmanager
def afterwards(undo: Callable[[], object], doing: str = "Cleaning up") -> Iterator[None]:
    """A `finally` whose own failure does not hide that of the block."""
    with on_error(undo, doing):
        yield
    undo()


def describe(error: BaseException) -> str:
    """The message to show to the user."""
    if isinstance(error, BerthError):
        text, start = str(error), error.option_offset
        if not text.startswith(error.option, start):
            return text
        return text[:start] + option_name(error.option) + text[start + len(error.option) :]
    if isinstance(error, OSError) and error.strerror:
        fix = " (run with become: true)" if isinstance(error, PermissionError) else ""
        path = decode(error.filename) if isinstance(error.filename, bytes) else error.filename
        return f"{path}: {error.strerror}{fix}" if path else f"{error.strerror}{fix}"
    return f"unexpected {type(error).__name__}: {error}. This is a bug in berth.containers; please report it"
