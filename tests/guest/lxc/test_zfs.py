"""Snapshots, clones, backups and moves of containers on ZFS."""

import lab
import pytest
from support.copies import DEST, back_up, killed, refused, snapshot
from support.lxc_host import QUICK, LxcHost
from support.moves import Mover
from support.trees import listing, plant

pytestmark = [pytest.mark.vm, pytest.mark.matrix]
ON_ZFS = {"backing_store": "zfs", "zfs_root": "tank/lxc"}
GONE = {"state": "absent", "stop_timeout": 0}


@pytest.fixture(scope="module")
def host():
    with lab.running("zfs", "zfs-bookworm-vm") as guest:
        guest.sh("modprobe zfs; truncate -s 1G /tank.img; zpool create tank /tank.img; zfs create tank/lxc")
        yield LxcHost(guest)


def datasets(host):
    return host.sh("zfs list -H -o name -t all -r tank/lxc").split()[1:]


def test_a_dataset_is_snapshotted_restored_cloned_and_backed_up(host):
    host.apply(name="a", **QUICK, **ON_ZFS)
    host.sh("zfs set acltype=posixacl tank/lxc/a")
    tree = plant(host, "a")
    assert snapshot(host, name="v1")["method"] == "zfs"
    saved = datasets(host)
    path = back_up(host, verify="boot")["path"]
    killed(host, "lxc_backup", {"containers": ["a"], "dest": DEST}, program="zstd")
    host.wait_for("test ! -e /var/lib/lxc/a/.berth-work")
    assert datasets(host) == saved

    host.sh("lxc-attach -n a -- rm -r /tree/inherits")
    snapshot(host, name="v1", state="restored", stop_timeout=0)
    host.apply(containers=[{"name": "b", "clone_from": "a/v1"}, {"name": "c", "restore_from": path, **ON_ZFS}])
    assert [listing(host, name) for name in "abc"] == [tree] * 3

    snapshot(host, name="v1", state="absent")
    host.apply(containers=[{"name": name} for name in "abc"], **GONE)
    assert (datasets(host), host.sh("ls -A /var/lib/lxc")) == ([], "")


def test_no_dataset_of_somebody_else_is_overwritten_or_destroyed(host):
    host.apply(name="old", state="stopped", **QUICK, **ON_ZFS)
    host.apply(name="new", renamed_from="old", state="stopped")
    refused(host, "lxc_container_ext", "tank/lxc/old exists already", name="old", **QUICK, **ON_ZFS)
    refused(host, "lxc_container_ext", "tank/lxc/old exists already", name="old", clone_from="new")

    host.sh("zfs create -o mountpoint=/srv/db tank/lxc/old/db")
    refused(host, "lxc_container_ext", "tank/lxc/old/db is inside", name="new", **GONE)
    host.sh("zfs rename tank/lxc/old/db tank/db")
    host.apply(name="new", **GONE)
    assert datasets(host) == []


def test_a_container_moves_from_a_dataset(host, tmp_path):
    host.apply(name="a", **QUICK, **ON_ZFS)
    host.sh("lxc-attach -n a -- sh -c 'echo kept > /marker'")
    with lab.running("from-zfs", "lxc-bookworm") as guest:
        target = LxcHost(guest)
        Mover(host, target, tmp_path)()
        assert target.sh("lxc-attach -n a -- cat /marker").strip() == "kept"
    assert host.sh("lxc-ls --running").strip() == ""
