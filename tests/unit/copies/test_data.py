"""What counts as a container's data, and when a disk counts as not mounted."""

import stat

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host import disks
from ansible_collections.berth.containers.plugins.module_utils._host.mounts import Mount
from ansible_collections.berth.containers.plugins.module_utils._lxc.data import PathFacts, find_data, named_paths
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from support.lxc_plans import config, location

DISKS = {"/run": "tmpfs", "/dev": "devtmpfs", "/": "ext4", "/run/media/usb": "ext4", "/nas": "nfs4", "/srv/big": "xfs"}
MODES = {
    "/dev/sdb1": stat.S_IFBLK,
    "/dev/fuse": stat.S_IFCHR,
    "/srv/x.db": stat.S_IFREG,
    "/srv/s": stat.S_IFSOCK,
    "/srv/no": 0,
}


def table(more=()):
    return [Mount("8:1", "/", point, kind, "disk", frozenset()) for point, kind in {**DISKS, **dict(more)}.items()]


def data(*entries, more=(), **record):
    found = config(*(f"lxc.mount.entry = {entry} 0 0" for entry in entries))
    paths = {path: PathFacts(path, MODES.get(path, stat.S_IFDIR)) for path in named_paths(found, location())}
    return find_data(location(), found, Record(**record), paths, table(more))


# The mount, the record, and "copied", a part of the reason why it is left out, or None if it holds no data.
ROWS = {
    "writable and local": ("/srv/db d none bind", {}, "copied"),
    "on a disk under /run": ("/run/media/usb/db d none bind", {}, "copied"),
    "the upper layer of an overlay": ("overlay d overlay upperdir=/srv/up", {}, "copied"),
    "read-only": ("/srv/db d none bind,ro", {}, "read-only"),
    "read-only, and asked for": ("/srv/db d none bind,ro", {"mounts_in_backup": ("/d",)}, "copied"),
    "turned off": ("/srv/db d none bind", {"mounts_not_in_backup": ("/d",)}, "backup: false"),
    "on NFS": ("/nas/db d none bind", {}, "network file system"),
    "on NFS, and asked for": ("/nas/db d none bind", {"mounts_in_backup": ("/d",)}, "copied"),
    "in /run itself": ("/run/sockets d none bind", {}, "in /run"),
    "a block device": ("/dev/sdb1 d ext4 defaults", {"mounts_in_backup": ("/d",)}, "block device"),
    "a file": ("/srv/x.db d none bind", {}, "single file"),
    "missing": ("/srv/no d none bind,optional", {}, "does not exist"),
    "above the container": ("/lxc d none bind", {}, "holds the container itself"),
    "a character device": ("/dev/fuse dev/fuse none bind", {}, None),
    "a socket": ("/srv/s d none bind", {}, None),
    "the kernel's files": ("/sys/fs/fuse d none bind", {}, None),
    "the host's libraries": ("/lib lib none ro,bind", {}, None),
    "a part of the rootfs": ("/lxc/a/rootfs/x d none bind", {}, None),
    "memory": ("tmpfs d tmpfs defaults", {}, None),
}


@pytest.mark.parametrize(("entry", "record", "expected"), ROWS.values(), ids=ROWS)
def test_a_mount(entry, record, expected):
    found = [expected in ("copied" if mount.backup else mount.left_out) for mount in data(entry, **record).mounts]
    assert found == ([True] if expected else [])


def test_disks_below_the_rootfs_and_below_a_recursive_mount():
    more = {"/lxc/a/rootfs/db": "xfs", "/lxc/a/rootfs/proc": "proc", "/lxc/a/rootfs/nas": "nfs", "/srv/x/y": "ext4"}
    found = data("/srv/x plain none bind", "/srv/x deep none rbind", more=more)
    assert (found.rootfs.below, found.disks) == (("db",), ("/lxc/a/rootfs/db", "/srv/x/y"))
    assert [(mount.target, mount.below) for mount in found.in_backup] == [("/deep", ("y",))]
    assert [mount.target for mount in found.not_in(found.in_backup)] == ["/nas"]


def test_a_source_within_another_is_copied_once_unless_it_is_on_another_disk():
    found = data("/srv a none bind", "/srv/db b none bind,ro", "/srv/big/db c none bind")
    assert ([mount.source for mount in found.in_backup], found.not_in(found.in_backup)) == (["/srv", "/srv/big/db"], [])


@pytest.mark.parametrize(
    ("path", "more", "below", "missing"),
    [
        ("/mnt/nas/lxc", {}, False, "/mnt/nas"),
        ("/mnt/nas/lxc", {"/mnt/nas": "autofs"}, False, "/mnt/nas"),
        ("/mnt/nas/lxc", {"/mnt/nas": "nfs"}, False, ""),
        ("/mnt/nasty", {}, False, ""),
        ("/mnt", {}, False, ""),
        ("/mnt", {}, True, "/mnt/nas"),
    ],
)
def test_a_disk_that_is_not_mounted(path, more, below, missing):
    assert disks.missing_disk(path, ["/", "/mnt/nas", "/srv/big"], table(more), below=below) == missing


def test_declared_mount_points():
    fstab = "# /dev/a /no ext4\r\n  UUID=1\t/mnt/my\\040disk\text4 noauto\r\n\n/swap /s swap sw\n/dev/b none swap\nx\n"
    assert disks.fstab_points(fstab) == ["/mnt/my disk"]
    assert [*map(disks.unit_point, ("srv-my\\x2ddisk.mount", "-.mount"))] == ["/srv/my-disk", "/"]


@pytest.mark.parametrize(
    ("started_with", "named"),
    [("/srv/old d none bind", ["/srv/old"]), ("/srv/old d none bind,ro", []), ("/srv/db other none bind", [])],
)
def test_a_mount_that_only_the_running_instance_has(started_with, named):
    found = data("/srv/db d none bind").with_running(data(started_with))
    assert [mount.source for mount in found.in_backup] == ["/srv/db"]
    assert [mount.source for mount in found.not_in(found.in_backup)] == named
