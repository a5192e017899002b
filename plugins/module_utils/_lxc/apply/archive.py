"""Packs a container's config and rootfs into a tarball."""

from __future__ import annotations

import glob
import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from typing import Iterator

from ..._host.commands import run, search_path
from ..._host.files import remove, sync_directory
from ..._host.mounts import mount_points
from ..._host.waiting import wait_until
from ..cli import lxc
from ..observe.containers import RUNNING, Actual
from ..observe.instances import find_instance
from ..plan.removal import rootfs_directory
from ..record import ContainerError
from .inside import visit_command

_COMPRESSION = {".tgz": ["--gzip"], ".bz2": ["--bzip2"], ".tar": []}


def archive(actual: Actual, path: str, *, timeout: float) -> None:
    """The tarball holds `config` and `rootfs/`, without what is mounted inside. An older one is replaced at the end."""
    folder = os.path.dirname(path)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    fd, temporary = tempfile.mkstemp(dir=folder, prefix=".berth-")
    try:
        with _at_rest(actual) as (root, mounted):
            argv = ["tar", "--create", f"--file={temporary}", *_COMPRESSION[os.path.splitext(path)[1]]]
            argv += ["--numeric-owner", "--xattrs", "--acls", "--sparse", r"--transform=s,^\.\(/\|$\),rootfs\1,S"]
            argv += ["--anchored", "--wildcards", *(f"--exclude=.{glob.escape(point)}/*" for point in mounted)]
            done = run([*argv, "-C", actual.location.directory, "config", "-C", root, "."], timeout=timeout)
        # The kernel touches /sys and /proc even while the container is frozen, and only their empty folders are packed.
        harmless = {f"tar: .{point}: file changed as we read it" for point in mounted}
        if done.rc and not (done.rc == 1 and harmless.issuperset(done.stderr.splitlines())):
            raise ContainerError(f"could not write {path}: {done.reason}")
        os.fsync(fd)
        os.replace(temporary, path)
        sync_directory(folder)
    finally:
        os.close(fd)
        remove(temporary)


@contextmanager
def _at_rest(actual: Actual) -> Iterator[tuple[str, list[str]]]:
    """Where its root can be read while nothing writes to it, and what is mounted there."""
    location = actual.location
    directory = rootfs_directory(actual.config) if actual.config else ""
    if actual.instance:
        if actual.state == RUNNING:
            lxc("lxc-freeze", location)
        try:
            yield (directory, []) if directory else _root_of(actual.instance.init)
        finally:
            if actual.state == RUNNING:
                lxc("lxc-unfreeze", location)
    elif directory:
        yield directory, []
    else:
        with _idle_shell(actual) as init:
            yield _root_of(init)


def _root_of(init: int) -> tuple[str, list[str]]:
    return f"/proc/{init}/root/", [point for point in mount_points(init) if point != "/"]


@contextmanager
def _idle_shell(actual: Actual) -> Iterator[int]:
    """Has LXC mount a stopped container's storage. The shell ends when its input does."""
    pipe = subprocess.PIPE
    shell = subprocess.Popen(  # pylint: disable=ansible-bad-function  # run_command would wait for its end
        visit_command(actual.location), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env={"PATH": search_path()}
    )
    try:
        if shell.stdin and shell.stdout:
            os.set_blocking(shell.stdout.fileno(), False)
            with suppress(BrokenPipeError):
                os.write(shell.stdin.fileno(), b"echo\n")
            wait_until(lambda: shell.poll() is not None or (shell.stdout and shell.stdout.read()), timeout=120)
        instance = find_instance(actual.location)
        if not (instance and instance.init):
            raise ContainerError("its storage could not be mounted for the archive: /bin/sh did not start in it")
        yield instance.init
    finally:
        try:
            shell.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            shell.kill()
