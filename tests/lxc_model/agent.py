"""What the worlds on a real guest share. An agent runs in the guest, and answers one JSON line for each request."""

import importlib
import json
import os
import pkgutil
import re
import signal
import subprocess
import sys
import time
import traceback
from contextlib import suppress
from itertools import count
from pathlib import Path

from ansible_collections.berth.containers.plugins.module_utils import _lxc
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.modules import _lxc_move, lxc_backup, lxc_container_ext, lxc_snapshot

L, NETWORK = Path("/var/lib/lxc"), os.readlink("/proc/self/ns/net")
TEMPLATE = """#!/bin/sh
for word; do case $word in --rootfs=*) rootfs=${word#*=} ;; esac; done
mkdir -p "$rootfs/bin" "$rootfs/dev" "$rootfs/proc" "$rootfs/etc" "$rootfs/tmp" "$rootfs/home"
cp /bin/busybox "$rootfs/bin" && for name in sh sleep readlink; do ln -s busybox "$rootfs/bin/$name"; done
"""
CONFIG = "lxc.init.cmd = /bin/sleep 100000\nlxc.signal.halt = SIGKILL\nlxc.tty.max = 0\n"
AT_WORK = r"^(\S*/)?(lxc-(?!monitord)|tar|rsync|systemd-run|(cp|rm|find|sync|nsenter|flock) )|BERTH_GUARDIAN|lxc-tiny"
MODULES = {
    "lxc_container_ext": (lxc_container_ext.manage_containers, {"parallel": {"default": 8}}),
    "lxc_snapshot": (lxc_snapshot.manage_snapshots, lxc_snapshot.ARGUMENT_SPEC),
    "lxc_backup": (lxc_backup.back_up, lxc_backup.ARGUMENT_SPEC),
    "_lxc_move": (_lxc_move.move, _lxc_move.ARGUMENT_SPEC),
}


def sh(script):
    return subprocess.run(script, shell=True, capture_output=True, text=True, check=False).stdout


def wait_while(probe):
    deadline = time.monotonic() + 300
    while probe():
        assert time.monotonic() < deadline, sh("ps -ef")
        time.sleep(0.02)


def command_lines():
    """Of this host's processes. The guest may have other hosts, each in a network namespace of its own."""
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(path / "ns/net") == NETWORK:
                yield int(path.name), (path / "cmdline").read_text().replace("\0", " ")


def monitors():
    return {line.split()[-1]: pid for pid, line in command_lines() if line.startswith("[lxc monitor]")}


def inits():
    """The init of each running container, by the name that it was started under."""
    found = {}
    for name, pid in monitors().items():
        with suppress(OSError, IndexError):
            found[name] = int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])
    return found


def is_ending():
    """Whether a container is on its way down, as after a run that was killed once it had sent the signal."""
    names, running = set(monitors()), inits()
    try:
        statuses = [Path(f"/proc/{pid}/status").read_text() for pid in running.values()]
    except OSError:
        return True
    pending = (int(re.search(r"ShdPnd:\s(\w+)", status).group(1), 16) for status in statuses)
    return names != set(running) or any(signals & 1 << signal.SIGKILL - 1 for signals in pending)


def state_of(init):
    if init is None:
        return "stopped"
    cgroup = re.search(r"^0::(.*)", Path(f"/proc/{init}/cgroup").read_text(), re.MULTILINE).group(1)
    return "frozen" if "frozen 1" in Path(f"/sys/fs/cgroup{cgroup}/cgroup.events").read_text() else "running"


def steady(look):
    """Looks again if a container went down meanwhile, so that the model gets to judge that."""
    while True:
        wait_while(is_ending)
        running = inits()
        try:
            return look(running)
        except OSError:
            wait_while(is_ending)
            if inits() == running:
                raise


def give(*paths):
    """Gives what the host has written to the containers' root, as if a container had written it."""
    first = int(re.search(r"^root:(\d+)", Path("/etc/subuid").read_text(), re.MULTILINE).group(1))
    for path in paths:
        os.chown(path, first, first)


def is_held(name):
    return "held by berth.containers" in (L / name / "config").read_text()


def phase(name):
    return json.loads((L / name / "berth.json").read_text())["phase"] if (L / name / "berth.json").exists() else ""


def kill(name):
    if name in inits():
        os.kill(inits()[name], signal.SIGKILL)
        wait_while(lambda: f"/{name}/command" in Path("/proc/net/unix").read_text())


def die_after(programs):
    """Has this process killed as soon as it has started so many programs."""
    started, start = count(1), subprocess.Popen.__init__

    def start_and_die(self, argv, **options):
        start(self, argv, **options)
        if argv[0] not in (b"lxc-config", b"lxc-info") and next(started) == programs:
            os.kill(os.getpid(), signal.SIGKILL)

    subprocess.Popen.__init__ = start_and_die


def call(module, options, check, kill_at, prepare=lambda: None):
    """The module's result, or None if the run was killed. `prepare` is called in the module's own process."""
    function, spec = MODULES[module]
    params = {**{name: option.get("default") for name, option in spec.items()}, **options}
    answer = Path(f"/run/answer-{os.getpid()}")
    answer.unlink(missing_ok=True)
    child = os.fork()
    if not child:
        try:
            prepare()
            die_after(kill_at)
            result = function(params, check_mode=check)
        except BerthError as error:
            result = {"failed": True, "changed": False, "msg": str(error)}
        except BaseException:  # or this process would go on as a second agent
            traceback.print_exc()
            os._exit(1)
        answer.write_text(json.dumps({**result, "diff": None}))
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    if status:
        assert status == signal.SIGKILL, "the module crashed"
        wait_for_guardians()
    return None if status else json.loads(answer.read_text())


def wait_for_guardians():
    wait_while(lambda: any(is_at_work(pid, line) for pid, line in command_lines()))


def is_at_work(pid, line):
    """A program that has only just been started has no command line yet, like a zombie."""
    with suppress(OSError):
        return bool(re.search(AT_WORK, line)) if line else "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    return False


def serve(methods):
    for module in pkgutil.walk_packages(_lxc.__path__, f"{_lxc.__name__}."):  # so that no run has to compile
        importlib.import_module(module.name)
    Path("/etc/lxc/default.conf").write_text(CONFIG)
    Path("/usr/share/lxc/templates/lxc-tiny").write_text(TEMPLATE)
    Path("/usr/share/lxc/templates/lxc-tiny").chmod(0o755)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(methods[method](*arguments)), flush=True)
