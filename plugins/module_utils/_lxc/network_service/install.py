"""Installs berth-network.service. Its program is a zip of service.py and the files that it imports."""

from __future__ import annotations

import io
import os
import pkgutil
import re
import sys
import zipfile
from contextlib import nullcontext
from importlib.util import resolve_name
from pathlib import PurePosixPath
from typing import Iterator, NamedTuple

from ..._changes.units import control
from ..._host import errors, files, locks, paths, stored, systemd
from ..._network.steps import Call, Step, Write
from ..._network.unit import ALIVE, HEADER, HOST_LOCK, PROGRAM, UNIT, UNIT_FILE, in_service, is_older_than
from ..record import FORMAT
from . import service

_START_TIMEOUT = 330  # longer than systemd waits
_IMPORT = re.compile(r"^from (\.\S*) import (\([^)]*\)|[^#\n]*)", re.MULTILINE)
# The unit has the format of the records that its program reads, so an older release refuses to replace either file.
_UNIT = f"""\
{HEADER}{FORMAT}.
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


def restart_step(unit: str) -> Step:
    """The step that enables and restarts a unit whose file may be new."""

    def restart() -> None:
        systemd.systemctl("enable", unit)  # this also reloads systemd's unit files
        control("restart", unit, _START_TIMEOUT)

    return Call(f"start {unit}", restart)


def read_installed() -> Installed:
    up_to_date = in_service() and not is_older_than(FORMAT)
    return Installed(files.read_text(PROGRAM) or "", files.read_text(UNIT_FILE) or "", up_to_date)


def current() -> Installed:
    """The service as this release installs it."""
    return Installed(paths.decode(pack_program()), _UNIT.format(python=_python()), in_service=True)


def plan_install(wanted: Installed, installed: Installed) -> Iterator[Step]:
    stored.header_format(installed.unit, HEADER, path=UNIT_FILE, newest=FORMAT)
    if installed.program != wanted.program:
        yield Write(PROGRAM, installed.program, wanted.program)
    if installed.unit != wanted.unit:
        yield Write(UNIT_FILE, installed.unit, wanted.unit)
    if installed != wanted:
        yield restart_step(UNIT)


def install_service(*, check_mode: bool) -> bool:
    """Installs and starts the service without the lxc_host role. Returns whether that is a change."""
    if os.geteuid() or not systemd.is_running():
        raise errors.BerthError(f"{UNIT} needs root, and a host that runs systemd")
    with nullcontext() if check_mode else locks.locked(HOST_LOCK, what="the host's LXC set-up", timeout=600):
        plan = list(plan_install(current(), read_installed()))
        for step in () if check_mode else plan:
            step.run()
    return bool(plan)


def update_service() -> None:
    """Replaces a service that could not read this release's records. A stopped or disabled service stays so."""
    with locks.locked(HOST_LOCK, what="the host's LXC set-up", timeout=600):
        if is_older_than(FORMAT):  # another thread or run may have come first
            for step in plan_install(current(), read_installed()):
                if isinstance(step, Write):
                    step.run()
            systemd.systemctl("daemon-reload")
            control("try-restart", UNIT, _START_TIMEOUT)


def pack_program() -> bytes:
    """The service's program as a zip. The same sources give the same bytes."""
    root = service.__name__.rsplit(".", 3)[0]
    sources = {"__main__.py": b"from berth._lxc.network_service.service import main\n\nmain()\n"}
    for name, source in _with_imports(service.__name__, {}).items():
        path = PurePosixPath(name.replace(root, "berth").replace(".", "/"))
        sources.update({f"{package}/__init__.py": b"" for package in path.parents if package.name})
        sources[f"{path}.py"] = source
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, source in sorted(sources.items()):
            archive.writestr(zipfile.ZipInfo(name), source)
    return packed.getvalue()


def _with_imports(name: str, sources: dict[str, bytes]) -> dict[str, bytes]:
    """Adds the source of a loaded module, and of every module that it imports by a relative name."""
    package, _dot, stem = name.rpartition(".")
    source = pkgutil.get_data(package, f"{stem}.py")
    if not source:
        raise errors.BerthError(
            f"Python's loader gives no source for {stem}.py, which the network service needs; "
            "run without Mitogen or any other plugin that replaces Ansible's way of sending modules"
        )
    sources[name] = source
    for relative, names in _IMPORT.findall(paths.decode(sources[name])):
        origin = resolve_name(relative, package)
        submodules = [f"{origin}.{each}" for each in re.findall(r"(\w+)(?: as \w+)?", names)]
        for imported in submodules if hasattr(sys.modules[origin], "__path__") else [origin]:
            if imported not in sources:
                _with_imports(imported, sources)
    return sources


def _python() -> str:
    """This interpreter's path: /usr/bin/python3 if possible, which survives an upgrade of the distribution."""
    usual = "/usr/bin/python3"
    return usual if paths.exists(usual) and os.path.samefile(usual, sys.executable) else sys.executable
