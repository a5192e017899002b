"""Reads the versions of programs from their files, or by running the host's programs with --version."""

from __future__ import annotations

import mmap
import os
import re
from contextlib import suppress

from .._changes.tree import Tree
from .._host.commands import run
from .._host.errors import BerthError
from .._host.files import read_text
from .._host.paths import decode, encode, is_file

_SYSTEMD = ("/usr/lib/systemd/systemd", "/lib/systemd/systemd")
_PACKAGES = {
    "containerd": ("containerd", "containerd.io"),
    "crio": ("cri-o",),
    "docker": ("docker-ce", "docker.io"),
    "runc": ("runc",),
}


def parse_version(text: str) -> str | None:
    """The first version in a program's answer or a package's version, without a distribution's additions."""
    match = re.search(r"([0-9]+(?:\.[0-9]+){1,2})(?:[-~]rc\.?([0-9]+))?", text)
    if not match:
        return None
    return f"{match.group(1)}-rc{match.group(2)}" if match.group(2) else match.group(1)


def program_version(tree: Tree, name: str, path: str | None) -> str | None:
    """Runs one of the host's programs with --version. In an image nothing is run, and dpkg's records are read."""
    if tree.root:
        # A program under /usr/local is not the package's.
        packaged = not (path or "").startswith(("/usr/local/", "/opt/"))
        return parse_version(package_version(tree, *_PACKAGES.get(name, (name,)))) if packaged else None
    with suppress(BerthError, OSError):
        return parse_version(run([path, "--version"], timeout=30).stdout) if path else None
    return None


def package_version(tree: Tree, *names: str) -> str:
    """The version that dpkg has installed under any of these names, without the epoch; empty if none."""
    path = tree.real("/var/lib/dpkg/status")
    for record in (read_text(path) or "").split("\n\n") if is_file(path) else ():
        fields = dict(re.findall(r"(?m)^(Package|Status|Version): (.*)$", record))
        if fields.get("Package") in names and fields.get("Status", "").endswith(" installed"):
            return str(fields.get("Version", "").rpartition(":")[2])
    return ""


def find_systemd(tree: Tree) -> str | None:
    return next((path for path in _SYSTEMD if is_file(tree.real(path))), None)


def systemd_version(tree: Tree, program: str) -> str | None:
    """systemd's version: from 231 on in the name of a library, and before that in the program's start message."""
    directories = (os.path.dirname(program), "/usr/lib64/systemd", "/usr/lib/*/systemd")
    libraries = [path for directory in directories for path in tree.glob(f"{directory}/libsystemd-shared-*")]
    numbers = re.findall(r"libsystemd-shared-([0-9]+)", " ".join(libraries))
    if numbers:
        return str(max(map(int, numbers)))
    if greeting := search_file(tree.real(program), rb"systemd ([0-9]{2,3})\b"):
        return greeting
    packaged = re.match("[0-9]+", package_version(tree, "systemd"))
    return packaged.group() if packaged else None


def kernel_release(tree: Tree) -> str:
    """The release of the running kernel, or of the oldest kernel that an image could boot; empty if it has none."""
    if not tree.root:
        return os.uname().release
    found = filter(parse_version, {*tree.names("/lib/modules"), *tree.names("/usr/lib/modules")})
    return min(found, key=lambda release: [int(part) for part in re.findall("[0-9]+", release)], default="")


def search_file(path: str, pattern: bytes) -> str | None:
    """The pattern's group in a regular file of any size; None if it is not there, or the file cannot be read."""
    if not is_file(path):
        return None
    with suppress(OSError, ValueError), open(encode(path), "rb") as file:  # an empty file cannot be mapped
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        match = re.search(pattern, content)
        return decode(match.group(1)) if match else None
    return None
