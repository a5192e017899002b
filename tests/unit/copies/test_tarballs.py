"""Which tarball a restore takes, and which it refuses before anything is unpacked."""

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.saved import observe_saved
from support.lxc_plans import wanted_of
from support.tarballs import CONFIG, backup, packed

OLD, NEW = "a-20260101T000000Z.tar.gz", "a-20260102T000000Z.tar.gz"
FUTURE, IN_2099 = "a-20990101T000000Z.tar.gz", "2099-01-01T00:00:00.000000Z"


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
    "a host file outside": (backup(host_files=["../x"]), "leads outside"),
    "an empty rootfs": (backup(file="mounts/0/x"), "its rootfs has no files"),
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
    "not one from the future": ({OLD: backup(sequence=2), FUTURE: backup(created=IN_2099, sequence=1)}, OLD),
    "nor one of an earlier release": ({OLD: backup(), FUTURE: backup(created=IN_2099)}, OLD),
    "whether it can be read or not": ({OLD: backup(), FUTURE: b""}, OLD),
    "unless there is no other": ({FUTURE: backup(created=IN_2099)}, FUTURE),
    "an older one may be damaged": ({OLD: b"", NEW: backup()}, NEW),
    "a lost host's, to which it had moved": (
        {
            OLD: backup(id="x", host="first"),
            NEW: backup(id="x", host="lost", record='{"format": 1, "origins": ["first:/lxc/a", "lost:/lxc/a"]}'),
        },
        NEW,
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
        ({OLD: backup(sequence=1), FUTURE: backup(created=IN_2099, sequence=2)}, "a clock was wrong"),
        ({OLD: backup(sequence=2, created="2020-01-01T00:00:00.0Z"), NEW: backup(sequence=1)}, "a clock was wrong"),
    ],
)
def test_an_older_backup_is_never_taken_in_silence(tmp_path, files, said):
    with pytest.raises(BerthError, match=said):
        found(tmp_path, files)


def test_a_folder_without_one(tmp_path):
    assert found(tmp_path, {}) == (None, (f"restore_from: {tmp_path} does not exist, or contains no backup of a",))
