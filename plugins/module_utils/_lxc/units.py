"""The systemd unit that restarts a container, or starts one at boot where lxc.service would not."""

from __future__ import annotations

import os
import re
from typing import Iterable, NamedTuple, Sequence

from .._host import stored, systemd
from .._host.files import list_directory, read_text
from .._host.paths import in_home, is_link
from .errors import ContainerError
from .location import Location
from .record import Policy

FORMAT = 1
LOG = "berth.log"
# On cgroup v2 a non-root user can move processes only within a cgroup that systemd has delegated.
IN_SCOPE = ("systemd-run", "--user", "--scope", "--quiet", "--collect", "--property=Delegate=yes", "--")
_ALREADY_RUNNING = 75

# lxc-start exits 0 however init ended; only its log shows how. A power-off is signal 2, and a reboot is signal 1.
_START = (
    'log=$1; shift; : > "$log"; "$@"; status=$?; '
    'grep -q "^stop requested" "$log" && exit 0; '
    f'grep -q "is already running" "$log" && exit {_ALREADY_RUNNING}; '
    '[ $status = 0 ] && [ -s "$log" ] || exit 1; '
    'case $(grep " ended on " "$log" | tail -n 1) in ""|*signal*"(2)"|*signal*"(1)") exit 0;; esac; '
    'echo "the container crashed; see $log" >&2; exit 1'
)
# systemd also runs ExecStop after the main process has ended, when someone else may have started the container.
_STOP = '[ -n "$MAINPID" ] || exit 0; echo "stop requested" >> "$1"; shift; exec "$@"'
_UNIT = """\
# Written by berth.containers, format {format}. Change it through restart_policy and autostart.
[Unit]
Description=LXC container {name}
After=network.target remote-fs.target lxc-net.service lxc.service
StartLimitIntervalSec={window}
StartLimitBurst={starts}

[Service]
Environment=LC_ALL=C
ExecStart={start}
ExecStop=-{stop}
Restart={restart}
RestartSec={delay}
RestartPreventExitStatus={already_running}
SuccessExitStatus={already_running}
TimeoutStopSec={stop_timeout}
KillMode=mixed
Delegate=yes

[Install]
WantedBy={target}
"""


class Unit(NamedTuple):
    text: str = ""  # empty if there is no unit
    enabled: bool = False
    stock_enabled: bool = False  # LXC's own lxc@NAME.service, which also starts the container at boot


class UnitState(NamedTuple):
    active: str = "inactive"
    restarts: int = 0

    @property
    def busy(self) -> bool:
        return self.active not in ("inactive", "failed")


def unit_name(location: Location) -> str:
    return f"berth-lxc-{location.label}.service"


def stock_unit_name(location: Location) -> str:
    return f"lxc@{location.name}.service"


def unit_path(location: Location) -> str:
    return os.path.join(_unit_directory(), unit_name(location))


def systemctl(*words: str, timeout: float = 120) -> str:
    return systemd.systemctl(*words, timeout=timeout, user=bool(os.geteuid()))


def unit_text(location: Location, policy: Policy, *, user: bool, unified: bool) -> str:
    """`user` means that a non-root user owns the container, and `unified` that the host has cgroup v2."""
    log, which = location.file(LOG), ["-P", location.lxc_path, "-n", location.name]
    start = [*(IN_SCOPE if user and unified else ()), "lxc-start", *which]
    start += ["--foreground", f"--logfile={log}", "--logpriority=INFO"]
    stop = ["lxc-stop", *which, f"--timeout={max(1, round(policy.stop_timeout))}"]
    return _UNIT.format(
        format=FORMAT,
        name=location.name,
        window=_span(policy.window),
        starts=policy.retries + 1,
        start=_command_line(["/bin/sh", "-c", _START, "berth", log, *start]),
        stop=_command_line(["/bin/sh", "-c", _STOP, "berth", log, *stop]),
        restart=policy.name.replace("never", "no"),
        delay=_span(policy.delay),
        already_running=_ALREADY_RUNNING,
        stop_timeout=_span(policy.stop_timeout + 30),
        target=_target(user=user),
    )


def read_unit(location: Location, *, in_default_path: bool) -> Unit:
    wants = os.path.join(_unit_directory(), f"{_target(user=bool(os.geteuid()))}.wants")
    text = read_text(unit_path(location)) or ""
    try:
        stored.header_format(text, "# Written by berth.containers, format ", path=unit_path(location), newest=FORMAT)
    except stored.NewerFormat as error:
        raise ContainerError(str(error)) from None
    stock = in_default_path and is_link(f"{wants}/{stock_unit_name(location)}")
    return Unit(text, is_link(f"{wants}/{unit_name(location)}"), stock)


def unit_states(locations: Iterable[Location]) -> dict[str, UnitState]:
    """The state of each of these containers' units, by `Location.key`."""
    files = set(list_directory(_unit_directory()))
    supervised = [location for location in locations if unit_name(location) in files]
    shown = systemd.show([*map(unit_name, supervised)], ["ActiveState", "NRestarts"], user=bool(os.geteuid()))
    return {
        location.key: UnitState(found["ActiveState"], int(found.get("NRestarts") or 0))
        for location, found in zip(supervised, shown)
    }


def _unit_directory() -> str:
    return in_home(".config/systemd/user") if os.geteuid() else "/etc/systemd/system"


def _target(*, user: bool) -> str:
    return "default.target" if user else "multi-user.target"


def _span(seconds: float) -> str:
    return f"{round(seconds)}s" if seconds == round(seconds) else f"{round(seconds * 1000)}ms"


def _command_line(argv: Sequence[str]) -> str:
    """Quotes the words so that systemd expands nothing in them."""
    escaped = (re.sub(r"([%$])", r"\1\1", re.sub(r"(['\\])", r"\\\1", word)) for word in argv)
    return " ".join(word if re.fullmatch(r"[\w/=.-]+", word) else f"'{word}'" for word in escaped)
