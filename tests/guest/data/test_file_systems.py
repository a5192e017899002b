"""Copies between ext4, XFS and btrfs keep every attribute."""

import shlex

import lab
import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.copying import (
    RSYNC,
    list_written,
    rsync_listed,
)
from lab.system import call, install_tools
from support.copies import back_up, refused, snapshot
from support.lxc_host import QUICK, LxcHost
from support.trees import PLANT, listing_at

pytestmark = [pytest.mark.vm, pytest.mark.matrix]
# As in a move, the receiver is a program of its own, and knows only what the sender tells it.
TO_PEER = "--rsh=sh -c 'shift; exec \"$@\"' sh"
LABEL = "python3 -c 'import os, sys; {}' {}"
SET_LABEL = 'os.setxattr(sys.argv[1], "security.selinux", sys.argv[2].encode())'
GET_LABEL = 'print(os.getxattr(sys.argv[1], "security.selinux").decode())'


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    directory = tmp_path_factory.mktemp("xfs")
    install_tools("xfs")
    call("truncate", "-s", "400M", directory / "xfs.img")
    call("mkfs.xfs", "-q", directory / "xfs.img")
    call("tar", "-cSzf", "xfs.tgz", "xfs.img", cwd=directory)
    with lab.running("file-systems", "lxc-bookworm-vm") as guest:
        guest.sh("tar -C / -xz", stdin=(directory / "xfs.tgz").read_bytes())
        guest.sh("truncate -s 400M /btrfs.img; mkfs.btrfs -q /btrfs.img; mkdir /ext4 /xfs /btrfs")
        guest.sh("mount /xfs.img /xfs; mount /btrfs.img /btrfs")
        yield LxcHost(guest)


def plant(host, root):
    """Returns the listing that a copy must have."""
    host.sh(f"mkdir -p {root}; python3 - {root} 0", stdin=PLANT)
    tree = listing_at(host, root)
    assert all(word in tree for word in ("posix_acl_access", "posix_acl_default", "capability", "device"))
    if root.startswith("/btrfs"):
        host.sh(f"btrfs property set {root}/tree/owned compression zstd")
    return tree


@pytest.mark.parametrize(
    ("source", "target"), [("ext4", "xfs"), ("xfs", "ext4"), ("xfs", "btrfs"), ("btrfs", "xfs"), ("btrfs", "ext4")]
)
def test_the_passes_of_a_move(host, source, target):
    source, target = f"/{source}/to-{target}", f"/{target}/from-{source}"
    tree, ends = plant(host, source), (TO_PEER, f"{source}/", f"peer:{target}/")
    whole, listed = shlex.join([*RSYNC, "--delete", *ends]), shlex.join([*rsync_listed("/run/names"), *ends])
    written = shlex.join(list_written(source, 0, "/run/names"))
    for script in (f"{whole}; {whole}", f"{written}; {listed}; {whole}"):
        host.sh(script)
        assert listing_at(host, target) == tree


def test_a_move_leaves_the_selinux_labels_to_the_target(host):
    host.sh("mkdir -p /ext4/plain /xfs/labelled; touch /ext4/plain/a /ext4/plain/b; cp -a /ext4/plain/. /xfs/labelled")
    for file, label in (("/xfs/labelled/a", "target"), ("/xfs/labelled/b", "target"), ("/ext4/plain/b", "source")):
        host.sh(LABEL.format(SET_LABEL, f"{file} {label}"))
    host.sh(shlex.join([*RSYNC, "--delete", TO_PEER, "/ext4/plain/", "peer:/xfs/labelled/"]))
    assert [host.sh(LABEL.format(GET_LABEL, f"/xfs/labelled/{name}")) for name in "ab"] == ["target"] * 2


@pytest.mark.parametrize(("home", "other"), [("ext4", "xfs"), ("xfs", "btrfs"), ("btrfs", "ext4")])
def test_a_backup_through_work_dir_a_snapshot_and_a_clone(host, home, other):
    here, there = f"/{home}/lxc", f"/{other}/restored"
    host.apply(name="a", lxc_path=here, **QUICK)
    tree = plant(host, f"{here}/a/rootfs")
    path = back_up(host, lxc_path=here, work_dir=f"/{other}", dest=f"/srv/backups/{home}")["path"]
    snapshot(host, lxc_path=here, name="v1")
    host.sh(f"lxc-stop -k -P {here} -n a; rm -r {here}/a/rootfs/tree/inherits {here}/a/rootfs/tree/owned")
    snapshot(host, lxc_path=here, name="v1", state="restored")
    host.apply(name="a", lxc_path=there, restore_from=path, state="stopped")
    host.apply(name="b", lxc_path=here, clone_from="a", state="stopped")
    for root in (f"{there}/a/rootfs", f"{here}/a/rootfs", f"{here}/b/rootfs"):
        assert listing_at(host, root).replace("('btrfs.compression', '7a737464')", "") == tree, root


def test_shared_blocks_take_no_room_but_a_disk_below_the_rootfs_does(host):
    here, root = {"lxc_path": "/xfs/full"}, "/xfs/full/a/rootfs"
    host.apply(name="a", **here, **QUICK, state="stopped")
    host.sh(f"head -c 200M /dev/zero > {root}/big; mkdir {root}/db; mount -t tmpfs disk {root}/db")
    host.sh(f"echo row > {root}/db/table")
    snapshot(host, **here, name="v1")
    assert host.sh("cd /xfs/full/a/*snapshots/v1/rootfs; stat -c %s big; cat db/table") == f"{200 << 20}\nrow"
    host.sh(f"head -c 150M /dev/zero > {root}/db/table")
    refused(host, "lxc_snapshot", r"needs \d+ MB .* on the disk /xfs", containers="a", **here, name="v2")


def test_a_block_device_that_the_container_mounts_is_named(host):
    device = host.sh("truncate -s 16M /disk.img; mkfs.ext4 -q /disk.img; losetup --find --show /disk.img")
    entry = f"lxc.mount.entry = {device} disk ext4 create=dir 0 0"
    host.apply(name="raw", **QUICK, unprivileged=False, state="stopped", container_config=[entry])
    assert back_up(host, "raw")["mounts_left_out"] == [device]
    assert snapshot(host, "raw", name="v1")["mounts_left_out"] == [device]
