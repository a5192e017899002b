import pytest
from ansible_collections.berth.containers.plugins.module_utils._cgroups.hierarchies import (
    Hierarchy,
    cgroup_mode,
    parse_hierarchies,
)

V2 = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = """\
25 24 0:22 / /sys/fs/cgroup ro,nosuid shared:4 - tmpfs tmpfs ro,mode=755
27 25 0:24 / /sys/fs/cgroup/systemd rw shared:6 - cgroup cgroup rw,xattr,release_agent=/lib/agent,name=systemd
28 25 0:25 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
29 25 0:27 / /sys/fs/cgroup/files rw - cgroup  rw,files
"""
HYBRID = V1 + "26 25 0:23 / /sys/fs/cgroup/unified rw shared:5 - cgroup2 cgroup2 rw\n"
KNOWN = ["name=systemd", "cpu,cpuacct", "files", "net_cls", ""]


@pytest.mark.parametrize(
    ("table", "mode"),
    [
        (V2, "v2"),
        (V1, "v1"),
        (HYBRID, "hybrid"),
        (V2 + "40 24 0:40 / /opt/vpn rw - cgroup none rw,net_cls\n", "v2"),
        ("24 1 8:1 / / rw - ext4 /dev/sda1 rw\n", None),
    ],
)
def test_mode(table, mode):
    assert cgroup_mode(parse_hierarchies(table, KNOWN)) == mode


def test_named_joint_and_vendor_hierarchies_are_found():
    assert parse_hierarchies(HYBRID, KNOWN) == [
        Hierarchy("cpu,cpuacct", "/sys/fs/cgroup/cpu,cpuacct"),
        Hierarchy("files", "/sys/fs/cgroup/files"),
        Hierarchy("name=systemd", "/sys/fs/cgroup/systemd"),
        Hierarchy("", "/sys/fs/cgroup/unified"),
    ]


def test_bind_mounts_are_not_hierarchies_and_their_cgroups_are_noted():
    table = (
        "20 24 0:26 /a\\040b.scope /mnt rw - cgroup2 cgroup2 rw\n"
        + V2
        + "31 24 0:26 / /run/x rw - cgroup2 cgroup2 rw\n"
        + "32 30 0:50 / /sys/fs/cgroup/covered rw - tmpfs tmpfs rw\n"
    )
    assert parse_hierarchies(table, [""]) == [
        Hierarchy("", "/sys/fs/cgroup", mounted=frozenset({"/a b.scope", "/covered"}))
    ]


def test_the_mount_on_top_decides_whether_it_is_writable():
    (hierarchy,) = parse_hierarchies(V2 + "31 30 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup2 rw\n", [""])
    assert hierarchy.read_only


@pytest.mark.parametrize(
    ("root", "cgroup", "directory"),
    [
        ("/", "/", "/m"),
        ("/", "/a/b", "/m/a/b"),
        ("/", "/../a", None),
        ("/", "/..", None),
        ("/docker/1", "/docker/1/a", "/m/a"),
        ("/docker/1", "/docker/12", None),
    ],
)
def test_directory(root, cgroup, directory):
    assert Hierarchy("", "/m", root).directory(cgroup) == directory
