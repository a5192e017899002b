"""The decisions about a restic repository. restic's messages are as 0.14 and 0.18 print them."""

import os
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host import stored
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.apply.copies.kept import has_room_to_keep
from ansible_collections.berth.containers.plugins.module_utils._lxc.backups.excludes import (
    excluded_members,
    parse_excludes,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.secrets import secrets_in
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.source import parse_source
from ansible_collections.berth.containers.plugins.module_utils._lxc.repository import parse_repository
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.newest import Unreadable
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.restic import extras, reading
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.restic.catalog import (
    FILES,
    VERIFIED,
    Catalog,
    Label,
    Snapshot,
    tags_for,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.restic.failures import (
    Cause,
    RepositoryError,
    cause_of,
    explained,
    is_hopeless,
    refuse_old_restic,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.stores import open_store
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.tarballs import BackupManifest, SavedMount
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.repositories import (
    backup_repositories,
    names_a_repository,
)

KEYED = {"repository": "/repo", "password_file": "/key"}
MB = 1 << 20


@pytest.mark.parametrize(
    ("url", "place", "key_file"),
    [
        ("/srv/repo/", "restic:/srv/repo", "/key"),
        ("local:/srv/repo", "restic:/srv/repo", "/key"),
        ("sftp:me@vault:/lxc", "restic:sftp:me@vault:/lxc", "/key"),
        ("sftp://me@vault:2222//lxc", "restic:sftp://me@vault:2222//lxc", "/key"),
        ("rest:https://me:se/cr@et@vault:8000/lxc/", "restic:rest:https://me@vault:8000/lxc", ""),
    ],
)
def test_a_repository_is_named_without_its_password(url, place, key_file):
    repository = parse_repository({**KEYED, "repository": url})
    assert (repository.place, repository.sufficient_key_file) == (place, key_file)
    assert "se/cr" not in repr(repository)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "dest and repository are both missing"),
        ({**KEYED, "dest": "/d"}, "cannot both be set"),
        ({"dest": "backups"}, "dest"),
        ({"dest": "/d", "password": "SECRET"}, "password applies only with repository"),
        ({"dest": "/d", "init": True}, "init applies only with repository"),
        ({"repository": "/repo"}, "needs its key"),
        ({**KEYED, "password": "SECRET"}, "not both"),
        ({**KEYED, "repository": "https://me:SECRET@vault"}, "must be an absolute path, or begin with"),
        ({**KEYED, "repository": "backups"}, "must be an absolute path"),
        ({**KEYED, "repository": "sftp://me:SECRET@vault/x"}, "has a password"),
        ({**KEYED, "repository": "rclone::s3,secret_access_key=SECRET:x"}, "process list"),
        ({**KEYED, "password_file": "key"}, "password_file"),
        ({**KEYED, "secret_environment": "A=SECRET"}, "must be a mapping"),
        ({**KEYED, "secret_environment": {"A=SECRET": ""}}, "not a variable name"),
        ({**KEYED, "secret_environment": {"A": ["SECRET"]}}, "must be text"),
        ({**KEYED, "secret_environment": {"RESTIC_PASSWORD": "SECRET"}}, "cannot set RESTIC_PASSWORD"),
    ],
)
def test_bad_options_are_refused_without_quoting_a_secret(options, message):
    with pytest.raises(BerthError, match=message) as refusal:
        open_store(options)
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ("/srv/backups", "/srv/backups"),
        (KEYED, "restic:/repo"),
        ('{"repository": "/repo", "password": "x"}', "restic:/repo"),
        ({**KEYED, "backup": "1a2b3c4d"}, "restic:/repo/1a2b3c4d"),
        ({**KEYED, "backup": "restic:/repo/db-1"}, "restic:/repo/db-1"),
    ],
)
def test_restore_from(given, address):
    assert parse_source({"restore_from": given}, "db").restore_from == address


@pytest.mark.parametrize("given", ["rest:http://me:SECRET@vault/", ["SECRET"], {**KEYED, "pasword": "SECRET"}, True])
def test_a_bad_restore_from_is_not_quoted(given):
    with pytest.raises(BerthError, match="restore_from") as refusal:
        parse_source({"restore_from": given}, "db")
    assert "SECRET" not in str(refusal.value)


def test_the_password_in_a_url_is_a_secret():
    assert set(secrets_in([{"repository": "rest:http://me:long%2Fsecret@vault/"}])) == {"long%2Fsecret", "long/secret"}


ASKS = "\nIs there a repository at the following location?\n/repo"
FULL = "Save(<data/1a2b3c4d5e>) returned error, retrying after 552ms: write /r/x: no space left on device\n"
REFUSED = (
    "Remove(<snapshot/1a2b>) returned error, retrying after 1s: blob not removed, server response: 403 Forbidden\n"
)
RESET = "Save(<data/507a403b>) returned error, retrying after 1s: read tcp: connection reset by peer\n"


@pytest.mark.parametrize(
    ("stderr", "cause"),
    [
        ("Fatal: wrong password or no key found", Cause.WRONG_KEY),
        ("unable to create lock in backend: repository is already locked by PID 7 on other", Cause.LOCKED),
        (FULL, Cause.FULL),
        ('Fatal: unable to save snapshot: Write: sftp: "Failure" (SSH_FX_FAILURE)', Cause.FULL),
        (REFUSED, Cause.APPEND_ONLY),
        (RESET, Cause.UNREACHABLE),
        (f"Fatal: unable to open config file: unexpected HTTP response (401): 401 Unauthorized{ASKS}", Cause.DENIED),
        ("subprocess ssh: Host key verification failed.\nFatal: unable to start the sftp session", Cause.DENIED),
        (f"Fatal: unable to open config file: Head: dial tcp: connect: connection refused{ASKS}", Cause.UNREACHABLE),
        (f"Fatal: unable to open config file: Lstat: file does not exist{ASKS}", Cause.MISSING),
        (f"Fatal: unable to open config file: x509: certificate has expired{ASKS}", Cause.OTHER),
        ("Fatal: cannot dump file: ciphertext verification failed", Cause.OTHER),
    ],
)
def test_the_cause_of_a_failure(stderr, cause):
    assert cause_of(stderr) is cause


@pytest.mark.parametrize(
    ("stderr", "opening", "hopeless"),
    [
        (FULL, False, False),
        (FULL * 3, False, True),
        (REFUSED * 3, False, True),
        (RESET * 9, False, False),
        (RESET * 3, True, True),
    ],
)
def test_only_futile_retries_are_cut_short(stderr, opening, hopeless):
    assert is_hopeless(stderr, opening=opening) is hopeless


def test_what_restic_says_is_masked():
    options = {"repository": "rest:http://me:a%2Fb@h/", "password": "key1", "secret_environment": {"A": "token"}}
    message = str(explained("a%2Fb a/b key1 token", parse_repository(options), "list"))
    assert message.endswith("rest:http://me@h/ (restic: ******** ******** ******** ********)")


OWN = BackupManifest("db", "/var/lib/lxc", "one", "2026-03-01T02:00:00.000000Z", "/var/lib/lxc/db", id="x")


def backup(day, *kinds, **fields):
    manifest = replace(OWN, created=f"2026-03-0{day}T02:00:00.000000Z", sequence=day, **fields)
    name = f"{manifest.name}-2026030{day}T020000Z.0000000{day}"
    label = Label(stored.dump(manifest, version=1), 5, manifest.created)
    kinds = kinds or (FILES, VERIFIED)
    return [Snapshot(f"{kind[6]}{day}" * 8, tags_for(kind, name, manifest), [label.pattern]) for kind in kinds]


@pytest.mark.parametrize(
    ("snapshots", "listed", "parent", "leftovers", "failed_since"),
    [
        (backup(1) + backup(2), [2, 1], 2, [], False),
        (backup(1) + backup(2, FILES), [1], 1, ["f2"], True),
        (backup(1, FILES) + backup(2), [2], 2, ["f1"], False),
        (backup(1, VERIFIED) + backup(2), [2], 2, ["v1"], False),
        (backup(1) + backup(2, host="two") + backup(3, FILES, host="two"), [2, 1], 1, [], False),
        (backup(1) + backup(2, id="earlier") + backup(3, FILES, id="earlier"), [2, 1], 1, [], False),
        (backup(1) + backup(2, name="db-2,x") + [Snapshot("by hand", [FILES])], [1], 1, [], False),
    ],
)
def test_only_a_pair_is_a_backup_and_only_own_halves_are_leftovers(snapshots, listed, parent, leftovers, failed_since):
    catalog = Catalog("restic:/r", snapshots)
    assert [each.backup.manifest.sequence for each in catalog.entries("db")] == listed
    assert catalog.parent(OWN).backup.manifest.sequence == parent
    assert [each.id[:2] for each in catalog.leftovers(OWN)] == leftovers
    assert catalog.has_failed_since(catalog.parent(OWN)) is failed_since


def test_a_backup_with_a_damaged_label_is_unreadable_and_is_no_leftover():
    catalog = Catalog("restic:/r", [each._replace(excludes=["berth-label:x"]) for each in backup(1)])
    assert ([type(each) for each in catalog.entries()], catalog.leftovers(OWN)) == ([Unreadable], [])


@pytest.mark.parametrize(
    ("size", "packs", "expected"), [(1, 8, True), (100, 9, False), (1000, 15, True), (1000, 20, False)]
)
def test_when_only_the_new_packs_are_read(size, packs, expected):
    assert reading.is_worth_reading_packs(size * MB, packs) is expected


@pytest.mark.parametrize(("days", "expected"), [(29, True), (31, False), (-31, False)])
def test_a_backup_is_read_whole_once_a_month(days, expected):
    now = datetime(2026, 3, 1, 2, tzinfo=timezone.utc) + timedelta(days=days)
    assert reading.builds_on(Label("", 0, OWN.created), now) is expected


@pytest.mark.parametrize(
    ("size", "used", "free", "kept"), [(10, 70, 30, True), (10, 80, 20, False), (35, 70, 30, False)]
)
def test_a_copy_is_kept_only_on_a_disk_with_room(size, used, free, kept):
    assert has_room_to_keep(size, used=used, free=free) is kept


DATA, TWIN = SavedMount("/var/db", "/srv/db", "mounts/0"), SavedMount("/twin", "/srv/db", "mounts/0")


@pytest.mark.parametrize(
    ("path", "mounts", "members"),
    [
        ("//var/cache/", [DATA], ["rootfs/var/cache"]),
        ("/var/db/tmp", [DATA], ["mounts/0/tmp", "rootfs/var/db/tmp"]),
        ("/var/db", [DATA], ["mounts/0", "rootfs/var/db"]),
        ("/var", [DATA], ["mounts/0", "rootfs/var"]),
        ("/var/db2", [DATA], ["rootfs/var/db2"]),
        ("/var", [DATA, TWIN], ["rootfs/var"]),
        ("/var/db/tmp", [DATA._replace(member="")], ["rootfs/var/db/tmp"]),
    ],
)
def test_where_an_excluded_path_is(path, mounts, members):
    assert excluded_members(parse_excludes([path]), mounts) == members


@pytest.mark.parametrize("path", ["var", "/", "/./", "/a/../b", "/var/*.log"])
def test_a_bad_exclude_is_refused(path):
    with pytest.raises(BerthError, match="exclude"):
        parse_excludes([path])


@pytest.mark.parametrize("member", ["rootfs/link/file", "rootfs/../outside/file", "/file"])
def test_a_backup_cannot_have_a_sparse_file_written_outside(tmp_path, member):
    for directory in ("top/rootfs", "outside", "top/outside"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "top/rootfs/link").symlink_to(tmp_path / "outside")
    file = extras.Extra((member,), os.getuid(), os.getgid(), 0o600, 0)
    with pytest.raises((BerthError, NotADirectoryError)):
        extras.create(str(tmp_path / "top"), file, [member], lambda _file: None)
    assert list(tmp_path.rglob("file")) == []


@pytest.mark.parametrize(
    ("variables", "named", "repositories"),
    [
        ({"lxc_container_list": [{"name": "a", "restore_from": "/srv"}]}, False, []),
        ({"berth_backup_repository": "/one", "lxc_container_list": [{"name": "a"}]}, True, ["/one"]),
        ({"lxc_container_defaults": {"restore_from": KEYED}}, True, []),
        ({"berth_backup_dest": "/d", "lxc_container_list": [{"name": "a", "backup": KEYED}]}, True, ["/repo"]),
    ],
)
def test_the_repositories_that_variables_name(variables, named, repositories):
    assert names_a_repository(variables, lambda value: value) is named
    assert [each["repository"] for each in backup_repositories(variables, lambda value: value)] == repositories


@pytest.mark.parametrize(
    ("printed", "refused"),
    [
        ("restic 0.9.6 compiled with go1.13 on linux/amd64", "0.9.6"),
        ("restic 0.13.1 compiled with go1.18 on linux/amd64", "0.13.1"),
        ("restic 0.14.0 compiled with go1.19.8 on linux/amd64", ""),
        ("restic 0.18.0-dev (compiled manually) compiled with go1.24.2 on linux/arm64", ""),
        ("restic 1.0.0 compiled with go1.30 on linux/amd64", ""),
        ("", ""),
    ],
)
def test_only_a_restic_that_says_it_is_too_old_is_refused(printed, refused):
    with pytest.raises(RepositoryError, match=f"/bin/restic is {refused};") if refused else nullcontext():
        refuse_old_restic("/bin/restic", printed)
