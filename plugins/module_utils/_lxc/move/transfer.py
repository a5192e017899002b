"""The two ends of rsync, as shell scripts that talk over their standard input and output.

The controller joins them, so the hosts need no way to each other. The receiver is an rsync daemon, locked into the new
rootfs and the staging directories, so the source can write nowhere else on the target.
"""

from __future__ import annotations

import sys
from shlex import join, quote
from typing import Mapping, Sequence

from ..._host.commands import search_path
from ..._host.paths import file_id
from ..storage.base import Storage
from ..storage.copying import CHANGED_UNDER_RSYNC, RSYNC, list_written, rsync_listed
from ..storage.room import Room
from ..storage.views import IN_NAMESPACE, TOP, mount_script

_DAEMON = (
    *("reverse lookup = no", "log file = /dev/null"),
    *("use chroot = yes", "uid = 0", "gid = 0", "numeric ids = yes", "munge symlinks = no"),
    *("read only = no", "write only = yes"),
)
# In the place of ssh, so it must end when the peer does, and close the peer's input when rsync ends. Not cat: one that
# splices holds a pipe's lock while it waits.
_RELAY = """\
import os, threading
def pump(source, sink):
    with open(sink, "wb") as out:
        for chunk in iter(lambda: os.read(source, 1 << 18), b""):
            out.write(chunk)
            out.flush()
threading.Thread(target=pump, args=(0, 4), daemon=True).start()
try:
    pump(3, 1)
finally:
    os._exit(0)
"""
_REMOTE_SHELL = """sh -c 'exec "$BERTH_PYTHON" -I -S -c "$BERTH_RELAY" 2>/dev/null' berth"""
_TO_PEER = ("--blocking-io", "--timeout=600", "--no-motd", f"--rsh={_REMOTE_SHELL}")


def trees_of(rootfs: Storage, mounts: Sequence[Storage]) -> dict[str, Storage]:
    """The trees that a move copies, under the names that both ends use."""
    return {"rootfs": rootfs, **{f"mount{number}": storage for number, storage in enumerate(mounts)}}


def receiver(trees: Mapping[str, Storage], journal: str, token: str) -> str:
    """It serves only while the journal has this token, so never once another run has taken over."""
    config = f"{TOP}/rsyncd.conf"
    write = join(["printf", r"%s\n", *_DAEMON, *(f"[{name}]\npath = {TOP}/{name}" for name in trees)])
    serve = f"{write} > {config} && exec rsync --server --daemon --config={config} ."
    check = _require(join(["grep", "-qsF", token, journal]), "the copy on the target was removed or replaced")
    return as_script(_in_view(mount_script(trees, writable=trees), f"{check}; {_watch_room(trees)} {serve}"))


def senders(trees: Mapping[str, Storage], since: float | None, *, live: bool) -> list[str]:
    """The commands of one pass, which each need a receiver. `since` is the mark from before the previous pass."""
    return [command for name, storage in trees.items() for command in _senders(name, storage, since, live=live)]


def as_script(command: str) -> str:
    """The command with the environment that it needs."""
    variables = {"PATH": search_path(), "LC_ALL": "C", "BERTH_PYTHON": sys.executable, "BERTH_RELAY": _RELAY}
    return f"export {' '.join(f'{name}={quote(value)}' for name, value in variables.items())}; exec {command}"


def _senders(name: str, storage: Storage, since: float | None, *, live: bool) -> list[str]:
    tolerated = "|".join(map(str, (0, *CHANGED_UNDER_RSYNC * live)))
    root, names = f"{TOP}/{name}", f"{TOP}/written"

    def send(*argv: str) -> str:
        rsync = join([*argv, *_TO_PEER, f"{root}/", f"peer::{name}/"])
        return f"{rsync} 3<&0 4>&1 </dev/null >&2; s=$?; case $s in {tolerated}) s=0; esac; exit $s"

    scripts = [send(*RSYNC, "--delete")]
    if since is not None:
        listing = join(list_written(root, since, names)) + ("" if live else " || exit")
        scripts.insert(0, f"{listing}; {send(*rsync_listed(names))}")
    checks = [_unchanged(storage.directory, root, path) for path in ("", *storage.below) if storage.directory]
    return [_in_view(mount_script({name: storage}), "; ".join([*checks, script])) for script in scripts]


def _watch_room(trees: Mapping[str, Storage]) -> str:
    """A background job that ends the script before it fills a disk: the data may have grown since it was measured."""
    rooms = {name: Room.at(storage.directory) for name, storage in trees.items()}
    checks = (
        f"[ $(($(stat -f -c '%a * %S' {TOP}/{name}))) -ge {room.spare_bytes} ] || "
        f"{{ echo {quote(f'the copy was stopped before the disk {room.disk} ran out of space')} >&2; kill $$; exit; }}"
        for name, room in rooms.items()
    )
    return f"while kill -0 $$ 2>/dev/null; do {'; '.join(checks)}; sleep 0.1; done </dev/null >/dev/null &"


def _unchanged(directory: str, root: str, path: str) -> str:
    """A disk that was unmounted since this step looked would be copied as an empty directory."""
    found = file_id(f"{directory}/{path}")
    test = f'[ "$(stat -L -c %d:%i {quote(f"{root}/{path}")})" = {quote(":".join(map(str, found or ())))} ]'
    return _require(test, f"{directory}/{path} was unmounted or replaced")


def _require(test: str, message: str) -> str:
    return f"{test} || {{ echo {quote(message)} >&2; exit 1; }}"


def _in_view(mounts: str, script: str) -> str:
    return join([*IN_NAMESPACE, f"{mounts} || exit; {script}"])
