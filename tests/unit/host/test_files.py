import errno
import os

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.files import read_text, write_atomically
from ansible_collections.berth.containers.plugins.module_utils._host.locks import locked


def test_bytes_mode_and_symlink_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"\xef\xbb\xbfa\r\n\xff")
    real.chmod(0o640)
    link.symlink_to("real")
    write_atomically(str(link), read_text(str(link)) + "!")
    assert link.is_symlink()
    assert real.read_bytes() == b"\xef\xbb\xbfa\r\n\xff!"
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def disk_full(fd):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "config"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space left.*config"):
        write_atomically(str(path), "new")
    assert [(entry.name, entry.read_text()) for entry in tmp_path.iterdir()] == [("config", "old")]


def test_a_lock_keeps_a_second_run_out_until_it_is_freed(tmp_path):
    path = str(tmp_path / "locks" / "web")
    with locked(path, what="web", timeout=0), pytest.raises(BerthError, match="another run is still working on web"):
        locked(path, what="web", timeout=0).__enter__()
    with locked(path, what="web", timeout=0) as fd:
        assert os.fstat(fd).st_ino == os.stat(path).st_ino
