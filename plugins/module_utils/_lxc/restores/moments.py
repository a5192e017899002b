"""Reads a time as a person writes it."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone, tzinfo

from ..._host.errors import bad_value

_TIME = re.compile(
    r"(?P<year>\d{4})(?P<dash>-?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)"
    r"(?:[T ](?P<hour>\d\d):?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:\.\d+)?)?)?"
    r" ?(?:(?P<utc>Z|UTC)|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d))?"
)
_FIELDS = ("year", "month", "day", "hour", "minute", "second")


def end_of(text: str, local: tzinfo | None = None) -> datetime | None:
    """The last instant of the day, minute or second that the text names. None if the text is not written as a time.

    A time without a zone is in `local`, by default the host's zone.
    """
    found = _TIME.fullmatch(text)
    if found is None or not (found["dash"] or found["hour"]):  # eight digits alone may be a backup's id
        return None
    length = timedelta(seconds=1 if found["second"] else 60 if found["minute"] else 86400)
    year, month, day, hour, minute, second = (int(found[name] or 0) for name in _FIELDS)
    try:
        start = datetime(year, month, day, hour, minute, second, tzinfo=_zone(found) or local)
        return (start + length).astimezone(timezone.utc) - timedelta(microseconds=1)
    except (ValueError, OverflowError) as error:
        raise bad_value("at", text, f"is not a time: {error}") from None


def spell_moment(time: datetime) -> str:
    """As the listing shows a time, and as `at` takes the time back."""
    return f"{time.astimezone(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def _zone(found: re.Match[str]) -> tzinfo | None:
    if not found["sign"]:
        return timezone.utc if found["utc"] else None
    offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"]))
    return timezone(-offset if found["sign"] == "-" else offset)
