"""Installs berth-network.service. Its program is a zip of this package's own files."""

from __future__ import annotations

import io
import os
import pkgutil
import sys
import zipfile
from contextlib import nullcontext
from typing import Iterable, Iterator, NamedTuple

from .._host import commands, errors, files, locks, paths, processes, stored, systemd, waiting
from . import (
    firewall,
    firewalld,
    flows,
    members,
    names,
    openings,
    ports,
    rules,
    rulesets,
    service,
    settings,
    steps,
    ufw,
)  # fmt: skip
from .steps import Write
from .unit import ALIVE, HOST_LOCK, PROGRAM, UNIT, UNIT_FILE, in_service

_PACKED = (
    commands, errors, files, locks, paths, processes, stored, waiting,
    firewall, firewalld, flows, members, names, openings, ports, rules, rulesets, service, settings, steps, ufw,
)  # fmt: skip
HEADER = "# Written by berth.containers, format "
_UNIT = f"""\
{HEADER}1.
[Unit]
Description=Firewall openings, published ports and names of LXC containers
After=network.target lxc-net.service ufw.service firewalld.service nftables.service netfilter-persistent.service
Before=lxc.service

[Service]
Type=notify
ExecStart="{{python}}" -I {PROGRAM}
SyslogIdentifier=berth-network
RuntimeDirectory={ALIVE}
TimeoutStartSec=5min
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
"""


class Installed(NamedTuple):
    program: str = ""
    unit: str = ""
    in_service: bool = False


class Restart(NamedTuple):
    """Enables a unit whose file may be new, and starts it afresh."""

    unit: str

    @property
    def summary(self) -> str:
        return f"start {self.unit}"

    def run(self) -> None:
        systemd.systemctl("enable", self.unit)  # which also has systemd read its files again
        systemd.forget_failures(self.unit)
        try:
            systemd.systemctl("restart", self.unit, timeout=330)
        except errors.BerthError as error:
            log = commands.run(["journalctl", f"--unit={self.unit}", "--lines=8", "--output=cat", "--no-pager"])
            raise errors.BerthError(log.stdout.strip() or str(error)) from None


def read_installed() -> Installed:
    return Installed(files.read_text(PROGRAM) or "", files.read_text(UNIT_FILE) or "", in_service())


def current() -> Installed:
    """The service as this release installs it."""
    return Installed(paths.decode(pack_program()), _UNIT.format(python=_python()), in_service=True)


def plan_install(wanted: Installed, installed: Installed) -> Iterator[Write | Restart]:
    stored.header_format(installed.unit, HEADER, path=UNIT_FILE, newest=1)
    if installed.program != wanted.program:
        yield Write(PROGRAM, installed.program, wanted.program)
    if installed.unit != wanted.unit:
        yield Write(UNIT_FILE, installed.unit, wanted.unit)
    if installed != wanted:
        yield Restart(UNIT)


def install_service(*, check_mode: bool) -> bool:
    """Installs and starts it on its own, and says whether that changed anything."""
    if os.geteuid() or not systemd.is_running():
        raise errors.BerthError(f"{UNIT} needs root, and a host that runs systemd")
    with nullcontext() if check_mode else locks.locked(HOST_LOCK, what="the host's LXC set-up", timeout=600):
        plan = list(plan_install(current(), read_installed()))
        for step in () if check_mode else plan:
            step.run()
    return bool(plan)


def diff_of(plan: Iterable[object]) -> list[dict[str, str]]:
    """Of the text files that these steps write."""
    return [
        {"before_header": step.path, "after_header": step.path, "before": step.before, "after": step.after}
        for step in plan
        if isinstance(step, Write) and step.before != step.after and step.path != PROGRAM
    ]


def pack_program() -> bytes:
    """The same bytes for the same sources."""
    sources = {"__main__.py": b"from berth._network.service import main\n\nmain()\n", "berth/__init__.py": b""}
    for module in _PACKED:
        parent, package, name = module.__name__.rsplit(".", 2)
        sources[f"berth/{package}/__init__.py"] = b""
        sources[f"berth/{package}/{name}.py"] = pkgutil.get_data(f"{parent}.{package}", f"{name}.py") or b""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, source in sources.items():
            archive.writestr(zipfile.ZipInfo(name), source)
    return packed.getvalue()


def _python() -> str:
    """This interpreter, under the name that outlives an upgrade of the distribution if it has that one."""
    usual = "/usr/bin/python3"
    return usual if paths.exists(usual) and os.path.samefile(usual, sys.executable) else sys.executable
