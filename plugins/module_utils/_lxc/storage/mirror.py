"""Keeps a copy of a tree that is in use up to date. A pass checks every change time, and copies only what changed.

rsync cannot do this within a short freeze: it reads every hole, compares both trees, and goes by paths, so it cannot
tell which directory it read if the container renames two. Here each directory is read through its descriptor, and its
copy stands for that inode only. No symlink is ever followed.
"""

from __future__ import annotations

import errno
import os
import resource
import stat
import time
from contextlib import suppress
from typing import Any, Collection, Generator, NamedTuple

from ..._host.files import make_directories
from ..._host.paths import decode, encode
from ..errors import ContainerError
from .copying import Copier
from .inodes import closing, copy_attributes, copy_inode
from .ledger import Ledger
from .room import Room

_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_GONE = (FileNotFoundError, NotADirectoryError)
_COMPARED = ("st_size", "st_mtime_ns", "st_mode", "st_uid", "st_gid")
_LONGEST_PATH = 4096
_DEEP = 100  # directories; each level holds two descriptors

Walk = Generator[Any, None, None]  # yields the walk of each subdirectory, so that depth needs no recursion


class Cost(NamedTuple):
    """What a pass spent on a file, or on a directory with all below it."""

    path: str
    seconds: float
    files: int  # 0 for a file
    size: int  # the bytes that were copied


class Mirror:
    """Nothing else may write to `target` or to `scratch`, which are on one file system.

    `label` is the source's path in messages. Without `has_host_times`, the source's change times do not come from this
    host's clock, so sizes and modification times are compared as well.

    `excluded` has paths relative to the source: such a file is not copied, and such a directory stays empty. With a
    `ledger`, the target may be an earlier run's copy, of which the first pass keeps what the ledger vouches for.
    """

    def __init__(
        self,
        source: str,
        target: str,
        scratch: str,
        room: Room,
        *,
        label: str,
        has_host_times: bool,
        excluded: Collection[str] = (),
        ledger: Ledger | None = None,
    ) -> None:
        self._excluded = {f"{label}/{path}" if path else label for path in excluded}
        self._ledger = ledger
        self._source, self._target, self._room = encode(source), encode(target), room
        self._label, self._has_host_times = label, has_host_times
        # Deleting takes time, so an outdated directory is only moved to the trash during a pass.
        self._trash, self._links = f"{scratch}/trash", f"{scratch}/links"
        for path in (target, self._trash, self._links):
            make_directories(path)
        self._origins: dict[int, int] = {}  # the inode of each copied directory -> the directory that it is a copy of
        self._passes = self._discarded = self._files = self._bytes = 0
        self._since = self._mark = self._clock_offset = self._began = self._timeout = 0.0
        self._costs: list[Cost] = []
        self._path = label  # what is being copied

    def update(self, mark: float, timeout: float) -> list[Cost]:
        """One pass, after a `Copier.mark`. If the source is at rest meanwhile, the target is then equal to the source.

        Returns the costs, at least of each file and directory that took a tenth of the time.
        """
        offset = time.time() - time.monotonic()
        self._since = self._mark + min(0.0, offset - self._clock_offset)  # the clock may have been set back
        self._mark, self._clock_offset = mark, offset
        self._began, self._timeout, self._costs = time.monotonic(), timeout, []
        self._passes += 1
        is_new = self._passes == 1 and not self._is_resuming
        with closing(os.open(self._source, _DIRECTORY)) as source, closing(os.open(self._target, _DIRECTORY)) as target:
            try:
                _run(self._directory(source, target, self._label, is_new=is_new))
            except OSError as error:
                raise ContainerError(f"could not copy {self._path!r}: {error.strerror}") from None
        return self._costs

    def tidy(self, copier: Copier) -> None:
        """Frees the room of the copies that passes have replaced."""
        purpose = "delete outdated copies"
        copier.must("find", self._trash, "-mindepth", "1", "-delete", purpose=purpose)
        copier.must("find", self._links, "!", "-type", "d", "-links", "1", "-delete", purpose=purpose)

    @property
    def _is_resuming(self) -> bool:
        return self._passes == 1 and self._ledger is not None and self._ledger.is_resumed

    def _directory(self, source: int, target: int, path: str, *, is_new: bool) -> Walk:
        began, files, size = time.monotonic(), self._files, self._bytes
        self._begin(path)
        found = os.fstat(source)
        if self._is_resuming:
            touched = is_new or not self._is_vouched_for(path, found, os.fstat(target))
        else:
            touched = is_new or found.st_ctime >= self._since or not self._has_host_times
        if not is_new and (touched or self._is_resuming):
            touched |= self._discard_deleted(source, target, path)
        subdirectories = []
        with os.scandir(source) as entries:
            for entry in () if path in self._excluded else entries:
                self._files += 1
                if entry.is_dir(follow_symlinks=False):
                    subdirectories.append(entry.name)
                elif self._excluded and f"{path}/{entry.name}" in self._excluded:
                    touched |= self._discard(entry.name, target)
                elif is_new or self._has_changed(entry, target, path):
                    self._file(source, target, entry.name, f"{path}/{entry.name}")
                    touched = True
        for name in subdirectories:
            try:
                child = os.open(name, _DIRECTORY, dir_fd=source)
            except _GONE:
                self._discard(name, target)
                continue
            with closing(child):
                copy, created = self._copy_of(child, name, target)
                with closing(copy):
                    yield self._directory(child, copy, f"{path}/{name}", is_new=created)
            touched |= created
        if touched:
            self._path = path
            copy_attributes(source, found, target)
            self._enter(path, found)
        self._note(path, began, self._files - files, self._bytes - size)

    def _has_changed(self, entry: os.DirEntry[str], target: int, directory: str) -> bool:
        try:
            found = entry.stat(follow_symlinks=False)
            if self._is_resuming:
                return not self._is_vouched_for(f"{directory}/{entry.name}", found, os.lstat(entry.name, dir_fd=target))
            if found.st_ctime >= self._since:
                return True
            if self._has_host_times:
                return False
            copy = os.lstat(entry.name, dir_fd=target)
        except FileNotFoundError:
            return True
        return any(getattr(found, field) != getattr(copy, field) for field in _COMPARED)

    def _is_vouched_for(self, path: str, found: os.stat_result, copy: os.stat_result) -> bool:
        compared = _COMPARED[1:] if stat.S_ISDIR(found.st_mode) else _COMPARED  # a directory's size is its own
        alike = all(getattr(found, field) == getattr(copy, field) for field in compared)
        return alike and self._ledger is not None and self._ledger.vouches_for(self._in_ledger(path), found)

    def _enter(self, path: str, found: os.stat_result) -> None:
        """Notes what has been copied. A file with several names is copied in each run, which keeps the names linked."""
        if self._ledger:
            self._ledger.drop(self._in_ledger(path))
            if self._has_host_times and (found.st_nlink == 1 or stat.S_ISDIR(found.st_mode)):
                self._ledger.note(self._in_ledger(path), found)

    def _in_ledger(self, path: str) -> str:
        """The trees of one container share a ledger."""
        return f"{decode(os.path.basename(self._target))}{path[len(self._label) :]}"

    def _copy_of(self, source: int, name: str, parent: int) -> tuple[int, bool]:
        """Opens the copy of a directory, and says whether it is new. The copy of any other directory gives way."""
        found = os.fstat(source)
        origin = found.st_dev << 64 | found.st_ino
        with suppress(*_GONE):
            copy = os.lstat(name, dir_fd=parent)
            if self._is_resuming and stat.S_ISDIR(copy.st_mode):  # this pass checks each of its files by the ledger
                self._origins[copy.st_ino] = origin
            if self._origins.get(copy.st_ino) == origin:
                return os.open(name, _DIRECTORY, dir_fd=parent), False
        self._discard(name, parent)
        os.mkdir(name, 0o700, dir_fd=parent)
        self._origins[os.lstat(name, dir_fd=parent).st_ino] = origin
        return os.open(name, _DIRECTORY, dir_fd=parent), True

    def _file(self, source: int, target: int, name: str, path: str) -> None:
        """Replaces the copy of anything but a directory. The old copy goes first, so only one takes room."""
        began, size = time.monotonic(), self._bytes
        self._begin(path)
        self._discard(name, target)
        try:
            file = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=source)
        except FileNotFoundError:
            return
        with closing(file):
            found = os.fstat(file)
            if stat.S_ISDIR(found.st_mode):  # by now; the next pass copies it
                return
            if found.st_nlink > 1:
                self._hard_link(file, found, name, target)
            else:
                copy_inode(file, found, name, target, self._before_write)
            self._enter(path, found)
        self._note(path, began, 0, self._bytes - size)

    def _hard_link(self, file: int, found: os.stat_result, name: str, target: int) -> None:
        """The copy gets an additional name in the scratch directory, under which the file's other names find it."""
        # A file that was written since the mark may be written again within one tick of its change time.
        valid_in = self._passes if found.st_ctime >= self._mark else "all"
        known_as = encode(f"{self._links}/{found.st_dev}-{found.st_ino}-{found.st_ctime_ns}-{valid_in}")
        try:
            os.link(known_as, name, dst_dir_fd=target, follow_symlinks=False)
        except FileNotFoundError:
            copy_inode(file, found, name, target, self._before_write)
            os.link(name, known_as, src_dir_fd=target, follow_symlinks=False)

    def _discard_deleted(self, source: int, target: int, path: str) -> bool:
        """Returns whether the copy had anything that the source lacks, or that is now excluded."""
        present = set() if path in self._excluded else set(os.listdir(source))
        gone = [name for name in os.listdir(target) if name not in present]
        for name in gone:
            self._discard(name, target)
        return bool(gone)

    def _discard(self, name: str, directory: int) -> bool:
        """Returns whether there was anything to discard."""
        try:
            os.unlink(name, dir_fd=directory)
        except FileNotFoundError:
            return False
        except IsADirectoryError:
            self._discarded += 1
            os.rename(name, encode(f"{self._trash}/{self._discarded}"), src_dir_fd=directory)
        return True

    def _begin(self, path: str) -> None:
        self._path = path
        if len(path) - len(self._label) > _LONGEST_PATH:
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        self._before_write(0)

    def _before_write(self, size: int) -> None:
        self._bytes += size
        self._room.watch(size)
        if time.monotonic() > self._began + self._timeout:
            raise ContainerError(f"a pass over the container's files did not finish within {self._timeout:g} s")

    def _note(self, path: str, began: float, files: int, size: int) -> None:
        now = time.monotonic()
        if now - began >= (now - self._began) / 10:
            self._costs.append(Cost(path, now - began, files, size))


def _run(walk: Walk) -> None:
    stack = [walk]
    try:
        while stack:
            child = next(stack[-1], None)
            if child is None:
                stack.pop()
                continue
            stack.append(child)
            if len(stack) == _DEEP:
                soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
                resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2 * _LONGEST_PATH)), hard))
    finally:
        for unfinished in reversed(stack):
            unfinished.close()
