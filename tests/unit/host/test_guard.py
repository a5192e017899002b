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
def doomed(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "read_mounts", lambda _pid: parse_mounts(MOUNTS))
    (tmp_path / "a/data").mkdir(parents=True)
    return tmp_path / "a"


def test_what_is_unchanged_or_gone_passes(doomed):
    scope = guard.Scope((locate(doomed / "data"),), (guard.Need(locate(doomed), "needed"),))
    assert guard.check(scope) is None
    (doomed / "data").rmdir()
    assert guard.check(scope) is None


def test_a_folder_that_was_replaced_is_refused(doomed):
    scope = guard.Scope((locate(doomed),))
    doomed.rename(doomed.with_name("old"))
    doomed.mkdir()
    with pytest.raises(BerthError, match="was replaced"):
        guard.check(scope)


def test_a_needed_path_that_leads_inside_by_now_is_refused(doomed):
    link = doomed.with_name("link")
    scope = guard.Scope((locate(doomed),), (guard.Need(locate(link), "b needs it"),))
    link.symlink_to(doomed / "data")
    with pytest.raises(BerthError, match="b needs it"):
        guard.check(scope)


def test_a_file_that_a_process_holds_open_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "_PATIENCE", 0)
    scope = guard.Scope((guard.locate(str(tmp_path), guard.read_mounts(os.getpid())),))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=tmp_path) as holder, pytest.raises(BerthError) as raised:
        guard.check(scope)
    assert f"process {holder.pid} (cat) has {tmp_path} open" in str(raised.value)
    assert guard.check(scope) is None


def test_a_mount_that_is_inside_by_now_is_refused(doomed, monkeypatch):
    scope = guard.Scope((locate(doomed),))
    mounts = parse_mounts(f"{MOUNTS}6 1 8:1 /srv {doomed}/data rw - ext4 /dev/sda1 rw\n")
    monkeypatch.setattr(guard, "read_mounts", lambda _pid: mounts)
    with pytest.raises(BerthError, match="something is mounted on"):
        guard.check(scope)
