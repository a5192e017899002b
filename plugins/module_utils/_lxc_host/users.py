"""What root and ordinary users need to run unprivileged containers."""

from __future__ import annotations

import os
import pwd
from functools import partial
from typing import Sequence

from .._host import systemd
from .._host.commands import output_of, run, which
from .._host.errors import BerthError
from .._host.files import read_text
from .._lxc.observe.host import IDS_PER_CONTAINER, subordinate_ranges
from .changes import Changes, with_lines

_FIRST_SUBORDINATE_ID = 100000
_USERNET = "/etc/lxc/lxc-usernet"
_DEVICES_PER_USER = 64


def plan_users(changes: Changes, names: Sequence[str], bridge: str, *, installed: bool, predicting: bool) -> None:
    users = []
    for name in dict.fromkeys(names):
        try:
            users.append(pwd.getpwnam(name))
        except KeyError:
            if not predicting:
                raise BerthError(f"unprivileged_users: there is no user {name!r}; create it first") from None
            changes.warnings.append(f"a real run would refuse: there is no user {name!r}")
    owners = {user.pw_name: user.pw_uid for user in (pwd.getpwuid(0), *users)}
    subuid, subgid = (read_text(path) or "" for path in ("/etc/subuid", "/etc/subgid"))
    new_subuid = with_ranges(subuid, owners)
    changes.write("/etc/subuid", subuid, new_subuid)
    changes.write("/etc/subgid", subgid, with_ranges(subgid, owners))

    usernet = read_text(_USERNET) or ""
    allowed = [line.split()[:3] for line in usernet.split("\n")]
    lacking = [user.pw_name for user in users if bridge and [user.pw_name, "veth", bridge] not in allowed]
    changes.write(_USERNET, usernet, with_lines(usernet, [f"{u} veth {bridge} {_DEVICES_PER_USER}" for u in lacking]))
    for user in users if installed else ():
        _plan_session(changes, user, _first_id(new_subuid, user.pw_name, user.pw_uid))


def with_ranges(text: str, owners: dict[str, int]) -> str:
    """Gives each owner that lacks one a range above all others."""
    for name, uid in owners.items():
        if not _first_id(text, name, uid):
            first = max(
                [_FIRST_SUBORDINATE_ID, *(first + length for _owner, first, length in subordinate_ranges(text))]
            )
            text = with_lines(text, [f"{name}:{first}:{IDS_PER_CONTAINER}"])
    return text


def _first_id(text: str, name: str, uid: int) -> int:
    ranges = subordinate_ranges(text)
    return next((first for owner, first, size in ranges if owner in (name, str(uid)) and size >= IDS_PER_CONTAINER), 0)


def _plan_session(changes: Changes, user: pwd.struct_passwd, root_inside: int) -> None:
    name = user.pw_name
    if systemd.is_running() and not os.path.exists(f"/var/lib/systemd/linger/{name}"):
        changes.do(f"keep the systemd session of {name} running", partial(_linger, user))
    # The container's root must be able to walk down to its rootfs.
    for folder in (user.pw_dir, f"{user.pw_dir}/.local", f"{user.pw_dir}/.local/share"):
        if os.path.isdir(folder) and os.lstat(folder).st_uid == user.pw_uid and not os.lstat(folder).st_mode & 0o001:
            entry = f"user:{root_inside}:--x"
            if not which("getfacl") or entry not in run(["getfacl", "--numeric", "--", folder]).stdout:
                allow = partial(output_of, ["setfacl", "--physical", f"--modify={entry}", "--", folder])
                changes.do(f"let the containers of {name} pass through {folder}", allow)


def _linger(user: pwd.struct_passwd) -> None:
    output_of(["loginctl", "enable-linger", str(user.pw_uid)])
    systemd.start(f"user@{user.pw_uid}.service")
