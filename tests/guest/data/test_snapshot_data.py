"""A snapshot holds the container's data or names what it lacks, and a restore can be taken back."""

import json

import pytest
from support.copies import killed, refused, run, snapshot
from support.lxc_host import QUICK

matrix = pytest.mark.matrix
L = "/var/lib/lxc"
RESTORE = {"containers": "a", "state": "restored", "stop_timeout": 0}
MOUNTS = {
    "/db": {"source": "/srv/test/db", "create": True, "snapshot": True},
    "/media": {"source": "/srv/test/media", "create": True},
}


def names(host):
    return [each["name"] for each in host.info("a")["snapshots"]]


def write(host, text, paths="/note"):
    host.inside("a", f"for path in {paths}; do echo {text} > $path; done")


@pytest.fixture
def disk(host):
    """A file system that the host has mounted on the directory /disk of the stopped container a."""
    host.apply(name="a", **QUICK, state="stopped")
    host.sh(f"mkdir {L}/a/rootfs/disk; mount -t tmpfs disk {L}/a/rootfs/disk")
    yield
    host.run(f"umount -l {L}/a/rootfs/disk; sed -i /rootfs.disk/d /etc/fstab")


def test_the_monthly_patch_loses_nothing(host):
    host.apply(name="a", **QUICK)
    refused(host, "lxc_snapshot", "/srv/lxcc is not a directory", containers="*", lxc_path="/srv/lxcc")
    write(host, "january")
    snapshot(host, name="before-patch")
    manifest = f"{L}/a/berth-snapshots/before-patch/snapshot.json"
    month_ago = host.sh("date -u -d '31 days ago' +%Y-%m-%dT%H:%M:%S.0Z")
    host.write(manifest, json.dumps({**json.loads(host.read(manifest)), "created": month_ago}))
    write(host, "february")
    again = run(host, "lxc_snapshot", containers="a", name="before-patch")
    assert (again["changed"], "before-patch exists, and is 31 days old" in again["warnings"][0]) == (False, True)

    old_state = snapshot(host, name="before-patch", state="restored", stop_timeout=0)["old_state"]
    assert host.inside("a", "cat /note") == "january"
    latest = snapshot(host, name=old_state, state="restored", stop_timeout=0)["old_state"]
    assert host.inside("a", "cat /note") == "february"

    assert snapshot(host, name="before-patch", replace=True)["actions"] == ["taken"]
    write(host, "broken")
    entry = snapshot(host, name="before-patch", state="restored", stop_timeout=0)
    assert (host.inside("a", "cat /note"), entry["removed"]) == ("february", [old_state, latest])
    assert names(host) == ["before-patch", entry["old_state"]]


def test_a_restore_covers_disks_and_snapshot_mounts_and_names_the_other_mounts(host, disk):
    host.apply(name="a", mounts=MOUNTS)
    files = "/note /disk/note /db/note /media/note"
    write(host, "old", files)
    assert snapshot(host, name="v1")["mounts_left_out"] == ["/srv/test/media"]
    write(host, "new", f"{files} /db/more")
    result = run(host, "lxc_snapshot", name="v1", **RESTORE)
    assert host.inside("a", f"cat {files}; ls /db").split() == ["old", "old", "old", "new", "note"]
    assert ["the mount /media (source /srv/test/media) keeps" in text for text in result["warnings"]] == [True]
    run(host, "lxc_snapshot", name=result["containers"][0]["old_state"], **RESTORE)
    assert host.inside("a", f"cat {files} /db/more").split() == ["new"] * 5


@matrix
def test_a_disk_that_is_new_is_left_and_a_disk_that_is_not_mounted_is_refused(host, disk):
    host.sh(f"umount {L}/a/rootfs/disk")
    snapshot(host, name="v1")
    host.sh(f"echo 'disk {L}/a/rootfs/disk tmpfs defaults' >> /etc/fstab")
    refused(host, "lxc_snapshot", f"nothing is mounted on {L}/a/rootfs/disk", containers="a", name="v2")
    refused(host, "lxc_snapshot", "(?s)nothing is mounted.*Nothing was restored", name="v1", **RESTORE)
    host.sh(f"mount {L}/a/rootfs/disk; echo kept > {L}/a/rootfs/disk/note")
    (warning,) = run(host, "lxc_snapshot", name="v1", **RESTORE)["warnings"]
    assert ("rootfs/disk keeps today's files" in warning, host.sh(f"cat {L}/a/rootfs/disk/note")) == (True, "kept")


@matrix
def test_a_restore_gives_no_access_back_and_the_guest_gets_todays_address(host):
    device = "lxc.cgroup2.devices.allow = c 10:200 rwm"
    network = {"eth0": {"ipv4": "10.0.3.20/24"}}
    host.apply(name="a", **QUICK, mounts=MOUNTS, network=network, container_config=[device, "lxc.pty.max = 2"])
    snapshot(host, name="v1")
    less = {"mounts": {"/media": None}, "network": {"eth0": {"ipv4": "10.0.3.21/24"}}, "stop_timeout": 0}
    host.apply(name="a", **less, container_config={"lxc.cgroup2.devices.allow": None, "lxc.pty.max": 3})
    (warning,) = run(host, "lxc_snapshot", name="v1", **RESTORE)["warnings"]
    assert "the network interfaces, and the mounts and devices differ" in warning
    config = host.config("a")
    assert ("media" in config, device in config, host.lines("a", "lxc.pty.max")) == (False, False, ["2"])
    entry = host.apply(name="a", **less)
    assert (entry["changed"], entry["ips"][0]) == (False, "10.0.3.21")


@matrix
def test_a_killed_replacement_keeps_the_old_snapshot_and_a_killed_restore_leaves_no_mount_half_written(host):
    host.apply(name="a", **QUICK, mounts={"/db": {**MOUNTS["/db"], "snapshot": False}})
    snapshot(host, name="without")
    host.apply(name="a", mounts={"/db": MOUNTS["/db"]})
    write(host, "old", "/db/note")
    snapshot(host, name="with")
    write(host, "new", "/db/note")
    killed(host, "lxc_snapshot", {"containers": "a", "name": "with", "replace": True}, program="du")
    host.wait_for(f"flock -n /run/berth/lxc/a-*.lock test ! -e {L}/a/.berth-work")
    assert host.sh(f"cat {L}/a/berth-snapshots/with/mounts/0/note") == "old"

    killed(host, "lxc_snapshot", {**RESTORE, "name": "with"}, program="sync", condition="grep -q old /srv/test/db/note")
    run(host, "lxc_snapshot", name="without", **RESTORE)
    assert host.inside("a", "cat /db/note") == "new"


@matrix
def test_an_archive_holds_a_disk_below_the_rootfs(host, disk):
    host.apply(name="a", container_command="echo precious > /disk/note")
    host.apply(name="a", archive=True, archive_path="/srv/test")
    assert host.sh("tar -xOf /srv/test/a.tar.tgz rootfs/disk/note") == "precious"
