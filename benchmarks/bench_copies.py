"""Snapshots, backups, archives and a move of a running container. One round, as each takes long.

The arguments name the cases to run; all run without any. BERTH_BENCH_SCALE=0.1 makes their data a tenth as large.
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import lab
from lab.guest import module_input
from support.lxc_host import DEBIAN, QUICK, LxcHost
from timing import judge

SCALE = float(os.environ.get("BERTH_BENCH_SCALE", "1"))
MAX_FREEZE = 5
OLD, DEST = "/srv/test/old", "/srv/test/backups"
ROOT, ONE = f"{OLD}/a/rootfs", {"containers": ["a"], "lxc_path": OLD}
# Files of 1 MB, with text that packs to three quarters.
FILL = "mkdir {root}/data; base64 /dev/urandom | head -c {megabytes}MB | split -b 1MB -a 5 - {root}/data/"
# Empty files, a thousand to a directory.
MANY = """
import os, sys
for number in range(int(sys.argv[2])):
    directory = f"{sys.argv[1]}/many/{number // 1000}"
    if number % 1000 == 0:
        os.makedirs(directory)
    os.mknod(f"{directory}/file-{number}")
"""
# Writes one byte at another place of /file, ten times a second.
WRITER = (
    "n=0; while sleep 0.1; do n=$((n+1)); echo | dd of=/file bs=1 seek=$((n * 7654321 % {size})) conv=notrunc; done"
)
# Stands in for lxc-freeze and lxc-unfreeze, so that every subject's pause is measured in the same way.
STOPWATCH = '#!/bin/sh\ndate +%s.%N >> /run/pauses\nexec /usr/bin/"${0##*/}" "$@"\n'
# Adds up the resident memory of the module and its descendants. The kernel's own peak covers a program between samples.
MEASURE = """
import contextlib, glob, json, resource, subprocess, sys, time
def kibibytes(top):
    parents, pages = {}, {}
    for file in glob.glob("/proc/[0-9]*/stat"):
        with contextlib.suppress(OSError), open(file) as stat:
            pid, fields = int(file.split("/")[2]), stat.read().rpartition(")")[2].split()
            parents[pid], pages[pid] = int(fields[1]), int(fields[21])
    def below(pid):
        return pages.get(pid, 0) + sum(below(child) for child in parents if parents[child] == pid)
    return below(top) * resource.getpagesize() // 1024
began, peak = time.monotonic(), 0
with open("/run/result", "w+") as result:
    module = subprocess.Popen(sys.argv[1:], stdout=result)
    while module.poll() is None:
        peak = max(peak, kibibytes(module.pid))
        time.sleep(0.05)
    result.seek(0)
    peak = max(peak, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    print(json.dumps([json.load(result), time.monotonic() - began, peak]))
"""


class Cost(NamedTuple):
    seconds: float
    frozen: float
    megabytes: float  # the peak of the module and the programs that it runs, together


def measure(guest, label, module, **options):
    command = f": > /run/pauses; PATH=/opt/stopwatch:$PATH python3 /run/measure.py {guest.module_command(module)}"
    result, seconds, kibibytes = json.loads(guest.sh(command, stdin=module_input(module, options), timeout=3600))
    if result.get("failed") or not result["changed"]:
        sys.exit(str(result))
    frozen, thawed = map(float, guest.read("/run/pauses").split())
    cost = Cost(seconds, thawed - frozen, kibibytes * 1024 / 1e6)
    print(f"  {label:26} {cost.seconds:7.2f} s  (frozen for {cost.frozen:.2f} s, {cost.megabytes:.0f} MB)", flush=True)
    return cost


def move(guest):
    """The seconds for which it was stopped, and those of the whole move. The guest stands for both hosts."""
    given = {"container": "a", "from": guest.name, "to": "other", "lxc_path": OLD, "remove_source": True}
    extra = json.dumps({"ansible_become": False, **{f"berth_move_{name}": value for name, value in given.items()}})
    with tempfile.TemporaryDirectory() as scratch:
        other = Path(scratch, "other.json")
        other.write_text(json.dumps({"all": {"hosts": {"other": {"ansible_host": guest.name, **guest.host_vars}}}}))
        done = guest.playbook("berth.containers.move", "-i", str(other), "-e", extra)
    found = re.search(r"stopped +for ([\d.]+) s of ([\d.]+) s", done.stdout)
    if done.returncode or not found:
        sys.exit(done.stdout)
    print(f"  {'move':26} {float(found[2]):7.2f} s  (stopped for {found[1]} s)", flush=True)
    return float(found[1]), float(found[2])


def snapshot_and_backup(guest):
    snapshot = measure(guest, "snapshot", "lxc_snapshot", **ONE, name="v1")
    guest.module("lxc_snapshot", {**ONE, "name": "v1", "state": "absent"})
    return snapshot, measure(guest, "backup", "lxc_backup", **ONE, dest=DEST)


def judge_freezes(guest, at_most):
    judge("frozen, s", max(cost.frozen for cost in snapshot_and_backup(guest)), at_most=at_most)


def keep_writing(guest, size):
    guest.sh(f"setsid lxc-attach -P {OLD} -n a -- sh -c '{WRITER.format(size=size)}' </dev/null >/dev/null 2>&1 &")
    guest.wait_for(f'test "$(stat -c %y {ROOT}/file; sleep 0.5)" != "$(stat -c %y {ROOT}/file)"')


def with_files(guest, count):
    print(f"{count:,} untouched files")
    guest.apply(name="a", lxc_path=OLD, **QUICK)
    guest.sh(f"python3 - {ROOT} {count}; sync -f {ROOT}", stdin=MANY, timeout=3600)


def debian(guest):
    megabytes = int(1000 * SCALE)
    print(f"A Debian container with {megabytes:,} MB of data")
    guest.apply(name="a", lxc_path=OLD, **DEBIAN, wait_for={"address": True})
    guest.sh(f"{FILL.format(root=ROOT, megabytes=megabytes)}; sync -f {ROOT}")
    archive = measure(guest, "archive", "lxc_container_ext", name="a", lxc_path=OLD, archive=True, archive_path=DEST)
    snapshot, backup = snapshot_and_backup(guest)
    stopped, whole = move(guest)
    # The two do the same work during the freeze, so they differ by the noise of a measurement.
    judge("frozen: archive - backup, s", archive.frozen - backup.frozen, at_most=0.1)
    judge("backup / archive", backup.seconds / archive.seconds, at_most=1)
    judge("move: stopped / whole", stopped / whole, at_most=0.2)
    judge("peak MB", max(snapshot.megabytes, backup.megabytes), at_most=150)


def sparse(guest):
    size = int(40 * 2**30 * SCALE)
    print(f"A sparse file of {size / 2**30:g} GB that is being written")
    guest.apply(name="a", lxc_path=OLD, **QUICK)
    guest.sh(f"truncate -s {size} {ROOT}/file")
    keep_writing(guest, size)
    judge_freezes(guest, at_most=2)


def busy(guest):
    size = int(2**30 * SCALE)
    print(f"A file of {size / 2**30:g} GB that is being written")
    guest.apply(name="a", lxc_path=OLD, **QUICK)
    guest.sh(f"yes | head -c {size} > {ROOT}/file; sync -f {ROOT}")
    keep_writing(guest, size)
    judge_freezes(guest, at_most=MAX_FREEZE)


def untouched(guest):
    with_files(guest, int(200_000 * SCALE))
    judge_freezes(guest, at_most=2)


def million(guest):
    with_files(guest, int(1_000_000 * SCALE))
    judge("peak MB", max(cost.megabytes for cost in snapshot_and_backup(guest)), at_most=150)


CASES = {case.__name__: case for case in (debian, sparse, busy, untouched, million)}


def main():
    if set(sys.argv[1:]) - set(CASES):
        sys.exit(f"the cases are: {', '.join(CASES)}")
    with lab.running("bench-copies", "lxc-bookworm") as running:
        guest = LxcHost(running)
        guest.write("/run/measure.py", MEASURE)
        for program in ("lxc-freeze", "lxc-unfreeze"):
            guest.write(f"/opt/stopwatch/{program}", STOPWATCH, 0o755)
        for name in sys.argv[1:] or CASES:
            CASES[name](guest)
            guest.wipe()


if __name__ == "__main__":
    main()
