"""Snapshots, backups and a move of a running Debian container, against `archive`. One round, as each takes long."""

import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import lab
from lab.guest import module_input
from support.lxc_host import DEBIAN, LxcHost
from timing import judge

MEGABYTES = int(os.environ.get("BERTH_BENCH_MEGABYTES", "1000"))
OLD, DEST = "/srv/old", "/srv/backups"
# Files of 1 MB. The timed ones are text that packs to three quarters; the others only have to be there.
FILL = "mkdir {folder}; {source} | head -c {megabytes}MB | split -b 1MB -a 5 - {folder}/; sync -f {folder}"
# Stands in for lxc-freeze and lxc-unfreeze, so that every subject's pause is measured in the same way.
STOPWATCH = '#!/bin/sh\ndate +%s.%N >> /run/pauses\nexec /usr/bin/"${0##*/}" "$@"\n'
MEASURE = """
import json, resource, subprocess, sys, time
began = time.monotonic()
result = json.loads(subprocess.run(sys.argv[1:], stdout=subprocess.PIPE).stdout)
print(json.dumps([result, time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss]))
"""


class Cost(NamedTuple):
    seconds: float
    frozen: float
    megabytes: float  # the peak of the module, or of the largest program that it ran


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


def main():
    with lab.running("bench-copies", "lxc-bookworm") as running:
        guest, one = LxcHost(running), {"containers": ["a"], "lxc_path": OLD}
        guest.write("/run/measure.py", MEASURE)
        for program in ("lxc-freeze", "lxc-unfreeze"):
            guest.write(f"/opt/stopwatch/{program}", STOPWATCH, 0o755)
        guest.apply(name="a", lxc_path=OLD, **DEBIAN, wait_for={"address": True})
        guest.sh(FILL.format(folder=f"{OLD}/a/rootfs/data", source="base64 /dev/urandom", megabytes=MEGABYTES))

        print(f"A running Debian container with {MEGABYTES:,} MB of data")
        task = {"name": "a", "lxc_path": OLD, "archive": True, "archive_path": "/srv/archives"}
        archive = measure(guest, "archive", "lxc_container_ext", **task)
        snapshot = measure(guest, "snapshot", "lxc_snapshot", **one, name="v1")
        guest.module("lxc_snapshot", {**one, "name": "v1", "state": "absent"})
        backup = measure(guest, "backup", "lxc_backup", **one, dest=DEST)
        guest.sh(f"rm -r /srv/archives {DEST}")
        stopped, whole = move(guest)
        judge("frozen: snapshot / archive", snapshot.frozen / archive.frozen, at_most=0.1)
        judge("frozen: backup / archive", backup.frozen / archive.frozen, at_most=0.1)
        judge("backup / archive", backup.seconds / archive.seconds, at_most=1)
        judge("move: stopped / whole", stopped / whole, at_most=0.2)
        judge("peak MB", max(snapshot.megabytes, backup.megabytes), at_most=100)

        print(f"With {10 * MEGABYTES:,} MB")
        guest.sh(FILL.format(folder="/var/lib/lxc/a/rootfs/more", source="yes", megabytes=9 * MEGABYTES), timeout=3600)
        judge("peak MB", measure(guest, "backup", "lxc_backup", dest=DEST).megabytes, at_most=100)


if __name__ == "__main__":
    main()
