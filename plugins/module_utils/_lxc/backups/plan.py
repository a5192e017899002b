"""Decides whether a backup is due, and which old backups are pruned."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence

from ..._host.errors import BerthError, option_name
from ..._host.quantities import parse_duration
from ..storage.times import in_future
from ..values import absolute_path, script_text, whole_number
from .excludes import parse_excludes

# In the order in which they are applied.
PERIODS: dict[str, Callable[[datetime], object]] = {
    "keep_last": lambda time: time,
    "keep_daily": datetime.date,
    "keep_weekly": lambda time: time.isocalendar()[:2],
    "keep_monthly": lambda time: (time.year, time.month),
}
_LEAP, _DOUBTED_FOR = timedelta(days=366), timedelta(days=7)


class Request(NamedTuple):
    keep: Mapping[str, int]
    min_interval: float = 0
    verify: str = "read"
    verify_command: str = ""
    verify_timeout: float = 120
    mounts: bool | None = None  # None: as each mount says
    work_dir: str = ""
    timeout: float = 21600
    max_freeze: float = 5
    exclude: tuple[str, ...] = ()
    before_command: str = ""


class Backup(NamedTuple):
    path: str
    created: datetime  # in the time zone whose days count
    size: int = 0
    mounts: frozenset[str] = frozenset()  # the container's present mounts that the backup has files of
    sequence: int = 0
    clock_behind: bool = False


def read_request(params: Mapping[str, Any]) -> Request:
    if params["verify_command"] and params["verify"] != "boot":
        raise BerthError(
            f"verify_command needs a container to run in; set {option_name('verify')} to boot", option="verify_command"
        )
    min_interval, verify_timeout, timeout = (
        parse_duration(params[option], option=option) for option in ("min_interval", "verify_timeout", "timeout")
    )
    return Request(
        keep={name: whole_number(params[name], option=name) for name in PERIODS if params[name]},
        min_interval=min_interval,
        verify=params["verify"],
        verify_command=script_text(params["verify_command"] or "", option="verify_command"),
        verify_timeout=verify_timeout,
        mounts=params["mounts"],
        work_dir=absolute_path(params["work_dir"], option="work_dir") if params["work_dir"] else "",
        timeout=timeout,
        max_freeze=parse_duration(params["max_freeze"], option="max_freeze"),
        exclude=parse_excludes(params["exclude"] or ()),
        before_command=script_text(params["before_command"] or "", option="before_command"),
    )


def young_enough(
    backups: Sequence[Backup], new: Backup, min_interval: float, is_whole: Callable[[str], bool]
) -> Backup | None:
    """The backup that makes the new backup needless. A backup from the future shows a wrong clock."""
    young = (each for each in backups if 0 <= (new.created - each.created).total_seconds() < min_interval)
    latest_first = sorted(young, key=lambda each: each.created, reverse=True)
    return next((each for each in latest_first if each.mounts >= new.mounts and is_whole(each.path)), None)


def leap(dates: Iterable[datetime], earlier_leap: datetime | None, now: datetime) -> datetime | None:
    """When the clock leapt so far past the backups' dates that it may be wrong, if that was within the last week."""
    latest = max((date for date in dates if not in_future(date, now)), default=now)
    if now - latest > _LEAP:
        return now
    return earlier_leap if earlier_leap and timedelta() <= now - earlier_leap < _DOUBTED_FOR else None


def to_prune(
    old: Sequence[Backup], new: Backup, keep: Mapping[str, int], is_whole: Callable[[str], bool]
) -> list[Backup]:
    """What the options let go. Only a whole backup displaces another, and a backup from the future stays."""
    counted = [each for each in old if keep and each.created < new.created]
    while True:
        spared = _spared(counted, new, keep)
        pruned = [each for each in _beyond_periods([new, *counted], keep) if each not in spared and each != new]
        damaged = [each for each in counted if pruned and each not in pruned and not is_whole(each.path)]
        if not damaged:
            return pruned
        counted = [each for each in counted if each not in damaged]


def _spared(old: Sequence[Backup], new: Backup, keep: Mapping[str, int]) -> set[Backup]:
    """The last backup of each mount, and the recent backups whose dates may be too early."""
    as_made = [*sorted(old, key=lambda each: (each.sequence, each.created)), new]
    last_of = {mount: each for each in as_made for mount in each.mounts}
    return {*last_of.values(), *(each for each in as_made[::-1][: sum(keep.values())] if each.clock_behind)}


def _beyond_periods(backups: Sequence[Backup], keep: Mapping[str, int]) -> list[Backup]:
    """Each option keeps the newest backup of so many periods, and passes over those that an earlier one covers."""
    left = sorted(backups, key=lambda each: each.created, reverse=True)
    kept: list[Backup] = []
    pruned: list[Backup] = []
    for option, period_of in PERIODS.items():
        covered = {period_of(each.created) for each in kept}
        own: set[object] = set()
        for backup in [each for each in left if period_of(each.created) not in covered]:
            period = period_of(backup.created)
            if period not in own and len(own) >= keep.get(option, 0):
                break
            (pruned if period in own else kept).append(backup)
            own.add(period)
            left.remove(backup)
    return sorted((*pruned, *left), key=lambda each: each.created)
