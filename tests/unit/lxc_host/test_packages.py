"""The packages that a host needs."""

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc_host.packages import (
    family_of,
    parse_release,
    settings_file_of,
    wanted_packages,
)

PLAIN = {"apparmor": False, "has_busybox": True, "has_packet_filter": True, "for_users": False, "lxcfs": False}


@pytest.mark.parametrize(
    ("release", "host", "further"),
    [
        ("bookworm debian", {}, []),
        ("bookworm debian", {"has_packet_filter": False}, ["nftables"]),
        ("focal ubuntu debian", {"apparmor": True}, ["gnupg", "dirmngr", "apparmor"]),
        ("bookworm debian", {"lxcfs": True}, ["lxcfs"]),
        ("trixie debian", {"has_busybox": False}, ["busybox-static"]),
        ("rocky rhel centos fedora", {"apparmor": True, "for_users": True}, ["acl"]),
    ],
)
def test_what_comes_beside_lxc(release, host, further):
    assert wanted_packages(release.split(), **{**PLAIN, **host}) == [*family_of(release.split()).base, *further]


def test_another_distribution():
    assert wanted_packages(["arch"], **PLAIN) == []
    with pytest.raises(BerthError, match="this host is arch"):
        settings_file_of(["arch"])


def test_the_red_hat_family_begins_with_release_9():
    rocky = 'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="{}"\n'
    with pytest.raises(BerthError, match="needs release 9 or later, and this host has 8"):
        parse_release(rocky.format("8.10"))
    for version in ("9.4", "10.0"):
        assert parse_release(rocky.format(version)) == ["rocky", "rhel", "centos", "fedora"]
    assert parse_release("ID=mint\nID_LIKE=debian\nVERSION_ID=6\n") == ["mint", "debian"]
