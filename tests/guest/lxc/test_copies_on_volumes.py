"""Snapshots and backups on the storage that only a VM has, and with device nodes."""

import lab
import pytest
from support.copies import DEST, back_up, snapshot
from support.lxc_host import QUICK, LxcHost
from support.trees import listing, plant

pytestmark = [pytest.mark.vm, pytest.mark.matrix]
GROUP = "truncate -s 600M /{0}.img; vgcreate {0} $(losetup --find --show /{0}.img)"
STORES = {
    "btrfs": (
        {"backing_store": "btrfs"},
        "truncate -s 300M /btrfs.img; mkfs.btrfs -q /btrfs.img; mount /btrfs.img /srv/btrfs",
        "btrfs",
    ),
    "thick": ({"vg_name": "thick", "fs_size": "64M"}, GROUP.format("thick"), "lvm"),
    "thin": (
        {"vg_name": "thin", "thinpool": "pool", "fs_size": "64M"},
        GROUP.format("thin") + "; lvcreate --thinpool pool -L 200M thin",
        "lvm",
    ),
    "loop": ({"backing_store": "loop", "fs_size": "64M"}, "", "copy"),
}


@pytest.fixture(scope="module")
def host():
    with lab.running("volumes", "lxc-bookworm-vm") as guest:
        yield LxcHost(guest)


@pytest.mark.parametrize("store", STORES)
def test_a_store_is_snapshotted_restored_cloned_and_backed_up(host, store):
    options, set_up, method = STORES[store]
    folder = f"/srv/{store}"
    here = {"lxc_path": folder}
    host.sh(f"mkdir {folder}; {set_up}")
    host.apply(name="a", **here, **QUICK, **options)
    tree = plant(host, "a", folder)
    assert "device" in tree
    assert snapshot(host, name="v1", **here)["method"] == method
    path = back_up(host, **here, dest=f"{DEST}/{store}")["path"]
    host.sh(f"lxc-attach -P {folder} -n a -- rm -r /tree/inherits /tree/device")
    snapshot(host, name="v1", state="restored", stop_timeout=0, **here)
    copies = [{"name": "b", "clone_from": "a/v1"}, {"name": "c", "restore_from": path, **options}]
    host.apply(containers=copies, **here)
    assert [listing(host, name, folder) for name in "abc"] == [tree] * 3
    snapshot(host, name="v1", state="absent", **here)
    host.apply(containers=[{"name": name} for name in "abc"], **here, state="absent", stop_timeout=0)
    assert host.sh(f"ls -A {folder}; lvs --noheadings -o name 2>&- | grep -v pool || true") == ""
