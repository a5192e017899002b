"""Finds the secrets in a task's arguments, at any depth."""

from __future__ import annotations

from typing import Iterator

from ..features.bootstrap import SHORTEST_SECRET

_SECRET_KEYS = ("secret_environment", "password_hash", "password")


def secrets_in(value: object, *, secret: bool = False) -> Iterator[str]:
    """The secrets that are long enough to mask. A shorter secret is refused, and the error does not quote it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secrets_in(item, secret=secret or key in _SECRET_KEYS)
            if key == "repository" and isinstance(item, str):
                from ..repository import url_secrets

                yield from secrets_in(url_secrets(item), secret=True)
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, secret=secret)
    elif secret and value is not None:
        # A script may print a key file with other line ends, or one line of it.
        yield from (text for text in (str(value), *str(value).splitlines()) if len(text) >= SHORTEST_SECRET)
