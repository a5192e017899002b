import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.kinds import kind_named, storage_of
from support.lxc_plans import wanted_of


@pytest.mark.parametrize(
    ("rootfs", "directory", "uses", "owns", "is_volume"),
    [
        ("", "", [], "", False),
        ("/srv/a", "/srv/a", ["/srv/a"], "/srv/a", False),
        ("dir:/srv/a", "/srv/a", ["/srv/a"], "/srv/a", False),
        ("dir:/srv/a:b", "/srv/a:b", ["/srv/a:b"], "/srv/a:b", False),
        ("btrfs:/srv/a", "/srv/a", ["/srv/a"], "/srv/a", False),
        ("overlay:/low:/up", "", ["/low", "/up"], "/up", False),
        ("overlayfs:/low:/mid:/up", "", ["/low", "/mid", "/up"], "/up", False),
        ("loop:/srv/a.img", "", ["/srv/a.img"], "/srv/a.img", False),
        ("lvm:/dev/vg/a", "", ["/dev/vg/a"], "/dev/vg/a", True),
        ("/dev/vg/a", "", ["/dev/vg/a"], "/dev/vg/a", True),
        ("zfs:tank/a", "", [], "tank/a", True),
        ("rbd:/dev/rbd/lxc/a", "", ["/dev/rbd/lxc/a"], "/dev/rbd/lxc/a", True),
        ("nbd:/srv/a.qcow2", "", ["/srv/a.qcow2"], "/srv/a.qcow2", False),
    ],
)
def test_what_a_rootfs_is(rootfs, directory, uses, owns, is_volume):
    storage = storage_of(LxcConfig.parse(f"lxc.rootfs.path = {rootfs}"))
    assert (storage.directory, storage.uses, storage.owns, storage.is_volume) == (directory, uses, owns, is_volume)


@pytest.mark.parametrize(
    ("task", "create", "copy"),
    [
        ({}, "", ""),
        ({"size": "1G"}, "", "--fssize=1024M"),
        ({"backing": "dir", "size": "1G"}, "--bdev=dir", ""),
        ({"backing": "dir", "snapshot": True}, "--bdev=dir", ""),
        ({"backing": "overlayfs"}, "--bdev=overlay", "--backingstorage=overlay"),
        ({"backing": "loop"}, "--bdev=loop --fstype=ext4 --fssize=5G", "--backingstorage=loop"),
        ({"backing": "zfs", "zfs_root": "tank"}, "--bdev=zfs --zfsroot=tank", "--backingstorage=zfs"),
        (
            {"vgname": "vg", "lvname": "lv", "size": "1.5G", "fstype": "xfs", "thinpool": "t"},
            "--bdev=lvm --fstype=xfs --fssize=1536M --vgname=vg --lvname=lv --thinpool=t",
            "--backingstorage=lvm --fssize=1536M",
        ),
    ],
)
def test_what_lxcs_tools_are_told(task, create, copy):
    source = wanted_of(task)[0].source
    kind = kind_named(source.storage.kind)
    assert kind.create_options(source.storage) == create.split()
    assert kind.snapshot_options(source.storage) == copy.split()


@pytest.mark.parametrize(
    ("task", "create"),
    [
        ({}, "--bdev=lvm --fstype=xfs --fssize=64M --vgname=pool --lvname=a --thinpool=thin"),
        (
            {"backing": "lvm", "size": "1G"},
            "--bdev=lvm --fstype=xfs --fssize=1024M --vgname=pool --lvname=a --thinpool=thin",
        ),
        ({"vgname": "other"}, "--bdev=lvm --fstype=xfs --fssize=64M --vgname=other --lvname=a"),
        ({"vgname": "lxc", "fstype": "ext4"}, "--bdev=lvm --fstype=ext4 --fssize=64M --vgname=lxc --lvname=a"),
        ({"backing": "dir"}, "--bdev=dir"),
    ],
)
def test_a_full_clone_gets_storage_like_its_sources(monkeypatch, task, create):
    source, wanted = kind_named("lvm")("/dev/pool/b"), wanted_of(task)[0].source.storage
    own = type(wanted)("lvm", size="64M", file_system="xfs", volume_group="pool", thin_pool="thin")
    monkeypatch.setattr(source, "as_request", lambda: own)
    request = source.request_like(wanted)
    assert kind_named(request.kind).create_options(request) == create.split()
