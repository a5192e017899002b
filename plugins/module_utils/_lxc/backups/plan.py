"""Decides whether a backup is due, which old ones go, and what the container that proves it may have."""

from __future__ import annotations

import posixpath
import re
from datetime import datetime
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.paths import is_within
from ..._host.quantities import parse_duration
from ..mount_entries import KEY, MountEntry, escape
from ..values import absolute_path, script_text, whole_number

# In the order in which they are applied.
PERIODS: dict[str, Callable[[datetime], object]] = {
    "keep_last": lambda time: time,
    "keep_daily": datetime.date,
    "keep_weekly": lambda time: time.isocalendar()[:2],
    "keep_monthly": lambda time: (time.year, time.month),
}
# What a container needs to boot as it does at home, and what confines it. All else reaches outside.
_HARMLESS = re.compile(
    r"lxc\.(arch|idmap|uts\.name|(init|signal|apparmor|selinux|cap|prlimit|proc|environment)(\..+)?|seccomp\.profile"
    r"|autodev.*|mount\.auto|pty\.max|tty\..+|no_new_privs|rootfs\.options"
    r"|cgroup2?\.(devices\.deny|(memory|cpu|cpuset|pids)\..+))"
)
_DEVICE_RULES = ("lxc.cgroup.devices.allow", "lxc.cgroup2.devices.allow")
_IN_MEMORY = ("tmpfs", "proc", "sysfs", "devpts", "mqueue")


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


class Backup(NamedTuple):
    path: str
    created: datetime  # in the time zone whose days count


def read_request(params: Mapping[str, Any]) -> Request:
    if params["verify_command"] and params["verify"] != "boot":
        raise BerthError("verify_command needs a container to run in; set verify to boot")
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
    )


def young_enough(backups: Sequence[Backup], now: datetime, min_interval: float) -> Backup | None:
    """The backup that makes a new one needless. One from the future shows a wrong clock, and does not count."""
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


def scratch_config(config: LxcConfig, rootfs: str, copies: Mapping[str, str], shared_directory: str) -> LxcConfig:
    """The config under which a restored copy can reach nothing. `copies` stand in for the sources of mounts."""
    scratch = LxcConfig.parse("")
    config = config.add(KEY, [value for _key, value in config.behind(config.get("lxc.mount.fstab"))])
    for line in config.lines:
        stock = line.key == "lxc.include" and is_within(line.value, shared_directory)
        for key, value in config.with_lines([line]).entries:
            if key == KEY:
                scratch = scratch.add(key, _scratch_mount(value, copies))
            elif _HARMLESS.fullmatch(key) or (key in _DEVICE_RULES and (stock or not value)):
                scratch = scratch.add(key, [value])
    return scratch.add("lxc.net.0.type", ["empty"]).add("lxc.rootfs.path", [f"dir:{rootfs}"])


def _scratch_mount(text: str, copies: Mapping[str, str]) -> list[str]:
    mount, fields = MountEntry.parse(text), text.split()
    if len(fields) < 4 or mount.target.startswith("/") or ".." in mount.target.split("/"):
        return []
    if mount.lends_libraries:
        return [text]
    if mount.is_bind:
        copy = copies.get(posixpath.normpath(mount.source))
        return [" ".join((escape(copy), *fields[1:]))] if copy else []
    return [text] if fields[2] in _IN_MEMORY else []
