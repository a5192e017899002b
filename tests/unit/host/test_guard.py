import os
import subprocess

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host import guard
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.mounts import parse_mounts

MOUNTS = """\
1 0 8:1 / / rw - ext4 /dev/sda1 rw
2 1 8:1 /nowhere/lxc/a/rootfs /nowhere/my\\040alias rw - ext4 /dev/sda1 rw
3 1 8:2 / /nowhere/disk rw - ext4 /dev/sda2 rw
4 1 8:1 /nowhere/lxc /nowhere/hidden/below rw - ext4 /dev/sda1 rw
5 1 8:3 / /nowhere/hidden rw - ext4 /dev/sda3 rw
"""


def locate(path):
    return guard.locate(str(path), parse_mounts(MOUNTS))


@pytest.mark.parametrize(
    ("path", "held"),
    [
        ("/nowhere/lxc/a", True),
        ("/nowhere/lxc/a/rootfs/../x", True),
        ("/nowhere/my alias", True),
        ("/nowhere/my alias/etc", True),
        ("/nowhere/lxc", False),
        ("/nowhere/lxc/ab", False),
        ("/nowhere/disk/nowhere/lxc/a", False),
        ("/nowhere/hidden/below/a", False),
    ],
)
def test_a_place_is_found_under_every_name(path, held):
    assert locate("/nowhere/lxc/a").holds(locate(path)) is held


@pytest.fixture
def to_delete(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "read_mounts", lambda _pid: parse_mounts(MOUNTS))
    (tmp_path / "a/data").mkdir(parents=True)
    return tmp_path / "a"


def test_what_is_unchanged_or_gone_passes(to_delete):
    scope = guard.Scope((locate(to_delete / "data"),), (guard.Need(locate(to_delete), "needed"),))
    assert guard.check(scope) is None
    (to_delete / "data").rmdir()
    assert guard.check(scope) is None


def test_a_directory_that_was_replaced_is_refused(to_delete):
    scope = guard.Scope((locate(to_delete),))
    to_delete.rename(to_delete.with_name("old"))
    to_delete.mkdir()
    with pytest.raises(BerthError, match="was replaced"):
        guard.check(scope)


def test_a_needed_path_that_leads_inside_by_now_is_refused(to_delete):
    link = to_delete.with_name("link")
    scope = guard.Scope((locate(to_delete),), (guard.Need(locate(link), "b needs it"),))
    link.symlink_to(to_delete / "data")
    with pytest.raises(BerthError, match="b needs it"):
        guard.check(scope)


def test_a_file_that_a_process_holds_open_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "_BUSY_TIMEOUT", 0)
    scope = guard.Scope((guard.locate(str(tmp_path), guard.read_mounts(os.getpid())),))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=tmp_path) as holder, pytest.raises(BerthError) as raised:
        guard.check(scope)
    assert f"process {holder.pid} (cat) has {tmp_path} open" in str(raised.value)
    assert guard.check(scope) is None


def test_a_mount_that_is_inside_by_now_is_refused(to_delete, monkeypatch):
    scope = guard.Scope((locate(to_delete),))
    mounts = parse_mounts(f"{MOUNTS}6 1 8:1 /srv {to_delete}/data rw - ext4 /dev/sda1 rw\n")
    monkeypatch.setattr(guard, "read_mounts", lambda _pid: mounts)
    with pytest.raises(BerthError, match="something is mounted on"):
        guard.check(scope)
