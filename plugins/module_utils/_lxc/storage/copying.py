"""Runs the programs that copy or pack a container's files. mirror.py copies the files of a running container.

A copy keeps numeric owners, modes, times, ACLs, extended attributes, file capabilities, hard links, holes and device
nodes. It does not stop at another file system, which would lose btrfs subvolumes: read through a view.
"""

from __future__ import annotations

import re
import time
from shlex import join
from typing import Any, NamedTuple, Sequence

from ..._host.commands import Completed, run
from ..._host.paths import read_link
from ..._host.quantities import is_number
from ..errors import ContainerError
from .room import Room

# Extended attributes that belong to one kind of file system. XFS shows each ACL a second time under the first name, so
# removing that attribute removes the ACL. Only btrfs can store the second.
FILE_SYSTEM_ATTRIBUTES = ("trusted.SGI_ACL_*", "btrfs.*")
SELINUX_LABEL = "security.selinux"  # a host with SELinux labels every file, and lets nobody remove the label
RSYNC = (
    *("rsync", "--archive", "--hard-links", "--acls", "--xattrs", "--sparse", "--numeric-ids"),
    "--modify-window=-1",  # or rsync compares times in whole seconds
    # Any such filter replaces rsync's own for system.*, where the ACLs are.
    *(f"--filter=-x {name}" for name in (*FILE_SYSTEM_ATTRIBUTES, SELINUX_LABEL, "system.*")),
)
# ACLs travel as extended attributes, since --acls stores the host's user names. Without the pattern, tar drops them
# and the file capabilities in silence.
_FAITHFUL = (
    *("--numeric-owner", "--xattrs", "--xattrs-include=*"),
    *(f"--xattrs-exclude={name}" for name in FILE_SYSTEM_ATTRIBUTES),
)
TAR_CREATE = ("tar", "--create", "--format=posix", "--sparse", "--warning=no-file-ignored", *_FAITHFUL)
TAR_EXTRACT = ("tar", "--extract", "--same-permissions", "--same-owner", "--warning=no-timestamp", *_FAITHFUL)

CHANGED_UNDER_RSYNC = (23, 24)
CLOCK_SLACK = 1  # the times of files lag behind the clock
# Renaming a directory changes no time of the files in it, only the change times of the directory and of its parent.
_LIST_WRITTEN = """\
cd "$1" || exit 2
failed=0
find . -newerct "$2" \\( -type f -print0 -o -type d -fprint0 "$3.parents" \\) > "$3" || failed=1
xargs -0r sh -c 'find "$@" -mindepth 1 -maxdepth 1 -type d -newerct "$0" -print0' "$2" \\
  < "$3.parents" > "$3.renamed" || failed=1
xargs -0r sh -c 'find "$@" -type f -print0' find < "$3.renamed" >> "$3" || failed=1
exit $failed
"""
# SIGINT, SIGKILL and SIGTERM, as Python and as a shell report them.
_KILLED = (-2, -9, -15, 130, 137, 143)
# tar reports its compressor's death, and newer releases of restic catch SIGTERM and exit with 1.
_SAYS_KILLED = re.compile(r"(^tar: Child died with signal (2|9|15)|signal \w+ received, cleaning up)$", re.MULTILINE)


class KilledError(ContainerError):
    """Something else has ended the program, so the failure says nothing about the data."""


def refuse_killed(done: Completed, program: str, purpose: str) -> None:
    if done.rc in _KILLED or (done.rc and _SAYS_KILLED.search(done.stderr)):
        raise KilledError(f"could not {purpose}: {program} was killed; check whether the host ran out of memory")


class Copier(NamedTuple):
    timeout: float  # for each program
    keep_open: Sequence[int] = ()  # locks, which a program that outlives this process goes on holding
    prefix: Sequence[str] = ()  # words before each command
    rooms: Sequence[Room] = ()  # of the disks that the programs write to

    def writing_to(self, *paths: str) -> Copier:
        """A copier that kills its programs before they fill the disk of any of these paths of the host."""
        rooms = {room.disk: room for room in (*map(Room.at, paths), *self.rooms)}
        return self._replace(rooms=tuple(rooms.values()))

    def run(self, *argv: str, limit: int = 16384, **options: Any) -> Completed:
        """The options are those of `commands.run`."""
        words = [*self.prefix, *argv]
        done = run(words, timeout=self.timeout, keep_open=self.keep_open, limit=limit, watch=self._watch, **options)
        if done.rc:  # a disk that another writer has filled is the better explanation
            self._watch()
        return done

    def must(self, *argv: str, purpose: str) -> None:
        """Runs a program that must succeed and print no warning: tar only warns of an attribute that it cannot set."""
        done = self.run(*argv)
        refuse_killed(done, argv[0], purpose)
        if done.rc or done.stderr:
            raise ContainerError(f"could not {purpose}: {_first_lines(done)}")

    def copy(self, source: str, target: str) -> None:
        """Fills an empty directory from a tree that is at rest."""
        self._check_room(source, target)
        # cp shares blocks and skips holes. rsync copies what cp could not, and the extended attributes.
        options = ("--archive", "--no-preserve=xattr", "--reflink=auto", "--no-target-directory")
        self.run("cp", *options, "--", f"{source}/.", target)
        self.sync(source, target)

    def sync(self, source: str, target: str) -> None:
        """Makes the target equal to the source."""
        self._rsync(source, target)

    def overwrite(self, source: str, target: str) -> None:
        """Makes a tree with any past equal to the source, by comparing what the files hold."""
        self._check_room(source, target)
        self._rsync(source, target, "--checksum")

    def copy_files(self, names: Sequence[str], source: str, target: str) -> None:
        """Copies some entries of one directory into another."""
        if names:
            paths = (f"{source}/{name}" for name in names)
            self.must(
                "cp", "--archive", f"--target-directory={target}", "--", *paths, purpose="copy the hooks and includes"
            )

    def mark(self, source: str) -> float:
        """A time before the change time of every file that is written from now on."""
        now = time.time() - CLOCK_SLACK
        # A write through a memory map sets a file's times only if the page was clean.
        self.flush(source)
        return now

    def flush(self, path: str) -> None:
        self.must("sync", "--file-system", path, purpose="write the files to disk")

    def size_of(self, directory: str, without: Sequence[str] = ()) -> int:
        """The bytes that a copy of the directory takes. Files may come and go, so du's status says nothing."""
        excludes = (f"--exclude={pattern}" for pattern in without)
        done = self.run("du", "--summarize", "--block-size=1", *excludes, f"{directory.rstrip('/')}/")
        total = done.stdout.partition("\t")[0]
        if not is_number(total):
            raise ContainerError(f"could not measure the container's files: {done.reason}")
        return int(total)

    def when_unlocked(self, *argv: str) -> str:
        """Shell text that waits for the container's lock, which a program that outlives this process still holds."""
        return join(["flock", read_link(f"/proc/self/fd/{self.keep_open[0]}"), *argv])

    def _rsync(self, source: str, target: str, *options: str) -> None:
        done = self.run(*RSYNC, "--delete", *options, f"{source}/", f"{target}/")
        if done.rc:
            raise ContainerError(f"could not copy the container's files: {_first_lines(done)}")

    def _check_room(self, source: str, target: str) -> None:
        """Refuses a copy that cannot fit. Where the sizes do not tell, the watch on the disks stops the copy."""
        if len(self.rooms) == 1 and not self.rooms[0].is_thrifty:
            self.rooms[0].check(self.size_of(source) - self.size_of(target))

    def _watch(self) -> float:
        return min((room.watch() for room in self.rooms), default=float("inf"))


def list_written(source: str, since: float, names: str) -> list[str]:
    """The command that lists in the file `names` each path whose content may have changed since a `mark`.

    Those are the files that were written, and all files below a directory that may have been renamed. The command ends
    with 1 if files vanished meanwhile.
    """
    return ["sh", "-c", _LIST_WRITTEN, "sh", f"{source}/", f"@{since:.3f}", names]


def rsync_listed(names: str) -> list[str]:
    """Copies those files in any case: rsync goes by size and modification time, which not every write changes."""
    # --delete deletes nothing here, but without it a receiver on another host does not get the filters.
    return [*RSYNC, "--delete", "--ignore-times", "--force", "--from0", f"--files-from={names}"]


def _first_lines(done: Completed) -> str:
    return "; ".join(done.stderr.strip().splitlines()[:4]) or done.reason
