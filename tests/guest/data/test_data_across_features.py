"""A container's data where features meet: nested mounts, deferred changes, snapshots and backups."""

import pytest
from support.copies import back_up
from support.lxc_host import QUICK

matrix = pytest.mark.matrix
TASK = {"name": "a", **QUICK, "stop_timeout": 0}
DB = {"source": "/srv/test/db", "create": True}
RESTORE = {"state": "restored", "stop_timeout": 0}


def test_a_mount_with_only_directories_displaces_no_backup_with_its_files(host):
    mounts = {"/db": DB, "/db/wal": {"source": "/srv/test/wal", "create": True}}
    host.apply(**TASK, mounts=mounts, container_command="echo rows > /db/table")
    back_up(host)
    host.sh("rm /srv/test/db/table")
    assert back_up(host, keep_last=1)["pruned"] == []
