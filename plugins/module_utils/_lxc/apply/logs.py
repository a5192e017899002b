"""Why a container did not start, or ended: from LXC's log and from what init wrote to the console."""

from __future__ import annotations

import os
import re
import shlex

from ..._formats.lxc_config import LxcConfig
from ..._host.files import make_directories, remove
from ..._host.paths import decode, encode, exists, is_file, status
from ..cli import reason
from ..location import Location
from ..units import LOG, unit_path
from .locks import runtime_file

_TAIL = 64 * 1024
_CONSOLE_LINES = 8
_ESCAPES = re.compile(r"\x1b[\[\]()][0-9;?!]*[A-Za-z@]?|[\x00-\x08\x0b-\x1f]")


class StartLogs:
    """The logs of one start. Create the object just before the start."""

    def __init__(self, location: Location, config: LxcConfig) -> None:
        # An option would overrule the config's own file for the whole run.
        own_log = "" if exists(unit_path(location)) else config.get("lxc.log.file")
        own_console, console = config.get("lxc.console.logfile"), console_file(location)
        self.options = [] if own_log else [f"--logfile={location.file(LOG)}", "--logpriority=INFO"]
        if not own_console and config.get("lxc.console.path") != "none":
            make_directories(os.path.dirname(console), mode=0o700)
            self.options += [f"--define=lxc.console.logfile={console}", f"--define=lxc.console.size={_TAIL}"]
        self._by_hand = shlex.join(["lxc-start", "-F", "-P", location.lxc_path, "-n", location.name])
        remove(location.file(LOG))
        remove(console)
        self._log, self._console = (
            (path, _size(path)) for path in (own_log or location.file(LOG), own_console or console)
        )

    def explain(self, message: str) -> str:
        logged = reason("\n".join(line for line in _since(*self._log) if " ERROR " in line or " ended on " in line))
        lines = [line.strip() for line in _since(*self._console) if line.strip()][-_CONSOLE_LINES:]
        # LXC 5 gives init /dev/null for its standard output, unless it runs in the foreground.
        hint = f"To see what init prints, run: {self._by_hand}" if "ended on error" in logged else ""
        parts = [message, logged and f"LXC says: {logged}", f"The console says: {'; '.join(lines)}" if lines else hint]
        return ". ".join(filter(None, parts))


def console_file(location: Location) -> str:
    return runtime_file(f"{location.label}.console")


def _size(path: str) -> int:
    found = status(path)
    return found.st_size if found else 0


def _since(path: str, offset: int) -> list[str]:
    if not is_file(path):
        return []
    with open(encode(path), "rb") as file:
        file.seek(max(offset, _size(path) - _TAIL))
        return _ESCAPES.sub("", decode(file.read())).splitlines()
