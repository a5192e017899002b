"""The model test's world on a real guest. It runs there, and answers one JSON line for each that it is sent."""

import json
import os
import re
import signal
import subprocess
import sys
import tarfile
import time
import traceback
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.apply import schedule  # noqa: F401  # compiled once
from ansible_collections.berth.containers.plugins.module_utils._lxc.backups.run import back_up
from ansible_collections.berth.containers.plugins.module_utils._lxc.run import manage_containers
from ansible_collections.berth.containers.plugins.module_utils._lxc.snapshots.run import manage_snapshots
from ansible_collections.berth.containers.plugins.modules import lxc_backup, lxc_snapshot

L, DATA = Path("/var/lib/lxc"), Path("/srv/test")
TEMPLATE = """#!/bin/sh
for word; do case $word in --rootfs=*) rootfs=${word#*=} ;; esac; done
mkdir -p "$rootfs/bin" "$rootfs/dev" "$rootfs/proc" "$rootfs/etc" "$rootfs/tmp" "$rootfs/home"
cp /bin/busybox "$rootfs/bin" && for name in sh sleep readlink; do ln -s busybox "$rootfs/bin/$name"; done
"""
CONFIG = "lxc.net.0.type = none\nlxc.init.cmd = /bin/sleep 100000\nlxc.signal.halt = SIGKILL\nlxc.tty.max = 0\n"
AT_WORK = r"^(\S*/)?(lxc-(?!monitord)|tar|rsync|systemd-run|(cp|rm|find|sync|nsenter|flock) )|BERTH_GUARDIAN|lxc-tiny"
MODULES = {"lxc_snapshot": (manage_snapshots, lxc_snapshot), "lxc_backup": (back_up, lxc_backup)}
numbers = count()


def sh(script):
    return subprocess.run(script, shell=True, capture_output=True, text=True, check=False).stdout


def wait_while(probe):
    deadline = time.monotonic() + 300
    while probe():
        assert time.monotonic() < deadline, sh("ps -ef")
        time.sleep(0.02)


def command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            yield int(path.parent.name), path.read_text().replace("\0", " ")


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


def rootfs_of(name):
    found = re.search(r"^lxc.rootfs.path = dir:(.*)", (L / name / "config").read_text(), re.MULTILINE)
    return Path(found.group(1)) if found else L / name / "rootfs"


def markers_in(rootfs):
    return sorted(path.name for path in Path(rootfs).glob("home/marker*"))


@cache
def markers_packed(path, _written):
    listed = subprocess.run(["tar", "-tf", path], capture_output=True, text=True, check=True).stdout
    return re.findall(r"/home/(marker\d+)", listed)


def phase(name):
    return json.loads((L / name / "berth.json").read_text())["phase"] if (L / name / "berth.json").exists() else ""


def kill(name):
    if name in inits():
        os.kill(inits()[name], signal.SIGKILL)
        wait_while(lambda: f"/{name}/command" in Path("/proc/net/unix").read_text())


def reset():
    for name in inits():
        kill(name)
    sh(f"umount {DATA}/view-*; rm -rf {L}/* {DATA}; mkdir -p {DATA}/one {DATA}/two")
    Path("/etc/lxc/default.conf").write_text(CONFIG)
    Path("/usr/share/lxc/templates/lxc-tiny").write_text(TEMPLATE)
    Path("/usr/share/lxc/templates/lxc-tiny").chmod(0o755)


def die_after(programs):
    """Has this process killed as soon as it has started so many programs."""
    started, start = count(1), subprocess.Popen.__init__

    def start_and_die(self, argv, **options):
        start(self, argv, **options)
        if argv[0] not in (b"lxc-config", b"lxc-info") and next(started) == programs:
            os.kill(os.getpid(), signal.SIGKILL)

    subprocess.Popen.__init__ = start_and_die


def run(entries, check, kill_at):
    return in_a_process(manage_containers, {"containers": entries, "parallel": 8}, check, kill_at)


def call(module, options, check, kill_at):
    function, plugin = MODULES[module]
    defaults = {name: option.get("default") for name, option in plugin.ARGUMENT_SPEC.items()}
    return in_a_process(function, {**defaults, **options}, check, kill_at)


def in_a_process(function, params, check, kill_at):
    answer = Path("/run/answer")
    answer.unlink(missing_ok=True)
    child = os.fork()
    if not child:
        try:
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
        wait_while(lambda: any(is_at_work(pid, line) for pid, line in command_lines()))
    return None if status else json.loads(answer.read_text())


def is_at_work(pid, line):
    """A program that has only just been started has no command line yet, like a zombie."""
    with suppress(OSError):
        return bool(re.search(AT_WORK, line)) if line else "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    return False


def interfere(kind, name, other):
    folder, copy = L / name, L / other
    free = not os.path.lexists(copy) and other not in inits()
    edit = f"sed -i s,/lxc/{name}/,/lxc/{other}/, {copy}/config"
    if kind == "kill":
        sh(f"lxc-stop -k -n {name}")
        kill(name)
    elif kind == "unbind":
        sh(f"umount {DATA}/view-{name}")
    elif folder.is_symlink() or not (folder / "config").exists() or phase(name) != "ready":
        return
    elif kind == "bind":
        sh(f"view={DATA}/view-{name}; mkdir -p $view; mountpoint $view || mount --bind {folder}/rootfs $view")
    elif kind == "edit":
        sh(f"sed -i '1i # mine\\r' {folder}/config; printf 'lxc.pty.max=4' >> {folder}/config; echo >> {folder}/config")
    elif free and kind == "symlink":
        copy.symlink_to(folder)
    elif free and kind == "mv":
        others = (path for path in L.glob("*/config") if path.parent != folder)
        if not any(f"{folder}/" in path.read_text() for path in others):
            sh(f"mv {folder} {copy}; {edit}")
    elif free:
        sh(f"cp -a {folder} {copy}; {'' if 'unedited' in kind else edit}")


def look():
    """Looks again if a container went down meanwhile, so that the model gets to judge that."""
    fresh = []
    while True:
        wait_while(is_ending)
        running = inits()
        try:
            return look_once(running, fresh)
        except OSError:
            wait_while(is_ending)
            if inits() == running:
                raise


def look_once(running, fresh):
    names = {}
    frozen = {name for name in running if sh(f"lxc-info -sH -n {name}").strip() == "FROZEN"}
    for name in (path.parent.name for path in L.glob("*/config")):
        rootfs, whole = rootfs_of(name), phase(name) == "ready"
        held = "held by berth.containers" in (L / name / "config").read_text()
        if whole and not held and (rootfs / "home").exists():
            fresh.append(f"marker{next(numbers)}")
            (rootfs / "home" / fresh[-1]).touch()
        if name in running:
            rows = map(str.split, Path(f"/proc/{running[name]}/mountinfo").read_text().splitlines())
            mounts = {row[4]: row[3][row[3].index(str(DATA)) :] for row in rows if str(DATA) in row[3]}
        else:
            rows = re.findall(r"^lxc.mount.entry = (\S+) (\S+)", (L / name / "config").read_text(), re.MULTILINE)
            mounts = {f"/{target}": source for source, target in rows}
        names[name] = {
            "markers": markers_in(rootfs),
            "state": "frozen" if name in frozen else "running" if name in running else "stopped",
            "rootfs": rootfs.stat().st_ino if rootfs.exists() else 0,
            "mounts": mounts,
            "whole": whole,
            "held": held,
            "snapshots": {
                path.name: markers_in(path / "rootfs") for path in sorted(L.glob(f"{name}/berth-snapshots/*"))
            },
        }
    for name, found in names.items():  # two names may share a rootfs, and so each other's new marker
        found["markers"] = markers_in(rootfs_of(name))
    pinned = [*DATA.glob("view-*"), *(f"/proc/{pid}/root" for name, pid in running.items() if name not in names)]
    archives = {}
    for path in DATA.glob("backups/*.tar"):
        with tarfile.open(path) as archive:
            archives[path.stem] = [os.path.basename(name) for name in archive.getnames() if "/marker" in name]
    whole = [
        marker for folder in L.iterdir() if phase(folder.name) != "creating" for marker in markers_in(folder / "rootfs")
    ]
    backups = {str(path): markers_packed(path, path.stat().st_mtime_ns) for path in sorted(DATA.glob("nightly/[!.]*"))}
    saved = [*archives.values(), *backups.values(), *(m for each in names.values() for m in each["snapshots"].values())]
    left = [*DATA.glob("backups/.berth*"), *DATA.glob("nightly/.*"), *L.glob("*/.berth-work")]
    assert not left, f"{left} was left"
    return {
        "names": names,
        "roots": [os.stat(f"/proc/{pid}/root").st_ino for pid in running.values()],
        "frozen": [os.stat(f"/proc/{running[name]}/root").st_ino for name in frozen],
        "pinned": [marker for rootfs in pinned for marker in markers_in(rootfs)],
        "archives": archives,
        "backups": backups,
        "fresh": fresh,
        "markers": whole + [marker for markers in saved for marker in markers],
    }


if __name__ == "__main__":
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(globals()[method](*arguments)), flush=True)
