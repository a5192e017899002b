"""Which tarball a restore takes, and which it refuses before anything is unpacked."""

import io
import json
import os
import tarfile

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.saved import observe_saved
from support.lxc_plans import wanted_of

CONFIG = "lxc.uts.name = a\nlxc.rootfs.path = dir:/lxc/a/rootfs\nlxc.mount.entry = /srv/data data none bind 0 0\n"
OLD, NEW = "a-20260101T000000Z.tar.gz", "a-20260102T000000Z.tar.gz"


def packed(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def backup(mode="w:gz", record='{"format": 1}', **fields):
    usual = {"format": 1, "name": "a", "lxc_path": "/lxc", "folder": "/lxc/a", "host": os.uname().nodename}
    manifest = json.dumps({**usual, "created": "2026-01-01T00:00:00.000000Z", **fields})
    return packed({"backup.json": manifest, "config": CONFIG, "berth.json": record, "rootfs/file": "x"}, mode)


def found(folder, files, path=""):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (wanted,) = wanted_of({"restore_from": str(folder / path)})
    return observe_saved(wanted)


BAD = {
    "empty": (b"", "truncated, damaged or not a tarball"),
    "text": (b"text\n" * 200, "truncated, damaged or not a tarball"),
    "cut in its head": (backup()[:60], "truncated, damaged or not a tarball"),
    "cut between two members": (backup("w")[:3072], "the end is missing"),
    "a rootfs alone": (packed({"etc/passwd": "x"}), "neither a backup nor an archive"),
    "a later format": (backup(format=2), "format 2"),
    "no time": (backup(created="today"), "not a time"),
    "a file outside": (backup(files=["../b/config"]), "leads outside"),
    "a mount outside": (backup(mounts=["/srv/data/../../etc"]), "leads outside"),
    "a mount that it does not have": (backup(mounts=["/etc/cron.d"]), "not a mount of its container"),
    "a damaged record": (backup(record="{"), "damaged"),
}


@pytest.mark.parametrize(("content", "said"), BAD.values(), ids=BAD)
def test_a_bad_tarball(tmp_path, content, said):
    with pytest.raises(BerthError, match=said):
        found(tmp_path, {"bad": content}, "bad")


def test_a_backup_with_a_key_of_a_later_release(tmp_path):
    saved, lacking = found(tmp_path, {NEW: backup(mounts=["/srv/data"], autostart=True, later=1)}, NEW)
    assert (saved.directory, saved.mounts, saved.autostart, lacking) == ("/lxc/a", ("/srv/data",), True, ())


def test_an_archive(tmp_path):
    saved, _lacking = found(tmp_path, {"a.tgz": packed({"config": CONFIG, "rootfs/file": "x"})}, "a.tgz")
    assert (saved.directory, saved.record, saved.config.text) == ("/lxc/a", None, CONFIG)


FOLDERS = {
    "the newest": ({OLD: backup(), NEW: backup()}, NEW),
    "not another name's, a half-made or an unproved one": (
        {OLD: backup(), f"a-{NEW}": b"", ".a-01234567.partial": b"", "a-01234567.unverified": b""},
        OLD,
    ),
    "a lost host's": ({OLD: backup(host="lost"), NEW: backup(host="lost")}, NEW),
    "this host's, if that is the newest": ({OLD: backup(host="other"), NEW: backup()}, NEW),
}


@pytest.mark.parametrize(("files", "chosen"), FOLDERS.values(), ids=FOLDERS)
def test_a_folder(tmp_path, files, chosen):
    assert found(tmp_path, files)[0].path == str(tmp_path / chosen)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({OLD: backup(), NEW: b""}, f"{NEW} is truncated"),
        ({OLD: backup(), NEW: backup(host="other")}, "several places"),
    ],
)
def test_an_older_backup_is_never_taken_in_silence(tmp_path, files, said):
    with pytest.raises(BerthError, match=said):
        found(tmp_path, files)


def test_a_folder_without_one(tmp_path):
    assert found(tmp_path, {}) == (None, (f"restore_from: {tmp_path} does not exist, or contains no backup of a",))
