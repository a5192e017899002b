"""Translates the config keys of LXC 2, which LXC 3 and later refuse."""

from __future__ import annotations

import re
from typing import Iterable

from .lxc_config import LxcConfig

_RENAMED = {
    "lxc.aa_allow_incomplete": "lxc.apparmor.allow_incomplete",
    "lxc.aa_profile": "lxc.apparmor.profile",
    "lxc.console": "lxc.console.path",
    "lxc.devttydir": "lxc.tty.dir",
    "lxc.haltsignal": "lxc.signal.halt",
    "lxc.id_map": "lxc.idmap",
    "lxc.init_cmd": "lxc.init.cmd",
    "lxc.init_gid": "lxc.init.gid",
    "lxc.init_uid": "lxc.init.uid",
    "lxc.logfile": "lxc.log.file",
    "lxc.loglevel": "lxc.log.level",
    "lxc.mount": "lxc.mount.fstab",
    "lxc.network": "lxc.net",
    "lxc.pts": "lxc.pty.max",
    "lxc.rebootsignal": "lxc.signal.reboot",
    "lxc.rootfs": "lxc.rootfs.path",
    "lxc.se_context": "lxc.selinux.context",
    "lxc.seccomp": "lxc.seccomp.profile",
    "lxc.stopsignal": "lxc.signal.stop",
    "lxc.syslog": "lxc.log.syslog",
    "lxc.tty": "lxc.tty.max",
    "lxc.utsname": "lxc.uts.name",
    "lxc.kmsg": "",
    "lxc.pivotdir": "",
    "lxc.rootfs.backend": "",
}
_NETWORK = re.compile(r"lxc\.network\.(?:(\d+)(?:\.|$))?(.*)")


def is_legacy(key: str) -> bool:
    return key in _RENAMED or key.startswith(("lxc.network.", "lxc.limit."))


def translate_keys(keys: Iterable[str]) -> list[str]:
    """The current name of each key, or "" for a removed key. Order matters: each lxc.network.type begins a device."""
    translated = []
    device = -1
    for key in keys:
        match = _NETWORK.fullmatch(key)
        if match:
            index, field = match.groups()
            if index is None and field == "type":
                device += 1
            field = f"{field}.address" if field in ("ipv4", "ipv6") else field
            translated.append(f"lxc.net.{index or max(device, 0)}.{field}".rstrip("."))
        else:
            translated.append(_RENAMED.get(key, re.sub(r"^lxc\.limit\.", "lxc.prlimit.", key)))
    return translated


def migrate(config: LxcConfig) -> LxcConfig:
    backend = config.get("lxc.rootfs.backend")
    lines = []
    for line, key in zip(config.lines, translate_keys(line.key for line in config.lines)):
        value = line.value
        if line.key == "lxc.rootfs" and value.startswith("/") and backend:
            value = f"{backend}:{value}"
        elif line.key.startswith("lxc.network.") and key.endswith("ipv4.address") and value and "/" not in value:
            value = _with_classful_prefix(value)
        if key or not line.key:
            lines.append(line.changed(key, value))
    return config.with_lines(lines)


def _with_classful_prefix(value: str) -> str:
    """Adds the prefix length that LXC 2 documented as the default."""
    address, space, broadcast = value.partition(" ")
    first = address.partition(".")[0]
    if not re.fullmatch("[0-9]{1,3}", first):
        return value
    return f"{address}/{8 if int(first) < 128 else 16 if int(first) < 192 else 24}{space}{broadcast}"
