"""The distribution's family, and the packages that an LXC host of that family lacks."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

from .._host.commands import run
from .._host.errors import BerthError
from .._host.files import read_text


class Family(NamedTuple):
    ids: tuple[str, ...]  # in os-release
    settings_file: str  # lxc-net's
    query: tuple[str, ...]  # prints "installed NAME" for each installed package
    base: tuple[str, ...]
    apparmor: tuple[str, ...]
    busybox: tuple[str, ...]
    users: tuple[str, ...]


DEBIAN = Family(
    ids=("debian", "ubuntu"),
    settings_file="/etc/default/lxc-net",
    query=("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\\n"),
    base=("lxc", "dnsmasq-base", "uidmap", "rsync", "wget", "ca-certificates", "xz-utils", "zstd"),
    apparmor=("apparmor",),
    busybox=("busybox-static",),
    users=("acl", "dbus-user-session", "libpam-cgfs", "libpam-systemd"),
)
RED_HAT = Family(
    ids=("rhel", "fedora", "centos"),
    settings_file="/etc/sysconfig/lxc-net",
    query=("rpm", "--query", "--queryformat=installed %{NAME}\\n"),
    base=(
        "lxc", "lxc-templates", "dnsmasq", "iproute-tc", "shadow-utils", "rsync", "tar", "ca-certificates", "xz",
        "zstd", "gnupg2",
    ),
    apparmor=(),
    busybox=("busybox",),
    users=("acl",),
)  # fmt: skip


def read_release() -> list[str]:
    """The distribution's ID, ID_LIKE and code name from os-release."""
    return parse_release(read_text("/etc/os-release") or read_text("/usr/lib/os-release") or "")


def parse_release(text: str) -> list[str]:
    """Raises for a release that is too old for an LXC host."""
    values = re.findall(r"^(?:ID|ID_LIKE|VERSION_CODENAME)=(.*)", text, re.MULTILINE)
    release = re.findall(r"[\w.-]+", " ".join(values))
    major = re.search(r"^VERSION_ID=[\"']?(\d+)", text, re.MULTILINE)
    if family_of(release) is RED_HAT and major and int(major.group(1)) < 9:
        raise BerthError(
            f"an LXC host of the Red Hat family needs release 9 or later, and this host has {major.group(1)}: "
            "older releases lack LXC 4, a tar with zstd, and dnf's bindings for a supported Python"
        )
    return release


def family_of(release: Sequence[str]) -> Family | None:
    return next((family for family in (DEBIAN, RED_HAT) if set(family.ids) & set(release)), None)


def settings_file_of(release: Sequence[str]) -> str:
    family = family_of(release)
    if not family:
        raise BerthError(f"only the Debian and Red Hat families are supported; this host is {' '.join(release) or '?'}")
    return family.settings_file


def wanted_packages(
    release: Sequence[str], *, apparmor: bool, has_busybox: bool, has_packet_filter: bool, for_users: bool, lxcfs: bool
) -> list[str]:
    family = family_of(release)
    if not family:
        return []
    return [
        *family.base,
        # lxc-net would switch to a second packet filter at the next boot, bypassing the host's firewall.
        *(() if has_packet_filter else ("nftables",)),
        *(("gnupg", "dirmngr") if {"bullseye", "focal"} & set(release) else ()),  # for LXC 4's download template
        *(family.apparmor if apparmor else ()),
        *(() if has_busybox else family.busybox),  # the static build would replace the initramfs's busybox
        *(family.users if for_users else ()),
        *(("lxcfs",) if lxcfs else ()),
    ]


def missing_packages(release: Sequence[str], wanted: Sequence[str]) -> list[str]:
    family = family_of(release)
    lines = run([*family.query, *wanted]).stdout.splitlines() if family else []
    return [name for name in wanted if f"installed {name}" not in lines]
