"""Packs a container's config and rootfs into a tarball."""

from __future__ import annotations

import glob
import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from typing import Iterator

from ..._host.commands import run, search_path
from ..._host.files import make_directories, remove, rename
from ..._host.mounts import mount_points
from ..._host.paths import decode, encode
from ..._host.waiting import wait_until
from ..cli import lxc
from ..errors import ContainerError
from ..model import RUNNING, Actual
from ..observe.containers import observe_one
from ..observe.instances import find_instance
from ..steps import Archive
from ..storage.kinds import storage_of
from .context import Context
from .inside import rootfs_shell_command

_COMPRESSION = {".tgz": ["--gzip"], ".bz2": ["--bzip2"], ".tar": []}


def archive(step: Archive, context: Context) -> None:
    """Packs `config` and `rootfs/`, without what is mounted inside. An older tarball is replaced at the end."""
    actual, path = observe_one(context.location, context.host), step.path
    make_directories(os.path.dirname(path), mode=0o700)
    fd, name = tempfile.mkstemp(dir=encode(os.path.dirname(path)), prefix=b".berth-")
    temporary = decode(name)
    try:
        with _at_rest(actual) as (root, mounted):
            argv = ["tar", "--create", f"--file={temporary}", *_COMPRESSION[os.path.splitext(path)[1]]]
            argv += ["--numeric-owner", "--xattrs", "--acls", "--sparse", r"--transform=s,^\.\(/\|$\),rootfs\1,S"]
            argv += ["--anchored", "--wildcards", *(f"--exclude=.{glob.escape(point)}/*" for point in mounted)]
            done = run([*argv, "-C", actual.location.directory, "config", "-C", root, "."], timeout=step.timeout)
        # The kernel touches /sys and /proc even while the container is frozen, and only their empty folders are packed.
        harmless = {f"tar: .{point}: file changed as we read it" for point in mounted}
        if done.rc and not (done.rc == 1 and harmless.issuperset(done.stderr.splitlines())):
            raise ContainerError(f"could not write {path}: {done.reason}")
        os.fsync(fd)
        rename(temporary, path)
        context.outcome.details["archive"] = path
    finally:
        os.close(fd)
        remove(temporary)


@contextmanager
def _at_rest(actual: Actual) -> Iterator[tuple[str, list[str]]]:
    """Where its root can be read while nothing writes to it, and what is mounted there."""
    location = actual.location
    directory = storage_of(actual.config).directory if actual.config else ""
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
        [*map(encode, rootfs_shell_command(actual.location))],
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        env={"PATH": search_path()},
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
