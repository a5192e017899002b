"""Packs a container's config and rootfs into a tarball."""

from __future__ import annotations

import glob
import os
import shlex
import subprocess
from contextlib import contextmanager, nullcontext, suppress
from typing import Iterator

from ..._host.commands import run, search_path
from ..._host.errors import afterwards
from ..._host.files import make_directories, remove, rename
from ..._host.guardian import on_death
from ..._host.mounts import mount_points
from ..._host.paths import encode, real_path
from ..._host.waiting import wait_until
from ..errors import ContainerError
from ..model import RUNNING, Actual
from ..observe.archives import archived_rootfs
from ..observe.containers import observe_one, present_files
from ..observe.instances import find_instance
from ..steps import Archive
from ..storage.kinds import storage_of
from .context import Context
from .inside import rootfs_shell_command
from .locks import claim
from .recovery import frozen

_COMPRESSION = {".tgz": ["--gzip"], ".bz2": ["--bzip2"], ".tar": []}


def archive(step: Archive, context: Context) -> None:
    """Packs `config`, `files/` and `rootfs/`, without what is mounted inside. An older tarball is replaced last."""
    folder, name = os.path.split(step.path)
    temporary = os.path.join(folder, f".berth-{name}.part")
    make_directories(folder, mode=0o700)
    with claim([real_path(temporary)]), on_death(shlex.join(["rm", "-f", "--", temporary]), keep_open=[context.lock]):
        if archived_rootfs(step.path) != step.replaces:
            raise ContainerError(f"{step.path} was written by someone else while the task ran; run again")
        remove(temporary)  # left by a crash of the host
        fd = os.open(encode(temporary), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with afterwards(lambda: remove(temporary)), open(fd, "wb"):
            _pack(step, context, fd)
            os.fsync(fd)
            rename(temporary, step.path)
    context.outcome.details["archive"] = step.path


def _pack(step: Archive, context: Context, fd: int) -> None:
    location = context.location
    actual = observe_one(location, context.host)
    files = present_files(actual.config, location.directory) if actual.config else ()
    with _at_rest(actual, context.lock) as (root, mounted):
        # By its descriptor, so that a tar which outlives this run cannot make the file anew.
        argv = ["tar", "--create", f"--file=/proc/self/fd/{fd}", *_COMPRESSION[os.path.splitext(step.path)[1]]]
        argv += ["--numeric-owner", "--xattrs", "--acls", "--sparse"]
        argv += [r"--transform=s,^\./\./,files/,S", r"--transform=s,^\.\(/\|$\),rootfs\1,S"]
        argv += ["--anchored", "--wildcards", *(f"--exclude=.{glob.escape(point)}/*" for point in mounted)]
        argv += ["-C", location.directory, "config", *(f"././{name}" for name in files), "-C", root, "."]
        done = run(argv, timeout=step.timeout, keep_open=[fd])
    # The kernel touches /sys and /proc even while the container is frozen, and only their empty folders are packed.
    harmless = {f"tar: .{point}: file changed as we read it" for point in mounted}
    if done.rc and not (done.rc == 1 and harmless.issuperset(done.stderr.splitlines())):
        raise ContainerError(f"could not write {step.path}: {done.reason}")


@contextmanager
def _at_rest(actual: Actual, lock: int) -> Iterator[tuple[str, list[str]]]:
    """Where its root can be read while nothing writes to it, and what is mounted there."""
    directory = storage_of(actual.config).directory if actual.config else ""
    if actual.instance:
        with frozen(actual.location, keep_open=[lock]) if actual.state == RUNNING else nullcontext():
            yield (directory, []) if directory else _root_of(actual.instance.init)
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
