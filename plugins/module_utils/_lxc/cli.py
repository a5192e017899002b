"""Runs LXC's command-line tools. The Python binding is never used: it would leave this process in a monitor cgroup."""

from __future__ import annotations

import os
import pwd
import re
from contextlib import contextmanager
from typing import Iterator, Mapping, Sequence

from .._formats.lxc_config import LxcConfig
from .._host.commands import run
from .._host.paths import encode, exists
from .errors import ContainerError
from .host_facts import HostFacts
from .location import Location
from .units import IN_SCOPE

# Older tools print no errors without a priority, and with one but no file they leave a log in the lxcpath.
SAY_ERRORS = ("--logfile=/dev/null", "--logpriority=ERROR")
_LOG_PREFIX = re.compile(r"^.*?\b\w+\.c: ?\w+: ?\d+ (?:- )?")
_NOISE = re.compile(
    "To get more details|Additional information can be|The container failed to start|Received container state"
    "|Failed to load bpf program|Failed to load rcfile|fuse/connections|Failed to parse config"
    "|get_config_unsupported_key"
)


def adopt_user_environment() -> None:
    """Points LXC and systemd at this user's home and session: under become_user they are still the caller's."""
    uid = os.geteuid()
    if uid:
        user = pwd.getpwuid(uid)
        os.environ.update(HOME=user.pw_dir, USER=user.pw_name)
        if exists(f"/run/user/{uid}"):
            os.environ["XDG_RUNTIME_DIR"] = f"/run/user/{uid}"
            os.environ["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path=/run/user/{uid}/bus"


def command(tool: str, location: Location, *words: str) -> list[str]:
    argv = [tool, "-P", location.lxc_path, "-n", location.name, *words]
    scoped = os.geteuid() and tool in ("lxc-start", "lxc-attach") and exists("/sys/fs/cgroup/cgroup.controllers")
    return [*IN_SCOPE, *argv] if scoped else argv


def userns_prefix(host: HostFacts) -> list[str]:
    """Words that give a non-root user's command power over its subordinate ids, each under its own number."""
    if not host.uid:
        return []
    maps = [f"u:0:{host.uid}:1", f"g:0:{host.gid}:1"]
    maps += [f"{kind}:{first}:{first}:{length}" for kind, _zero, first, length in host.ids.shared.extents]
    return ["lxc-usernsexec", *(word for mapping in maps for word in ("-m", mapping)), "--"]


def lxc(
    tool: str,
    location: Location,
    *words: str,
    timeout: float = 120,
    keep_open: Sequence[int] = (),
    env: Mapping[str, str] | None = None,
) -> None:
    done = run(command(tool, location, *SAY_ERRORS, *words), timeout=timeout, keep_open=keep_open, env=env, limit=16384)
    if done.rc:
        raise ContainerError(f"{tool} failed: {reason(done.stdout + done.stderr) or f'exit status {done.rc}'}")


def reason(log: str) -> str:
    """LXC's messages without their source positions, and without those that it prints for every start or failure."""
    lines = (_LOG_PREFIX.sub("", line).strip() for line in log.splitlines() if not _NOISE.search(line))
    return "; ".join(list(dict.fromkeys(filter(None, lines)))[-12:])


@contextmanager
def as_file(text: str) -> Iterator[int]:
    """A descriptor whose /proc/self/fd path a tool can read as a config. Nothing touches the disk."""
    with open(os.memfd_create("lxc-config"), "wb") as file:
        file.write(encode(text))
        file.flush()
        yield file.fileno()


def parse_error(config: LxcConfig) -> str:
    """Why this LXC cannot load the config; empty if it can."""
    # Parsing alone would create the log file.
    with as_file(config.without(lambda line: line.key == "lxc.log.file").text) as fd:
        words = [f"--rcfile=/proc/self/fd/{fd}", "-c", "lxc.uts.name", *SAY_ERRORS]
        done = run(command("lxc-info", Location("probe", "/berth"), *words), keep_open=[fd])
    if not done.rc:
        return ""
    line = re.search(r'Failed to parse config file "/proc/[^"]*" at line "(.*)"', done.stderr)
    return "; ".join(filter(None, (reason(done.stderr), line and f"at the line {line.group(1)!r}"))) or done.reason
