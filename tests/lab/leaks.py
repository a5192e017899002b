"""Makes leaked cgroups, and looks at what is left of them."""

from __future__ import annotations

import shlex

from .guest import Guest

MOUNTS = "$(findmnt -rn -t cgroup,cgroup2 -o TARGET)"
# Like Nomad's LXC driver: long-lived, threaded, and told what to start. It answers each line with one.
CALLER = """\
import sys, threading, lxc
for _ in range(3):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
while True:
    with open(sys.argv[1] + ".in") as orders:
        verb, name = orders.read().split()
    container = lxc.Container(name)
    done = container.start() if verb == "start" else container.stop()
    with open(sys.argv[1] + ".out", "w") as answer:
        print(done, file=answer)
"""
CONFIG = """\
lxc.rootfs.path = dir:/srv/tiny
lxc.net.0.type = empty
lxc.apparmor.profile = unconfined
lxc.mount.auto = proc:mixed
lxc.init.cmd = /bin/busybox sleep 2147483647
lxc.pty.max = 0
lxc.console.path = none
"""


def define(guest: Guest, *names: str, config: str = "", lxc_path: str = "/var/lib/lxc") -> None:
    """Containers that share one root file system, and start in a moment."""
    guest.sh("mkdir -p /srv/tiny/bin /srv/tiny/dev /srv/tiny/proc; cp -n /bin/busybox /srv/tiny/bin/ || true")
    for name in names:
        guest.write(f"{lxc_path}/{name}/config", CONFIG + config)


def start_caller(guest: Guest, unit: str, *, as_child: bool = False) -> int:
    """The caller's process id. It is the unit's main process, or a child of that."""
    guest.write("/srv/caller.py", CALLER)
    command = f"/usr/bin/python3 /srv/caller.py /run/{unit}"
    wrapped = f"sh -c '{command} & exec sleep infinity'" if as_child else command
    guest.sh(f"rm -f /run/{unit}.*; mkfifo /run/{unit}.in /run/{unit}.out; systemd-run -q --unit={unit} {wrapped}")
    guest.wait_for(f"pgrep -xf '{command}'")
    return int(guest.sh(f"pgrep -xf '{command}'"))


def order(guest: Guest, unit: str, verb: str, name: str) -> None:
    assert guest.sh(f"echo {verb} {name} > /run/{unit}.in; cat /run/{unit}.out", timeout=300) == "True"
    if verb == "stop":
        guest.wait_for(f"! pgrep -f '^.lxc monitor. .* {name}$'")


def make(guest: Guest, *paths: str) -> None:
    """Empty cgroups, in every hierarchy."""
    guest.sh(f"for mount in {MOUNTS}; do cd $mount; mkdir -p {shlex.join(paths)}; done")


def directories(guest: Guest, *globs: str) -> set[str]:
    """The cgroup directories whose path ends in one of these."""
    tests = " -o ".join(f"-path {shlex.quote('*/' + glob)}" for glob in globs)
    return set(guest.run(f"find /sys/fs/cgroup -type d \\( {tests} \\)").stdout.splitlines())


def names(entries: list[dict[str, str]]) -> list[str]:
    return sorted(entry["name"] for entry in entries)
