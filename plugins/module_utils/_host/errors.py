"""The one exception family: an error that a user can act on."""

from __future__ import annotations

import difflib
from contextlib import contextmanager
from typing import Any, Callable, Iterable, Iterator

from .paths import decode


class BerthError(Exception):
    """The message names the cause and the cure; `details` join the module's result."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


def unknown(what: str, name: object, known: Iterable[str]) -> BerthError:
    names = sorted(known)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return BerthError(f"unknown {what} {name!r}.{hint} Known: {', '.join(names) or 'none'}")


@contextmanager
def error_context(where: str) -> Iterator[None]:
    """Puts `where` before the message of an error in the block."""
    try:
        yield
    except BerthError as error:
        error.args = (f"{where}: {error}",)
        raise


@contextmanager
def on_error(undo: Callable[[], object], doing: str = "Cleaning up") -> Iterator[None]:
    """Calls `undo` if the block fails. If that fails too, the error tells of both, the cause first."""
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
    if isinstance(error, BerthError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        cure = " (run with become: true)" if isinstance(error, PermissionError) else ""
        path = decode(error.filename) if isinstance(error.filename, bytes) else error.filename
        return f"{path}: {error.strerror}{cure}" if path else f"{error.strerror}{cure}"
    return f"unexpected {type(error).__name__}: {error}. This is a bug in berth.containers; please report it"
