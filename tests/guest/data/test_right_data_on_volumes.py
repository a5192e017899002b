"""New mounts, clones and removals on the storage that only a VM has, and under AppArmor."""

import lab
import pytest
from support.copies import snapshot
from support.lxc_host import QUICK, LxcHost

pytestmark = [pytest.mark.vm, pytest.mark.matrix]
STORES = {
    "btrfs": ({}, "truncate -s 300M /btrfs.img; mkfs.btrfs -q /btrfs.img; mount /btrfs.img /srv/btrfs"),
    "lvm": (
        {"vg_name": "thick", "fs_size": "64M"},
        "truncate -s 600M /lvm.img; vgcreate thick $(losetup --find --show /lvm.img)",
    ),
}


@pytest.fixture(scope="module")
def host():
    with lab.running("data-volumes", "lxc-bookworm-vm") as guest:
        yield LxcHost(guest)


@pytest.mark.parametrize("store", STORES)
def test_a_volume_seeds_a_mount_and_is_removed_with_its_old_state(host, store):
    options, set_up = STORES[store]
    directory, source = f"/srv/{store}", f"/srv/{store}-etc"
    here = {"lxc_path": directory, "stop_timeout": 0}
    host.sh(f"mkdir {directory}; {set_up}")
    mounts = {"/etc": {"source": source, "create": True}}
    host.apply(name="a", **{**QUICK, **here}, **options, backing_store=store, mounts=mounts)
    assert "inittab" in host.sh(f"ls {source}").split()
    assert "/usr/bin/lxc-start (enforce)" in host.read("/sys/kernel/security/apparmor/profiles")

    host.apply(name="a", **here, state="stopped")
    for state in ("present", "restored", "absent"):
        snapshot(host, name="v1", state=state, **here)
    assert len(host.info("a", lxc_path=directory)["snapshots"]) == 1
    clone = {"name": "b", "clone_from": "a", "state": "stopped"}
    host.apply(**clone, **here)
    host.apply(containers=[clone, {"name": "a", "state": "absent"}], **here)
    host.apply(name="b", state="absent", **here)
    assert host.sh(f"ls -A {directory}; lvs --noheadings -o name 2>&-") == ""
