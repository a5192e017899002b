"""A copy is of one instant, freezes the container briefly, and fills no disk."""

import json
import re

import pytest
from support.copies import DEST, back_up, refused, run, snapshot
from support.lxc_host import QUICK

matrix = pytest.mark.matrix
ROOT, SMALL = "/var/lib/lxc/a/rootfs", "/srv/test/small"
RELEASES = """
mkdir -p app/current/lib app/next/lib; echo old > app/current/lib/code; echo new > app/next/lib/code
touch -t 202001010000 app/*/lib/code app/*/lib app/*
sleep 1.5  # a pass copies the files of the last second again in any case
"""
SWAP = "mv app/current app/x; mv app/next app/current; mv app/x app/next"


@pytest.fixture
def disk(host):
    """Mounts a small disk."""
    points = []

    def mount(point, options):
        host.sh(f"mkdir -p {point}; mount -t tmpfs -o {options} disk {point}")
        points.append(point)

    yield mount
    for point in reversed(points):
        host.run(f"umount -l {point}")


def before(host, program, script):
    """A prefix for a module, with which the script runs just before the module first calls the program."""
    first = f"if mkdir /srv/test/before/done 2>&-; then\n{script}\nfi"
    host.sh("rm -rf /srv/test/before")
    host.write(f"/srv/test/before/{program}", f'#!/bin/sh\n{first}\nexec /usr/bin/{program} "$@"\n', 0o755)
    return "PATH=/srv/test/before:$PATH"


def path_of(host, name):
    return host.sh(f"ls -d /var/lib/lxc/a/*snapshots/{name}")


def test_two_directories_that_are_swapped_just_before_the_freeze(host):
    host.apply(name="a", **QUICK)
    host.sh(f"cd {ROOT}; {RELEASES}")
    swapping = before(host, "lxc-freeze", f"cd {ROOT}; {SWAP}")
    result = host.module("lxc_snapshot", {"containers": "a", "name": "v1"}, prefix=swapping)
    assert (result.get("msg"), result["warnings"]) == (None, [])
    assert host.sh(f"cd {path_of(host, 'v1')}/rootfs/app; cat current/lib/code next/lib/code") == "new\nold"
    assert "passes" not in host.sh(f"ls {path_of(host, 'v1')}")

    swapping = before(host, "lxc-freeze", f"cd {ROOT}; {SWAP}")
    (backup,) = host.module("lxc_backup", {"dest": DEST}, prefix=swapping)["backups"]
    assert host.sh(f"tar -xOf {backup['path']} rootfs/app/current/lib/code") == "old"


@matrix
def test_two_directories_that_are_swapped_at_the_stop_of_a_move(host, tmp_path):
    old = "/srv/test/old"
    host.write("/srv/test/swap", f"#!/bin/sh\nmkdir /srv/test/done || exit 0\ncd {old}/a/rootfs; {SWAP}\n", 0o755)
    host.apply(name="a", lxc_path=old, **QUICK, container_config={"lxc.hook.stop": "/srv/test/swap"})
    host.sh(f"cd {old}/a/rootfs; {RELEASES}")
    other = tmp_path / "other.json"
    other.write_text(json.dumps({"all": {"hosts": {"other": {"ansible_host": host.name, **host.host_vars}}}}))
    given = {"container": "a", "from": host.name, "to": "other", "lxc_path": old, "stop_timeout": 0}
    extra = json.dumps({"ansible_become": False, **{f"berth_move_{name}": value for name, value in given.items()}})
    done = host.playbook("berth.containers.move", "-i", str(other), "-e", extra)
    assert done.returncode == 0, done.stdout
    assert host.inside("a", "cat /app/current/lib/code /app/next/lib/code") == "new\nold"


def test_a_freeze_that_cannot_fit_still_gives_the_copy_and_names_the_file(host):
    host.apply(name="a", **QUICK, container_command="yes | head -c 100000000 > /busy; truncate -s 40G /sparse")
    for module, options in (("lxc_snapshot", {"name": "v1"}), ("lxc_backup", {"dest": DEST})):
        writing = before(host, "lxc-freeze", f"echo {module} | tee -a {ROOT}/sparse >> {ROOT}/busy")
        result = host.module(module, {"containers": "a", "max_freeze": "0.001s", **options}, prefix=writing)
        (warning,) = result["warnings"]
        assert re.search(r"frozen for [\d.]+ s, and max_freeze is 0.001 s\..*btrfs or LVM", warning)
        assert (f"'{ROOT}/busy' (95 MB copied)" in warning, "sparse" in warning) == (True, False), warning
    copy = f"{path_of(host, 'v1')}/rootfs"
    assert host.sh(f"tail -qc 13 {copy}/busy {copy}/sparse").split() == ["lxc_snapshot"] * 2
    assert int(host.sh(f"du -m {copy}/sparse").split()[0]) == 1
    refused(host, "lxc_snapshot", "max_freeze: 'soon' is not a duration", containers="a", max_freeze="soon")


def stays_usable(host, pattern, module, **options):
    """The task fails, names the small disk, and leaves that as it was. No program ever found it full."""
    listing = f"find {SMALL} -maxdepth 2 ! -name '*.json' | sort"
    files = host.sh(listing)
    message = refused(host, module, pattern, **options)["msg"]
    assert (f"the disk {SMALL}" in message, "No space left" in message) == (True, False), message
    assert host.sh(listing) == files


def test_a_file_that_grows_during_a_snapshot_does_not_fill_the_disk(host, disk):
    disk(SMALL, "size=100m")
    host.apply(name="a", lxc_path=SMALL, **QUICK)
    growing = before(host, "lxc-freeze", f"yes | head -c 60000000 > {SMALL}/a/rootfs/busy")
    result = host.module("lxc_snapshot", {"containers": "a", "lxc_path": SMALL}, prefix=growing)
    assert f"the copy was stopped before the disk {SMALL} ran out of space" in result["msg"]
    assert host.sh(f"lxc-info -sH -P {SMALL} -n a; find {SMALL} -name .berth-work") == "RUNNING"
    stays_usable(host, r"needs \d+ MB", "lxc_snapshot", containers="a", lxc_path=SMALL)
    host.apply(name="a", lxc_path=SMALL, state="stopped", stop_timeout=0)
    stays_usable(host, r"needs \d+ MB", "lxc_container_ext", name="b", clone_from="a", lxc_path=SMALL)


@matrix
def test_a_busy_file_takes_room_only_once(host, disk):
    disk(SMALL, "size=110m")
    host.apply(name="a", lxc_path=SMALL, **QUICK, container_command="yes | head -c 40000000 > /busy")
    writing = before(host, "lxc-freeze", f"echo last >> {SMALL}/a/rootfs/busy")
    result = host.module("lxc_snapshot", {"containers": "a", "lxc_path": SMALL}, prefix=writing)
    assert (result.get("msg"), host.sh(f"tail -c 5 {SMALL}/a/*snapshots/*/rootfs/busy")) == (None, "last")


def test_a_tarball_and_its_restore_do_not_fill_a_disk(host, disk):
    disk(SMALL, "size=48m")
    host.apply(name="a", **QUICK, state="stopped")
    host.sh(f"head -c 60000000 /dev/urandom > {ROOT}/data")
    stays_usable(host, "ran out of space|needs", "lxc_backup", containers="a", dest=SMALL)
    stays_usable(host, "ran out of space", "lxc_container_ext", name="a", archive=True, archive_path=SMALL)
    path = back_up(host)["path"]
    stays_usable(host, "ran out of space|needs", "lxc_container_ext", name="b", restore_from=path, lxc_path=SMALL)


@matrix
def test_the_restore_of_a_snapshot_that_does_not_fit_is_refused(host, disk):
    disk(SMALL, "size=120m")
    here = {"containers": "a", "lxc_path": SMALL, "name": "v1"}
    host.apply(name="a", lxc_path=SMALL, **QUICK, container_command="yes | head -c 40000000 > /data")
    run(host, "lxc_snapshot", **here)
    host.sh(f"echo today > {SMALL}/a/rootfs/data; yes | head -c 50000000 > {SMALL}/neighbour")
    stays_usable(host, r"needs \d+ MB", "lxc_snapshot", **here, state="restored", stop_timeout=0)
    assert host.sh(f"lxc-attach -P {SMALL} -n a -- cat /data") == "today"


@matrix
def test_a_copy_does_not_use_up_the_inodes(host, disk):
    disk(SMALL, "size=100m,nr_inodes=300")
    host.apply(name="a", **QUICK)
    stays_usable(host, "ran out of inodes", "lxc_backup", containers="a", dest=DEST, work_dir=SMALL)


def test_a_disk_below_the_rootfs_is_copied_and_a_symlink_in_its_path_is_not_followed(host, disk):
    host.apply(name="a", **QUICK, state="stopped")
    disk(f"{ROOT}/srv/db", "size=64m")
    host.sh(f"echo row > {ROOT}/srv/db/table; mkdir -p /srv/test/host/db; echo secret > /srv/test/host/db/table")
    snapshot(host, name="v1")
    assert host.sh(f"cat {path_of(host, 'v1')}/rootfs/srv/db/table") == "row"

    # The module first calls unshare after it has read the mount table.
    swapping = before(host, "unshare", f"mv {ROOT}/srv {ROOT}/away; ln -s /srv/test/host {ROOT}/srv")
    result = host.module("lxc_snapshot", {"containers": "a", "name": "v2"}, prefix=swapping)
    host.sh(f"rm {ROOT}/srv; mv {ROOT}/away {ROOT}/srv")
    assert f"{ROOT}/srv/db was moved or replaced while the task ran" in result["msg"]
    assert host.run("grep -rl secret /var/lib/lxc/a --include=table").stdout == ""


@matrix
def test_a_disk_below_the_rootfs_counts_for_the_room(host, disk):
    disk(SMALL, "size=40m")
    host.apply(name="a", lxc_path=SMALL, **QUICK, state="stopped")
    disk(f"{SMALL}/a/rootfs/db", "size=64m")
    host.sh(f"yes | head -c 50000000 > {SMALL}/a/rootfs/db/table")
    stays_usable(host, r"needs \d+ MB", "lxc_snapshot", containers="a", lxc_path=SMALL)
