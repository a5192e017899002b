"""What the scratch container that verifies a backup may keep. Unlike a copy, it gets only the keys listed here."""

from __future__ import annotations

import posixpath
import re
from typing import Mapping

from ..._formats.lxc_config import LxcConfig
from ..._host.paths import is_within
from ..mount_entries import KEY, MountEntry, escape

# What a container needs to boot as it does at home, and what confines it. All else reaches outside.
_HARMLESS = re.compile(
    r"lxc\.(arch|idmap|uts\.name|(init|signal|apparmor|selinux|cap|prlimit|proc|environment)(\..+)?|seccomp\.profile"
    r"|autodev.*|mount\.auto|pty\.max|tty\..+|no_new_privs|rootfs\.options"
    r"|cgroup2?\.(devices\.deny|(memory|cpu|cpuset|pids)\..+))"
)
_DEVICE_RULES = ("lxc.cgroup.devices.allow", "lxc.cgroup2.devices.allow")
_IN_MEMORY = ("tmpfs", "proc", "sysfs", "devpts", "mqueue")


def scratch_config(config: LxcConfig, rootfs: str, copies: Mapping[str, str], shared_directory: str) -> LxcConfig:
    """The config under which a restored copy can reach nothing. `copies` stand in for the sources of mounts."""
    scratch = LxcConfig.parse("")
    config = config.add(KEY, [value for _key, value in config.entries_in(config.get("lxc.mount.fstab"))])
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
