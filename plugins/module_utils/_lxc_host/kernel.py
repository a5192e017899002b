"""The kernel limits that many containers run into. They are only ever raised."""

from __future__ import annotations

import os
import re
from functools import partial
from pathlib import Path

from .._host.files import read_text
from .changes import Changes

FILE = "/etc/sysctl.d/60-berth-lxc.conf"
_HEADER = "# Written by berth.containers, format 1: limits that many LXC containers need.\n"
# Enough for about a thousand containers; each stock value gives out between 15 and 700.
FLOORS = {
    "fs.inotify.max_user_instances": 8192,
    "fs.inotify.max_user_watches": 1048576,
    "kernel.keys.maxkeys": 4000,
    "kernel.keys.maxbytes": 2000000,
    "kernel.pty.max": 16384,
    "net.ipv4.neigh.default.gc_thresh2": 4096,
    "net.ipv4.neigh.default.gc_thresh3": 8192,
    "net.ipv6.neigh.default.gc_thresh2": 4096,
    "net.ipv6.neigh.default.gc_thresh3": 8192,
}


def plan_kernel_limits(changes: Changes) -> None:
    paths = {key: Path("/proc/sys", *key.split(".")) for key in FLOORS}
    live = {key: int(path.read_text()) for key, path in paths.items() if path.exists()}
    old = read_text(FILE) or ""
    changes.write(FILE, old, limits_file(old, live))
    low = [key for key, value in live.items() if value < FLOORS[key]]
    read_only = [key for key in low if not os.access(paths[key], os.W_OK)]
    for key in (key for key in low if key not in read_only):
        changes.do(f"raise {key} from {live[key]} to {FLOORS[key]}", partial(paths[key].write_text, str(FLOORS[key])))
    if read_only:
        changes.warnings.append(
            f"{', '.join(read_only)}: read-only here, as in a container, so only written to {FILE}; "
            "raise them on the outer host"
        )


def limits_file(old: str, live: dict[str, int]) -> str:
    """Has only the limits that were too low, and never a value below the one in force, which a boot would lower."""
    text = old
    for key, value in live.items():
        line = re.compile(rf"^([ \t]*{re.escape(key)}[ \t]*=[ \t]*)(\d+)", re.MULTILINE)
        found = line.search(text)
        if found:
            text = line.sub(rf"\g<1>{max(int(found.group(2)), value, FLOORS[key])}", text)
        elif value < FLOORS[key]:
            text = f"{(text or _HEADER).rstrip()}\n{key} = {FLOORS[key]}\n"
    return text
