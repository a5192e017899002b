"""Two nights in a local restic repository, beside a tarball of the same container. One round, as each takes long.

The arguments are the sizes of the data in MB; the default is 1000. The first size is what the others are compared with.
A size needs about four times its space on the lab's disk.
"""

import json
import sys
from typing import NamedTuple

import lab
from lab.guest import module_input
from support.lxc_host import QUICK, LxcHost
from support.restic import KEY, LOCAL, restic, with_restic
from timing import judge

HOME, DEST = "/var/lib/lxc/a", "/srv/test/backups"
STORE = {"repository": LOCAL, "password_file": KEY}
FILE_SIZE = 100_000
# Writes every so-manyth file anew, a hundred to a directory. No two files are alike, and each packs to three quarters.
WRITE = f"""
import base64, os, sys
for number in range(0, int(sys.argv[1]), int(sys.argv[2])):
    os.makedirs(directory := f"{HOME}/rootfs/data/{{number // 100}}", exist_ok=True)
    with open(f"{{directory}}/{{number}}", "wb") as file:
        file.write(base64.b64encode(os.urandom({FILE_SIZE * 3 // 4})))
"""
TIMED = 'began=$(date +%s.%N); {command}; echo; echo "$began $(date +%s.%N)"'


class Night(NamedTuple):
    seconds: float
    frozen: float
    added: int  # the bytes that the repository has gained
    kept_copy: int


def size_of_repository(guest):
    return int(guest.sh(f"du -sb {LOCAL}").split()[0])


def night(guest, label, **options):
    before = size_of_repository(guest)
    guest.sh(f"sync -f {HOME}; sleep 1")  # so that no night pays for the writes before it
    command = TIMED.format(command=f"{guest.module_command('lxc_backup')} || true")
    output, _newline, times = guest.sh(command, stdin=module_input("lxc_backup", options), timeout=7200).rpartition(
        "\n"
    )
    result, (began, ended) = json.loads(output), map(float, times.split())
    if result.get("failed") or not result["changed"]:
        sys.exit(str(result))
    (entry,) = result["backups"]
    cost = Night(ended - began, entry["paused"], size_of_repository(guest) - before, entry["kept_copy"])
    notes = (
        f"frozen for {cost.frozen:.2f} s, {cost.added / 1e6:.1f} MB added, a copy of {cost.kept_copy / 1e6:.0f} MB kept"
    )
    print(f"  {label:26} {cost.seconds:7.2f} s  ({notes})", flush=True)
    return cost


def nights(guest, megabytes):
    """Returns the cost of the second night."""
    files = megabytes * 1_000_000 // FILE_SIZE
    print(f"A running container with {megabytes:,} MB in {files:,} files, of which 1 % change")
    guest.apply(name="a", **QUICK)
    guest.sh(f"python3 - {files} 1", stdin=WRITE, timeout=3600)
    restic(guest, "init")
    tarball = night(guest, "a tarball", dest=DEST)
    guest.sh(f"rm -r {DEST}")
    night(guest, "first night", **STORE)
    guest.sh(f"python3 - {files} 100", stdin=WRITE)
    second = night(guest, "second night", **STORE)
    judge("added / changed", second.added / (len(range(0, files, 100)) * FILE_SIZE), at_most=2)
    judge("second night / tarball", second.seconds / tarball.seconds, at_most=1)
    # The two do the same work during the freeze, so they differ by the noise of a measurement.
    judge("frozen: night - tarball, s", second.frozen - tarball.frozen, at_most=0.1)
    return second


def stopped(guest):
    """A copy would not fit in the work directory, so the backup succeeds only if it makes none."""
    guest.apply(name="a", state="stopped", stop_timeout=0)
    guest.sh("mkdir /srv/test/tiny; mount -t tmpfs -o size=1m tiny /srv/test/tiny")
    night(guest, "stopped, with no copy", **STORE, work_dir="/srv/test/tiny")
    guest.sh("umount /srv/test/tiny")


def main():
    if not all(each.isdigit() and int(each) for each in sys.argv[1:]):
        sys.exit("the arguments are sizes in MB, such as: 1000 10000")
    first, *others = [*map(int, sys.argv[1:])] or [1000]
    with lab.running("bench-restic", "lxc-bookworm") as running:
        guest = with_restic(LxcHost(running))
        base = nights(guest, first)
        stopped(guest)
        for megabytes in others:
            guest.wipe()
            ratio = nights(guest, megabytes).seconds / base.seconds
            judge(f"second night / {first:,} MB's", ratio, at_most=round(1.2 * megabytes / first, 1))


if __name__ == "__main__":
    main()
