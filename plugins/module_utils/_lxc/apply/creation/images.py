"""Unpacks a downloaded image once for all the containers that a task creates from it.

The template still runs for each container, and so does all its usual work. Only its call of tar is served from a
tree that is already unpacked, by a copy that shares blocks where the file system can do that. The last
container gets the tree itself.
"""

from __future__ import annotations

import os
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from shlex import join, quote
from typing import Iterable, Iterator, Mapping, Tuple

from ...._host import guard
from ...._host.commands import output_of, search_path, which
from ...._host.errors import BerthError
from ...._host.files import list_directory, write_atomically
from ...._host.guardian import on_death
from ...._host.mounts import read_mounts
from ...._host.paths import encode
from ...._host.places import locate
from ...location import Location
from ...relocation import root_of
from ...steps import Create
from ..locks import claim

Image = Tuple[str, Tuple[str, ...], Tuple[str, ...]]  # the lxcpath, the template's options and the id map
PREFIX = ".berth-image-"
_REMOVE = ("rm", "-rf", "--one-file-system", "--")
# Stands in for tar. Whatever goes wrong with the shared tree, the real tar then does the work.
_TAR = """\
#!/bin/sh
here=${{0%/*}}
for target; do :; done
unpack() {{
  left=$#
  for word; do shift; left=$((left - 1)); [ $left = 0 ] || set -- "$@" "$word"; done
  [ ! -d "$here/tree" ] || return 0
  mkdir -m 755 "$here/new" && XZ_OPT=--threads=0 {tar} "$@" "$here/new" && mv "$here/new" "$here/tree"
}}
# Lock 9 is for unpacking and counting. Lock 8 is shared by the copies, so the last container waits for them.
serve() {{
  flock 9 && unpack "$@" && echo >> "$here/served" || return
  if [ "$(wc -l < "$here/served")" -eq {uses} ]; then
    tree=$here/last
    flock 8 && mv "$here/tree" "$tree" && touch --reference="$tree" "$here/served" || return
    find "$tree" -mindepth 1 -maxdepth 1 -exec mv --target-directory="$target" -- {{}} + || return
    touch --reference="$here/served" "$tree"
  else
    tree=$here/tree
    flock --shared 8 && flock --unlock 9 || return
  fi
  cp --archive --reflink=auto --no-target-directory "$tree" "$target"
}}
case "$*" in *" -xpJf /"*"/rootfs.tar.xz -C $target")
  (serve "$@") 9< "$here" 8< "$0" && exit
esac
exec {tar} "$@"
"""


def shared_image(location: Location, step: Create) -> Image | None:
    """What the container's files are unpacked from, if that is known to be the same each time."""
    source = step.source
    on_its_disk = source.storage.kind in ("", "dir", "btrfs") and not source.storage.directory
    if source.template != "download" or "--flush-cache" in source.template_options or not on_its_disk:
        return None
    if ":" in location.lxc_path:  # it could not be named in PATH
        return None
    return location.lxc_path, source.template_options, tuple(step.base.values("lxc.idmap"))


class Images:
    """The unpacked images of one task. Each image is unpacked when it is first needed."""

    def __init__(self, creations: Iterable[tuple[Location, Create]], held: ExitStack) -> None:
        self._uses = Counter(shared_image(*creation) for creation in creations)
        self._held = held
        self._directories: dict[Image, str] = {}
        self._turn = threading.Lock()

    def environment(self, location: Location, step: Create) -> Mapping[str, str]:
        """For lxc-create."""
        image = shared_image(location, step)
        if image is None or self._uses[image] < 2 or os.geteuid():
            return {}
        with self._turn:
            if image not in self._directories:
                directory = self._held.enter_context(_scratch(location.lxc_path, owner=root_of(step.base)))
                script = _TAR.format(tar=quote(which("tar") or "/bin/tar"), uses=self._uses[image])
                write_atomically(f"{directory}/tar", script, mode=0o755)
                self._directories[image] = directory
        return {"PATH": f"{self._directories[image]}:{search_path()}"}


@contextmanager
def _scratch(lxc_path: str, *, owner: int) -> Iterator[str]:
    """A directory that is deleted however the run ends. Others must not reach the image's setuid programs."""
    for name in list_directory(lxc_path):
        if name.startswith(PREFIX):  # left by a crash of the host, unless a run has a claim on it
            with suppress(BerthError), claim([name], timeout=0):
                _discard(f"{lxc_path}/{name}")
    name = PREFIX + os.urandom(8).hex()
    directory = f"{lxc_path}/{name}"
    with claim([name]), on_death(join([*_REMOVE, directory])):
        os.mkdir(encode(directory), 0o700)
        try:
            os.chown(encode(directory), owner, -1)
            yield directory
        finally:
            with suppress(BerthError):  # the containers are created, and the next such task tries again
                _discard(directory)


def _discard(directory: str) -> None:
    guard.check(guard.Scope((locate(directory, read_mounts(os.getpid())),)))
    output_of([*_REMOVE, directory], timeout=600)
