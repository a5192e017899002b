"""Finds and rewrites the paths in a config that point into the container's own directory."""

from __future__ import annotations

import re
from os.path import basename

from .._formats.lxc_config import LxcConfig
from .._host.paths import is_within
from .._host.quantities import is_number
from .mount_entries import KEY, MountEntry, escape

FILE_KEYS = re.compile(r"lxc\.(hook\..+|include|mount\.fstab|seccomp\.profile|net\.\d+\.script\..+)")


def renamed(config: LxcConfig, old: str, new: str, *, shares_mounts: bool = False) -> LxcConfig:
    """The config of a container whose directory was `old` and is `new`. A host name that was its name follows.

    With `shares_mounts`, a mount whose source lies beside the old rootfs keeps that source, which is not copied.
    """
    if not old or old == new:
        return config
    if config.get("lxc.uts.name") == basename(old):
        config = config.assign("lxc.uts.name", [basename(new)])

    def moved(key: str, value: str) -> str:
        spell, kept = escape if key == KEY else str, ""
        if key == KEY and shares_mounts and not is_within(MountEntry.parse(value).source, f"{old}/rootfs"):
            kept = "".join(value.split()[:1])
        return kept + re.sub(_directory_pattern(spell(old)), lambda _match: spell(new), value[len(kept) :])

    return config.with_lines(line.changed(line.key, moved(line.key, line.value)) for line in config.lines)


def own_files(config: LxcConfig, directory: str) -> list[str]:
    """The files in the directory that the config needs besides the rootfs: hooks, includes, an fstab, profiles."""
    pattern = _directory_pattern(directory) + r"""/([^/\s'"]+)"""
    names = {name for key, value in config.entries if FILE_KEYS.fullmatch(key) for name in re.findall(pattern, value)}
    return sorted(names - {".", "..", "rootfs", "config"})


def without_own_includes(config: LxcConfig, directory: str) -> LxcConfig:
    """The config as LXC can load it before the directory is filled."""
    return config.without(lambda line: line.key == "lxc.include" and is_within(line.value, directory))


def root_of(config: LxcConfig) -> int:
    """The host's id for the container's root."""
    rows = map(str.split, config.values("lxc.idmap"))
    return next((int(row[2]) for row in rows if len(row) == 4 and row[:2] == ["u", "0"] and is_number(row[2])), 0)


def _directory_pattern(directory: str) -> str:
    return rf"""(?<![^\s:='"]){re.escape(directory)}(?![^/\s:,'"])"""
