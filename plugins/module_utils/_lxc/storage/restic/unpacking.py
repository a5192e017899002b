"""Restores a snapshot, or parts of it."""

from __future__ import annotations

import os
import stat
from functools import partial
from typing import Callable, Collection, NamedTuple, Sequence

from ...._host import stored
from ...._host.commands import Completed
from ...._host.paths import decode, encode, is_link
from ...errors import ContainerError
from ...model import HostFile
from ...record import FILE as RECORD
from ..copying import Copier
from ..patterns import literal
from ..tarballs import HOST_FILES
from ..views import TOP, view
from . import extras
from .extras import Extra, Extras
from .program import Call

Run = Callable[[Call, Copier], Completed]


class Head(NamedTuple):
    """The members that a restore is planned from."""

    config: str
    record: str
    extras: Extras
    host_files: Sequence[HostFile]


class Unpacker(NamedTuple):
    run: Run
    snapshot: str
    address: str

    def head(self, copier: Copier) -> Head:
        texts = ("config", RECORD, extras.FILE)
        with view({}, copier) as (inside, top):
            self._restore(TOP, [f"--include=/{name}" for name in (*texts, HOST_FILES)], inside)
            files = [_read(top, name) for name in texts]
            host_files = [] if is_link(f"{top}/{HOST_FILES}") else _read_tree(f"{top}/{HOST_FILES}")
        try:
            config, record, listed = (each.text for each in files if each)
            parsed = stored.load(Extras, listed, path=self.address, newest=extras.FORMAT)
        except (ValueError, stored.Damaged) as error:
            raise ContainerError(f"{self.address} is damaged, or is not a backup: {error}") from None
        return Head(config, record, parsed, host_files)

    def whole(self, head: Head, trees: Collection[str], top: str, copier: Copier) -> None:
        """Restores all but the trees that are not named, into the view whose programs `copier` runs."""
        own = head.extras.within(trees)
        left_out = [*(tree for tree in head.extras.sizes if tree not in trees), *(n for _file, ns in own for n in ns)]
        self._restore(TOP, [f"--exclude=/{literal(name)}" for name in (extras.FILE, *left_out)], copier)
        self._create(own, top, copier)

    def parts(self, head: Head, members: Sequence[str], directory: str, copier: Copier) -> None:
        own = head.extras.within(members)
        patterns = [*(f"/{literal(each)}" for each in members), *(f"!/{literal(n)}" for _file, ns in own for n in ns)]
        self._restore(directory, [f"--include={pattern}" for pattern in patterns], copier)
        self._create(own, directory, copier)
        # restic succeeds also if a pattern matches nothing.
        if missing := [each for each in members if not extras.is_present(directory, each)]:
            raise ContainerError(f"{self.address} does not contain {', '.join(sorted(missing))}")

    def _restore(self, target: str, filters: Sequence[str], copier: Copier) -> None:
        self.run(Call(("restore", self.snapshot, f"--target={target}", *filters), f"unpack {self.address}"), copier)

    def _create(self, files: Sequence[tuple[Extra, list[str]]], top: str, copier: Copier) -> None:
        for file, names in files:
            extras.create(top, file, names, partial(self._write_sparse, names[0], copier))

    def _write_sparse(self, member: str, copier: Copier, file: int) -> None:
        sink = f"dd of=/proc/self/fd/{file} bs=16K iflag=fullblock conv=sparse status=none"
        call = Call(("dump", self.snapshot, f"/{member}"), f"unpack {member} of {self.address}", sink=sink)
        self.run(call, copier._replace(keep_open=[*copier.keep_open, file]))


def _read(top: str, name: str) -> HostFile | None:
    """None for anything but a regular file."""
    path = encode(f"{top}/{name}")
    if not os.path.lexists(path) or not stat.S_ISREG((found := os.lstat(path)).st_mode):
        return None
    with open(path, "rb") as file:
        return HostFile(f"/{name}", decode(file.read()), stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid)


def _read_tree(top: str) -> list[HostFile]:
    paths = (os.path.join(directory, name) for directory, _others, names in os.walk(encode(top)) for name in names)
    files = (_read(top, decode(os.path.relpath(path, encode(top)))) for path in sorted(paths))
    return [file for file in files if file]
