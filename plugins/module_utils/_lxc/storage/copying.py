"""The one way in which a container's files are copied or packed.

A copy keeps numeric owners, modes, times, ACLs, extended attributes, file capabilities, hard links, holes and device
nodes. It does not stop at another file system, which would lose btrfs subvolumes: read through a view.
"""

from __future__ import annotations

import time
from shlex import join
from typing import NamedTuple, Sequence

from ..._host.commands import Completed, run
from ..._host.paths import read_link
from ..._host.quantities import is_number
from ..errors import ContainerError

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
_CLOCK_SLACK = 1  # the times of files lag behind the clock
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


class Copier(NamedTuple):
    timeout: float  # for each program
    keep_open: Sequence[int] = ()  # locks, which a program that outlives this process goes on holding
    prefix: Sequence[str] = ()  # words before each command

    def run(self, *argv: str) -> Completed:
        return run([*self.prefix, *argv], timeout=self.timeout, keep_open=self.keep_open, limit=16384)

    def must(self, *argv: str, purpose: str) -> None:
        """Runs a program that must succeed and print no warning: tar only warns of an attribute that it cannot set."""
        done = self.run(*argv)
        if done.rc or done.stderr:
            raise ContainerError(f"could not {purpose}: {_first_lines(done)}")

    def copy(self, source: str, target: str) -> None:
        """Fills an empty directory from a tree that is at rest."""
        self.draft(source, target)
        self.sync(source, target)

    def draft(self, source: str, target: str) -> None:
        """Copies what it can, sharing blocks where the file system does that. `sync` copies the rest."""
        options = ("--archive", "--no-preserve=xattr", "--reflink=auto", "--no-target-directory")
        self.run("cp", *options, "--", f"{source}/.", target)

    def sync(self, source: str, target: str, *, live: bool = False) -> None:
        """Makes the target equal to the source."""
        done = self.run(*RSYNC, "--delete", f"{source}/", f"{target}/")
        self._check(done, tolerated=CHANGED_UNDER_RSYNC if live else ())

    def catch_up(self, source: str, target: str, since: float, *, names: str, live: bool) -> None:
        """As `sync`, after a pass over a live tree that began at a `mark`. `names` is a scratch file."""
        self._check(self.run(*list_written(source, since, names)), tolerated=(1,) if live else ())
        done = self.run(*rsync_listed(names), f"{source}/", f"{target}/")
        self._check(done, tolerated=CHANGED_UNDER_RSYNC if live else ())
        self.sync(source, target, live=live)

    def overwrite(self, source: str, target: str) -> None:
        """Makes a tree with any past equal to the source, by comparing what the files hold."""
        self._check(self.run(*RSYNC, "--delete", "--checksum", f"{source}/", f"{target}/"), tolerated=())

    def copy_files(self, names: Sequence[str], source: str, target: str) -> None:
        """Copies some entries of one directory into another."""
        if names:
            paths = (f"{source}/{name}" for name in names)
            self.must(
                "cp", "--archive", f"--target-directory={target}", "--", *paths, purpose="copy the hooks and includes"
            )

    def mark(self, source: str) -> float:
        """A time before the change time of every file that is written from now on."""
        now = time.time() - _CLOCK_SLACK
        # A write through a memory map sets a file's times only if the page was clean.
        self.flush(source)
        return now

    def flush(self, path: str) -> None:
        self.must("sync", "--file-system", path, purpose="write the files to disk")

    def size_of(self, directory: str) -> int:
        """The bytes that a copy of the directory takes. Files may come and go, so du's status says nothing."""
        done = self.run("du", "--summarize", "--block-size=1", f"{directory}/")
        total = done.stdout.partition("\t")[0]
        if not is_number(total):
            raise ContainerError(f"could not measure the container's files: {done.reason}")
        return int(total)

    def when_unlocked(self, *argv: str) -> str:
        """Shell text that waits for the container's lock, which a program that outlives this process still holds."""
        return join(["flock", read_link(f"/proc/self/fd/{self.keep_open[0]}"), *argv])

    @staticmethod
    def _check(done: Completed, *, tolerated: Sequence[int]) -> None:
        if done.rc and done.rc not in tolerated:
            raise ContainerError(f"could not copy the container's files: {_first_lines(done)}")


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
