"""One host of the data model. It runs in the guest, with mount, network and UTS namespaces of its own.

A disk is a directory that is bound to its mount point and has a line in the host's fstab, so its files outlast an
unmount. The host looks at the disk itself, and so sees a container's data whether the disk is mounted or not.
"""

import datetime
import os
import re
import shutil
import subprocess
import sys
import time
from functools import cache
from itertools import count
from pathlib import Path

from .. import agent
from ..agent import L, give, inits, is_held, kill, phase, serve, state_of, steady, wait_for_guardians
from . import switches
from .layout import DEST, DIRECTORIES, NAS, SOURCES, TANK
from .switches import replace_everywhere

NAME, SHARED, DISKS = sys.argv[1], Path(sys.argv[2]), Path("/run/model-disks")
disks = {}  # the directory with the disk's files, by its mount point
unplugged = {}  # the files that the disk had covered, by its mount point
numbers = count()


def sh(script):
    subprocess.run(["sh", "-ec", script], check=True, stdout=sys.stderr)


def set_up():
    """All is in memory, where a flush costs nothing. Only a new sysfs shows the links of this network namespace."""
    sh(f"""
        hostname {NAME}; touch /etc/fstab; mount --bind $(mktemp) /etc/fstab
        mount -t sysfs sysfs /mnt; mount --bind /mnt/class/net /sys/class/net; umount /mnt
        for top in {L} {DISKS} /srv /mnt /run/berth /run/lxc; do
            mkdir -p $top; mount -t tmpfs -o mode=755 top $top
        done
    """)


def reset():
    for name in inits():
        kill(name)
    for point in set(disks) - set(unplugged):
        sh(f"umount --lazy {point}")
    sh(f"find {L} {DISKS} {SHARED} /srv /mnt /run/berth -mindepth 1 -delete")
    sh(f"mkdir -p {TANK} {NAS} {DISKS}/tank")
    disks.clear()
    unplugged.clear()
    disks.update({TANK: DISKS / "tank", NAS: SHARED})
    for point in disks:
        plug(point)
    declare()


def declare(omitted=()):
    lines = (f"{files} {point} none bind,nofail 0 0\n" for point, files in disks.items() if point not in omitted)
    Path("/etc/fstab").write_text("".join(lines))


def plug(point):
    sh(f"mount --mkdir --bind {disks[point]} {point}")
    unplugged.pop(point, None)


def unplug(point):
    sh(f"umount --lazy {point}")
    unplugged[point] = set(Path(point).rglob("*"))


def attach(point):
    """Moves a directory's files to a new disk, and mounts the disk there."""
    disks[point] = DISKS / str(next(numbers))
    sh(f"mkdir -p {point}; mv {point} {disks[point]}; mkdir {point}")
    plug(point)
    declare()


def detach(point):
    """Takes the disk away for good. Its files go back to the directory, if that still exists."""
    if point not in unplugged:
        unplug(point)
    del unplugged[point]
    sh(f"[ ! -d {point} ] || {{ rm -r {point}; mv {disks.pop(point)} {point}; }}")
    Path(point.partition("/rootfs")[0], "berth-backup.json").unlink(missing_ok=True)  # as the collection advises
    declare()


def on_disk(path):
    point = next((point for point in disks if f"{path}/".startswith(f"{point}/")), None)
    return disks[point] / os.path.relpath(path, point) if point else Path(path)


def create_directory(path):
    on_disk(path).mkdir(parents=True)
    give(on_disk(path))


def delete(paths):
    for path in paths:
        shutil.rmtree(on_disk(path))


def damage(path, how):
    size = on_disk(path).stat().st_size
    with on_disk(path).open("r+b") as file:
        if how == "cut short":
            file.truncate(size // 2)
        else:
            file.seek(size // 2)
            file.write(b"overwritten")


def call(module, options, check, kill_at, now, switched_off):
    def prepare():
        set_clock(now)
        if switched_off:
            getattr(switches, switched_off)()

    return agent.call(module, options, check, kill_at, prepare)


def set_clock(start):
    """Changes the date for this process alone. The times of files stay real."""
    began = time.monotonic()

    class Shifted(datetime.datetime):
        @classmethod
        def now(cls, tz=None):
            return cls.fromtimestamp(start + time.monotonic() - began, tz)

    replace_everywhere(datetime.datetime, Shifted)


def command_for(script):
    """The command that runs a script on this host, from any host."""
    return ["nsenter", f"--target={os.getpid()}", "--mount", "--net", "--uts", "sh", "-c", script]


def run_script(script):
    return subprocess.run(["sh", "-c", script], stdout=sys.stderr, check=False).returncode == 0


def relay(script, receiver):
    """Joins a sender on this host to a receiver, as the controller does. Returns whether the sender succeeded."""
    with subprocess.Popen(receiver, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer:
        sender = subprocess.Popen(["sh", "-c", script], stdin=peer.stdout, stdout=peer.stdin)
        peer.stdin.close()
        peer.stdout.close()
        return sender.wait() == 0


def mounts_in(config):
    return {
        target: source for source, target in re.findall(r"^lxc.mount.entry = (\S+) (\S+)", config.read_text(), re.M)
    }


def places_of(name, init):
    """Where each directory of the container is: in its own view while it runs, and otherwise by its config."""
    if init:
        return {each: Path(f"/proc/{init}/root/{each}") for each in DIRECTORIES}
    mounts = mounts_in(L / name / "config")
    return {each: on_disk(mounts.get(each, L / name / "rootfs" / each)) for each in DIRECTORIES}


def write(names, number):
    """Writes a marker into each directory of these containers, as their programs would."""
    running = inits()
    for name in names:
        for directory, path in places_of(name, running.get(name)).items():
            path.mkdir(exist_ok=True)
            marker = path / f"{directory}.{number}-{name}.marker"
            marker.touch()
            give(path, marker)


def markers_in(path, directory=""):
    names = sorted(os.listdir(path)) if os.path.isdir(path) else ()
    return [name for name in names if name.startswith(directory) and name.endswith(".marker")]


def markers_below(top):
    return [marker for each in DIRECTORIES for marker in markers_in(on_disk(f"{top}/{each}"), each)]


@cache
def packed(path, _written):
    """None for a backup that tar cannot read."""
    listed = subprocess.run(["tar", "-tf", path], capture_output=True, text=True, check=False)
    parts = {part: re.findall(rf"^{part}/.*/(.*\.marker)$", listed.stdout, re.M) for part in ("rootfs", "mounts")}
    return None if listed.returncode else parts


def backups():
    paths = on_disk(DEST).glob("[!.]*.tar.*")
    return {f"{DEST}/{path.name}": packed(path, path.stat().st_mtime_ns) for path in paths}


def container(name, init):
    snapshots = {
        path.name: {
            "rootfs": markers_below(path / "rootfs"),
            "sources": mounts_in(path / "config"),
            "mounts": [marker for mount in sorted(path.glob("mounts/*")) for marker in markers_in(mount)],
        }
        for path in (L / name).glob("berth-snapshots/*")
    }
    return {
        "state": state_of(init),
        "complete": phase(name) != "creating",
        "usable": phase(name) == "ready" and not is_held(name),
        "held": is_held(name),
        "mounts": mounts_in(L / name / "config"),
        "sees": [marker for each, path in places_of(name, init).items() for marker in markers_in(path, each)],
        "rootfs": markers_below(L / name / "rootfs"),
        "snapshots": snapshots,
    }


def look_once(running):
    names = {path.parent.name for path in L.glob("*/config")}
    assert names >= set(running), "a container runs without a config"
    sources = {f"{top}/{path.name}": path for top in SOURCES for path in on_disk(top).glob("[!.]*")}
    return {
        "containers": {name: container(name, running.get(name)) for name in names},
        "sources": {source: markers_in(path) for source, path in sources.items()},
        "disks": {point: point not in unplugged for point in disks},
        "on_disks": [marker for files in disks.values() for marker in (*markers_in(files), *markers_below(files))],
        "strays": [str(path) for point, covered in unplugged.items() for path in set(Path(point).rglob("*")) - covered],
        "left": [str(path) for path in (*on_disk(DEST).glob(".*.partial"), *L.glob("*/.berth-work"))],
    }


def look():
    return steady(look_once)


if __name__ == "__main__":
    set_up()
    serve({**globals(), "wait_for_guardians": wait_for_guardians})
