"""Decides whether a backup is due, and which old backups are pruned."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from ..._host.errors import BerthError, option_name
from ..._host.quantities import parse_duration
from ..values import absolute_path, script_text, whole_number

# In the order in which they are applied.
PERIODS: dict[str, Callable[[datetime], object]] = {
    "keep_last": lambda time: time,
    "keep_daily": datetime.date,
    "keep_weekly": lambda time: time.isocalendar()[:2],
    "keep_monthly": lambda time: (time.year, time.month),
}


class Request(NamedTuple):
    dest: str
    keep: Mapping[str, int]
    min_interval: float = 0
    verify: str = "read"
    verify_command: str = ""
    verify_timeout: float = 120
    mounts: bool = False
    work_dir: str = ""
    timeout: float = 21600
    max_freeze: float = 5


class Backup(NamedTuple):
    path: str
    created: datetime  # in the time zone whose days count
    size: int = 0


def read_request(params: Mapping[str, Any]) -> Request:
    if params["verify_command"] and params["verify"] != "boot":
        raise BerthError(
            f"verify_command needs a container to run in; set {option_name('verify')} to boot", option="verify_command"
        )
    min_interval, verify_timeout, timeout = (
        parse_duration(params[option], option=option) for option in ("min_interval", "verify_timeout", "timeout")
    )
    return Request(
        dest=absolute_path(params["dest"], option="dest"),
        keep={name: whole_number(params[name], option=name) for name in PERIODS if params[name]},
        min_interval=min_interval,
        verify=params["verify"],
        verify_command=script_text(params["verify_command"] or "", option="verify_command"),
        verify_timeout=verify_timeout,
        mounts=params["mounts"],
        work_dir=absolute_path(params["work_dir"], option="work_dir") if params["work_dir"] else "",
        timeout=timeout,
        max_freeze=parse_duration(params["max_freeze"], option="max_freeze"),
    )


def young_enough(backups: Sequence[Backup], now: datetime, min_interval: float) -> Backup | None:
    """The backup that is young enough to skip a new backup. A backup from the future shows a wrong clock."""
    young = (each for each in backups if 0 <= (now - each.created).total_seconds() < min_interval)
    return max(young, key=lambda each: each.created, default=None)


def to_prune(old: Sequence[Backup], new: Backup, keep: Mapping[str, int]) -> list[Backup]:
    """Each option keeps the newest backup of so many periods, and passes over those that an earlier one covers."""
    if not keep:
        return []
    left = sorted((new, *(each for each in old if each.created < new.created)), key=lambda each: each.created)[::-1]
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
