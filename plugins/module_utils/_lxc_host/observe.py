"""Reads the host into Facts."""

from __future__ import annotations

import ipaddress
import os
import pwd
import socket
import struct
from contextlib import suppress
from typing import Iterator

from .._formats.lxc_config import LxcConfig
from .._host import paths, systemd
from .._host.bridges import dnsmasq_arguments, host_bridges, host_links
from .._host.commands import output_of, run, which
from .._host.files import list_directory, read_text
from .._lxc.configs import parse_config
from .._lxc.observe.host import Host
from . import bridge, kernel, lxc_net, users
from .model import Facts, KernelLimit, LxcNet, Request, Route, User

_EDITED = (bridge.DEFAULT_CONFIG, lxc_net.DNSMASQ_FILE, kernel.FILE, users.SUBUID, users.SUBGID, users.USERNET)


def observe(request: Request) -> Facts:
    host = Host()
    installed = not host.lxc_missing
    texts = {path: read_text(path) for path in (request.settings_file, *_EDITED)}
    up = paths.exists("/run/lxc/network_up")
    may_move = up and bool(request.bridge.bridge or request.bridge.subnet)
    units = systemd.show([lxc_net.UNIT], ["UnitFileState"]) if installed else []
    return Facts(
        lxc_installed=installed,
        lxc_net=LxcNet(_variables(request.settings_file), up, tuple(dnsmasq_arguments())),
        files={path: text for path, text in texts.items() if text is not None},
        disabled_units=frozenset(unit["Id"] for unit in units if unit.get("UnitFileState") == "disabled"),
        links=tuple(host_links()),
        bridges={name: len(list_directory(f"/sys/class/net/{name}/brif")) for name in host_bridges()},
        routes=tuple(_routes()),
        default_config=parse_config(texts[bridge.DEFAULT_CONFIG] or ""),
        container_configs=_container_configs(host) if may_move else {},
        users=tuple(_users(request.users)),
        kernel_limits=dict(_kernel_limits()),
    )


def _variables(path: str) -> dict[str, str]:
    """Gets lxc-net's variables as it does: by sourcing the file, and the one beside it that sources it."""
    shown = "".join(f' "${name}"' for name in lxc_net.STOCK)
    script = f'for file; do [ ! -f "$file" ] || . "$file" >/dev/null; done; printf "%s\\0"{shown}'
    beside = os.path.join(os.path.dirname(path), "lxc")
    return dict(
        zip(lxc_net.STOCK, output_of(["/bin/sh", "-c", script, "sh", beside, path], env=lxc_net.STOCK).split("\0"))
    )


def _routes() -> Iterator[Route]:
    for row in (line.split() for line in (read_text("/proc/net/route") or "").splitlines()[1:]):
        target, mask = (socket.inet_ntoa(struct.pack("=I", int(row[column], 16))) for column in (1, 7))
        yield Route(row[0], ipaddress.IPv4Network(f"{target}/{mask}", strict=False), bool(int(row[2], 16)))


def _container_configs(host: Host) -> dict[str, LxcConfig]:
    texts = {name: read_text(f"{host.default_path}/{name}/config") for name in list_directory(host.default_path)}
    return {name: parse_config(text) for name, text in texts.items() if text and not name.startswith(".")}


def _users(names: tuple[str, ...]) -> Iterator[User]:
    for name in names:
        with suppress(KeyError):
            entry = pwd.getpwnam(name)
            lingers = paths.exists(f"/var/lib/systemd/linger/{name}")
            yield User(name, entry.pw_uid, lingers, dict(_private_folders(entry)))


def _private_folders(user: pwd.struct_passwd) -> Iterator[tuple[str, str]]:
    home = paths.decode(os.fsencode(user.pw_dir))
    for folder in (home, f"{home}/.local", f"{home}/.local/share"):
        found = paths.status(folder, follow_links=False) if paths.is_directory(folder) else None
        if found and found.st_uid == user.pw_uid and not found.st_mode & 0o001:
            yield folder, run(["getfacl", "--numeric", "--", folder]).stdout if which("getfacl") else ""


def _kernel_limits() -> Iterator[tuple[str, KernelLimit]]:
    for key in kernel.FLOORS:
        text = read_text(kernel.path_of(key))
        if text is not None:
            yield key, KernelLimit(int(text), os.access(kernel.path_of(key), os.W_OK))
