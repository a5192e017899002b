"""The two ends of rsync, as shell scripts that talk over their standard input and output.

The controller joins them, so the hosts need no way to each other. The receiver is an rsync daemon, locked into the new
rootfs, so the source can write nowhere else on the target.
"""

from __future__ import annotations

from shlex import join, quote

from ..._host.commands import search_path
from ..storage.base import Storage
from ..storage.copying import CHANGED_UNDER_RSYNC, RSYNC, list_written, rsync_listed
from ..storage.views import IN_NAMESPACE, TOP, mount_script

_ROOT = f"{TOP}/rootfs"
_DAEMON = (
    "reverse lookup = no",
    "log file = /dev/null",
    "[rootfs]",
    f"path = {_ROOT}",
    *("use chroot = yes", "uid = 0", "gid = 0", "numeric ids = yes", "munge symlinks = no"),
    *("read only = no", "write only = yes"),
)
# In the place of ssh, so it must end when the peer does: rsync waits for that. The reader must not keep the script's
# own output open.
_REMOTE_SHELL = "sh -c 'exec 5<&0; cat <&5 >&4 & exec cat <&3 2>/dev/null 4>&- 5<&-' berth"
_TO_PEER = ("--blocking-io", "--timeout=600", "--no-motd", f"--rsh={_REMOTE_SHELL}", f"{_ROOT}/", "peer::rootfs/")


def receiver(storage: Storage) -> str:
    config = f"{TOP}/rsyncd.conf"
    write = join(["printf", r"%s\n", *_DAEMON])
    serve = f"{write} > {config} && exec rsync --server --daemon --config={config} ."
    return _in_view(mount_script({"rootfs": storage}, writable=["rootfs"]), serve)


def senders(storage: Storage, since: float | None, *, live: bool) -> list[str]:
    """The scripts of one pass, which each need a receiver. `since` is the mark from before the previous one."""
    tolerated = "|".join(map(str, (0, *CHANGED_UNDER_RSYNC * live)))
    names = f"{TOP}/written"

    def send(*argv: str) -> str:
        return f"{join([*argv, *_TO_PEER])} 3<&0 4>&1 </dev/null >&2; s=$?; case $s in {tolerated}) s=0; esac; exit $s"

    scripts = [send(*RSYNC, "--delete")]
    if since is not None:
        listing = join(list_written(_ROOT, since, names)) + ("" if live else " || exit")
        scripts.insert(0, f"{listing}; {send(*rsync_listed(names))}")
    return [_in_view(mount_script({"rootfs": storage}), script) for script in scripts]


def _in_view(mounts: str, script: str) -> str:
    return f"export PATH={quote(search_path())} LC_ALL=C; exec {join([*IN_NAMESPACE, f'{mounts} || exit; {script}'])}"
