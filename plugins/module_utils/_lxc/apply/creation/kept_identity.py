"""Gives a new rootfs what must outlive the old rootfs: SSH host keys, the identity for DHCP, and mount points."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from typing import Iterable, Iterator

from ...._host.files import list_directory
from ...._host.paths import encode, exists, is_directory, is_file, is_link
from ...errors import ContainerError
from ...storage.copying import Copier

# systemd-networkd derives its DHCP client id from the machine id; dhclient and dhcpcd store theirs.
_KEPT = {
    "etc": "machine-id",
    "etc/ssh": "ssh_host_*",
    "etc/dropbear": "dropbear_*_host_key*",
    "var/lib/dhcp": "*.leases",
    "var/lib/dhcpcd": "duid",
}
_DBUS, _MACHINE_ID = "var/lib/dbus/machine-id", "etc/machine-id"


def keep_identity(old: str, new: str, copier: Copier) -> list[str]:
    """Copies between two trees that are at rest and have the same ids, through no symlink. Returns warnings."""
    warnings = []
    for directory, glob in _KEPT.items():
        if link := _first_link(old, directory):
            warnings.append(f"/{link} was a symlink, so the new rootfs did not get /{directory}/{glob}")
            continue
        listed = list_directory(f"{old}/{directory}") if is_directory(f"{old}/{directory}") else []
        for name in (name for name in listed if fnmatchcase(name, glob)):
            _create_like(old, new, directory)
            _copy(f"{old}/{directory}/{name}", f"{new}/{directory}/{name}", copier)
    if all(not _first_link(new, path) and is_file(f"{new}/{path}") for path in (_DBUS, _MACHINE_ID)):
        _copy(f"{new}/{_MACHINE_ID}", f"{new}/{_DBUS}", copier)
    return warnings


def keep_mount_points(old: str, new: str, targets: Iterable[str]) -> None:
    """LXC creates a mount point only for an entry with the option create, which a hand-written entry may lack."""
    for path in filter(None, (target.strip("/") for target in targets)):
        if not (_first_link(old, path) or _first_link(new, path)) and is_directory(f"{old}/{path}"):
            _create_like(old, new, path)


def _levels(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))


def _first_link(top: str, path: str) -> str:
    return next((level for level in _levels(path) if is_link(f"{top}/{level}")), "")


def _create_like(old: str, new: str, directory: str) -> None:
    """The bootstrap may be what installs the program that owns the directory."""
    if link := _first_link(new, directory):
        raise ContainerError(f"/{link} is a symlink in the new rootfs, which so cannot get the files of /{directory}")
    for level in (level for level in _levels(directory) if not exists(f"{new}/{level}")):
        like, path = os.stat(encode(f"{old}/{level}")), encode(f"{new}/{level}")
        os.mkdir(path)
        os.chown(path, like.st_uid, like.st_gid)
        os.chmod(path, like.st_mode & 0o777)


def _copy(source: str, target: str, copier: Copier) -> None:
    options = ("--archive", "--remove-destination", "--no-target-directory")
    copier.must("cp", *options, "--", source, target, purpose="keep the container's host keys and machine id")
