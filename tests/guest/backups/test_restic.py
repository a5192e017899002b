"""Backups in a restic repository, against Debian 12's restic 0.14 and Debian 13's 0.18."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import lab
import pytest
from support import rest_server, trees
from support.copies import DEST, ONCE_FROZEN, killed, refused, run
from support.lxc_host import QUICK, LxcHost
from support.manual import blocks
from support.restic import KEY, LOCAL, PASSWORD, create_repository, restic, serve_sftp_to_itself, snapshots, with_restic
from support.restores import play

matrix = pytest.mark.matrix
A, DB = "/var/lib/lxc/a", {"/db": {"source": "/srv/test/db", "create": True}}
STORE = {"repository": LOCAL, "password_file": KEY}
GONE = {"state": "absent", "stop_timeout": 0}
EXTRACT = f"""
import sys
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage import copying, stores
stores.open_store({STORE}).extract(sys.argv[1], sys.argv[3:], sys.argv[2], copying.Copier(600))
"""
VERSIONS = [pytest.param("lxc-bookworm", id="restic14"), pytest.param("lxc-trixie", id="restic18", marks=matrix)]


@pytest.fixture(scope="module", params=VERSIONS)
def guest(request):
    with lab.running("restic", request.param) as running:
        host = with_restic(LxcHost(running))
        assert host.sh("restic version").startswith("restic 0.14" if "bookworm" in request.param else "restic 0.18")
        serve_sftp_to_itself(host)
        yield host


@pytest.fixture
def host(guest):
    create_repository(guest)
    yield guest
    guest.wipe()


def create(host, name="a", **options):
    host.apply(**{"name": name, **QUICK, "stop_timeout": 0, **options})


def night(host, store=STORE, **options):
    """The container's entry, with the run's warnings."""
    result = run(host, "lxc_backup", **{"containers": ["a"], **store, **options})
    return {**result["backups"][0], "warnings": " ".join(result["warnings"])}


def name_of(entry):
    return entry["path"].rpartition("/")[2]


def findings(host, max_age="1h", **options):
    return {each["code"]: each["reason"] for each in host.info("a", backup_max_age=max_age, **options)["findings"]}


def size_of(host, path=LOCAL):
    return int(host.sh(f"du -sb {path}").split()[0])


@contextmanager
def disk(host, point, size):
    host.sh(f"mkdir -p {point}; mount -t tmpfs -o size={size} disk {point}")
    try:
        yield
    finally:
        host.run(f"umount -l {point}")


@contextmanager
def service(host, command):
    host.sh(f"systemd-run -q --collect --unit=helper {command}")
    try:
        yield
    finally:
        host.run("systemctl kill -s KILL helper; systemctl stop helper")


def test_a_container_comes_back_whole_over_sftp(host):
    store = {"repository": "sftp:vault:/srv/test/new", "password_file": KEY}
    host.write("/srv/test/hook", "#!/bin/sh\n", 0o755)
    create(host, mounts=DB, container_config=["lxc.hook.pre-start = /srv/test/hook"])
    trees.plant(host, "a")
    host.sh(rf"cd {A}/rootfs/tree; ln sparse inherits/sparse-too; ln -s $(printf 'caf\351') latin")
    host.inside("a", "echo rows > /db/rows")
    planted, macs = trees.listing(host, "a"), host.lines("a", "lxc.net.0.hwaddr")
    refused(host, "lxc_backup", "there is no repository at sftp:vault:/srv/test/new.*init: true", **store)
    assert night(host, store, init=True, check=True)["changed"]
    assert not host.succeeds("test -e /srv/test/new")
    made = night(host, store, init=True)
    assert (made["verified"], made["warnings"]) == ("read", "")
    assert made["kept_copy"] == int(host.sh(f"du -sB1 {A}/.berth-copy").split()[0])
    host.apply(name="a", **GONE)
    assert host.sh("rm -r /srv/test/db /srv/test/hook; ls -A /var/lib/lxc") == ""
    host.apply(name="a", restore_from=store)
    assert trees.listing(host, "a") == planted
    assert (host.inside("a", "cat /db/rows"), host.lines("a", "lxc.net.0.hwaddr")) == ("rows", macs)
    assert host.succeeds("test -x /srv/test/hook")
    assert findings(host) == {}


@matrix
def test_later_nights_add_only_the_changes_and_miss_none(host):
    create(host)
    trees.plant(host, "a")
    root = f"{A}/rootfs/tree"
    host.sh(f"cd {root}; head -c 8M /dev/urandom > big; mkdir x y gone; echo 1 > x/f; echo 2 > y/f; touch -r x/f y/f")
    host.sh(f"cd {root}; echo old > same; touch gone/f; sleep 1.1")
    first, before = night(host, keep_last=2), size_of(host)
    copy = f"stat -c '%i %z' {A}/.berth-copy/rootfs/tree/big"
    kept = host.sh(copy)
    host.sh(f"cd {root}; touch -r same /run/t; echo new > same; touch -r /run/t same; mv x z; mv y x; rm -r gone")
    second = night(host, keep_last=2)
    assert (host.sh(copy), size_of(host) - before < 200_000) == (kept, True)
    third = night(host, keep_last=2, verify="boot", verify_command="grep new /tree/same && grep 2 /tree/x/f")
    assert third["pruned"] == [first["path"]]
    assert snapshots(host, "berth-files") == snapshots(host, "berth-verified") == [name_of(second), name_of(third)]
    assert night(host, min_interval="1h")["path"] == third["path"]
    host.apply(name="b", restore_from={**STORE, "backup": name_of(second)})
    assert trees.listing(host, "b") == trees.listing(host, "a")
    restic(host, "check --read-data")
    night(host, {"dest": DEST})
    assert not host.succeeds(f"test -e {A}/.berth-copy")


@matrix
def test_a_kept_copy_gives_way_to_a_backup_that_needs_its_room(host):
    small = "/srv/test/small"
    with disk(host, small, "200m"):
        for name, size in (("a", "30M"), ("b", "62M")):
            create(host, name, lxc_path=small)
            host.sh(f"head -c {size} /dev/zero > {small}/{name}/rootfs/data")
        assert night(host, lxc_path=small)["kept_copy"] > 30 << 20
        assert night(host, lxc_path=small, containers=["b"])["verified"] == "read"
        assert not host.succeeds(f"test -e {small}/a/.berth-copy")


@matrix
def test_a_stopped_container_is_not_copied_and_a_sparse_file_fills_no_disk(host):
    with disk(host, "/srv/test/small", "48m"):
        create(host, mounts=DB, state="stopped")
        host.sh(
            f"truncate -s 300M {A}/rootfs/sparse; echo end >> {A}/rootfs/sparse; head -c 60M /dev/zero > /srv/test/db/f"
        )
        first = night(host, work_dir="/srv/test/small")
        assert (first["paused"], first["kept_copy"]) == (0, 0)
        backup = {**STORE, "backup": name_of(first)}
        small = {"name": "b", "lxc_path": "/srv/test/small/lxc", "restore_from": backup, "state": "stopped"}
        result = host.attempt(**small, mounts={"/db": {"source": "/srv/test/small/db"}})
        assert re.search("the copy needs .* MB in /srv/test/small", result["msg"]), result
        host.apply(**small, mounts={"/db": None})
        host.sh(f"cmp {A}/rootfs/sparse /srv/test/small/lxc/b/rootfs/sparse")
        host.sh("mkdir /srv/test/small/one /srv/test/small/none")
        extract = f"PYTHONPATH=/opt/berth python3 - {first['path']}"
        host.sh(f"{extract} /srv/test/small/one rootfs/sparse rootfs/etc", stdin=EXTRACT)
        host.sh(
            f"cd /srv/test/small/one/rootfs; cmp {A}/rootfs/sparse sparse; diff -r {A}/rootfs/etc etc; test ! -e bin"
        )
        assert (
            "does not contain rootfs/e*"
            in host.run(f"{extract} /srv/test/small/none 'rootfs/e*'", stdin=EXTRACT).stderr
        )


@matrix
def test_the_restic_of_debian_11_is_refused_before_a_repository_is_created():
    with lab.running("old-restic", "lxc-bullseye") as running:
        host = with_restic(LxcHost(running))
        create(host)
        result = host.module("lxc_backup", {**STORE, "init": True})
        assert "needs restic 0.14 or later, and /usr/bin/restic is 0.11" in result["msg"]
        assert (result["changed"], host.succeeds(f"test -e {LOCAL}")) == (False, False)


# Stands in for restic: notes each call, and runs /run/spoil once a backup has written its files.
SPY = """#!/bin/sh
echo "$*" >> /run/calls; touch /run/began; /usr/bin/restic "$@"; status=$?
case "$*" in *berth-files,*) [ ! -e /run/spoil ] || { sh /run/spoil; rm /run/spoil; } ;; esac
exit $status
"""
SPIED = {"prefix": "rm -f /run/calls; PATH=/run/spy:$PATH"}
ZEROS = "dd if=/dev/zero bs=1 count=16 conv=notrunc status=none"


def commands(host):
    """The commands that the spy has seen restic run on a repository."""
    calls = (line for line in host.read("/run/calls").splitlines() if line != "version")
    return [next(word for word in line.split() if word[0] != "-") for line in calls]


@matrix
@pytest.mark.parametrize(
    ("repository", "expected"),
    [(LOCAL, "snapshots backup backup"), (f"sftp:vault:{LOCAL}", "snapshots list backup list( cat)+ backup")],
    ids=["local", "sftp"],
)
def test_only_the_new_packs_are_read_and_damage_stops_the_next_night_too(host, repository, expected):
    create(host, state="stopped")
    store = {**STORE, "repository": repository}
    good = night(host, store)
    host.write("/run/spy/restic", SPY, 0o755)
    assert not host.module("lxc_backup", store, **SPIED).get("failed")
    assert re.fullmatch(expected, " ".join(commands(host))), commands(host)
    host.sh(f"head -c 1M /dev/urandom > {A}/rootfs/new")
    host.write(
        "/run/spoil", f"find {LOCAL}/data -type f -size +500k -newer /run/began -exec {ZEROS} seek=999 of={{}} ';'"
    )
    for _night in range(2):
        assert "The repository is damaged" in host.module("lxc_backup", {**store, "keep_last": 1}, **SPIED)["msg"]
    assert len(verified := snapshots(host, "berth-verified")) == 2
    assert name_of(good) in verified


@matrix
@pytest.mark.parametrize(
    "spoil",
    [
        # The smallest pack has the directories, and begins with a directory that has no subdirectories.
        f"{ZEROS} seek=20 of=$(ls -Sr {LOCAL}/data/*/* | head -n 1)",
        f"rm $(ls -S {LOCAL}/data/*/* | head -n 1); /usr/bin/restic -q -r {LOCAL} -p {KEY} rebuild-index",
        f"{ZEROS} seek=20 of=$(ls {LOCAL}/snapshots/*)",
    ],
    ids=["directory", "lost-pack", "snapshot"],
)
def test_damage_that_restic_passes_over_fails_the_backup(host, spoil):
    create(host, state="stopped")
    host.write("/run/spy/restic", SPY, 0o755)
    host.write("/run/spoil", spoil)
    assert "The repository is damaged" in host.module("lxc_backup", STORE, **SPIED).get("msg", "")
    assert commands(host).count("backup") == 1


@matrix
@pytest.mark.parametrize("signal", ["KILL", "TERM"])
@pytest.mark.parametrize(
    ("store", "program", "reading"),
    [(STORE, "restic", "*' copy '*"), ({"dest": DEST}, "tar", "--list*"), ({"dest": DEST}, "zstd", "*-d")],
    ids=["restic", "tar", "zstd"],
)
def test_a_backup_whose_reader_is_killed_is_not_called_damaged(host, store, program, reading, signal):
    create(host, state="stopped")
    old = [night(host, store)["path"] for _night in range(2)]
    host.sh(f"rm {A}/berth-backup.json")  # so that pruning must read the old backups again
    # restic handles SIGTERM itself, and takes over half a second to derive its keys.
    kill = f"(sleep 0.3; kill -{signal} $$) &" if program == "restic" else f"kill -{signal} $$"
    killer = f'#!/bin/sh\ncase "$*" in {reading}) {kill} ;; esac\nexec /usr/bin/{program} "$@"\n'
    host.write(f"/run/killer/{program}", killer, 0o755)
    failed = host.module("lxc_backup", {**store, "keep_last": 2}, prefix="PATH=/run/killer:$PATH")
    host.sh("rm -r /run/killer")
    assert re.search("could not read the backup back: (restic|tar) was killed", failed["msg"])
    assert "damaged" not in json.dumps([failed, findings(host)])
    assert sorted(night(host, store, keep_last=1)["pruned"]) == sorted(old)


@matrix
def test_a_backup_that_is_larger_than_the_scratch_repository_is_read_back(host):
    create(host, state="stopped")
    host.sh(f"head -c 300M /dev/urandom > {A}/rootfs/large")
    assert night(host, secret_environment={"RESTIC_COMPRESSION": "off"})["verified"] == "read"


@pytest.mark.parametrize(
    ("store", "state"),
    [
        pytest.param(STORE, "started", id="repository-running", marks=matrix),
        pytest.param(STORE, "stopped", id="repository-stopped", marks=matrix),
        pytest.param({"dest": DEST}, "started", id="directory-running"),
        pytest.param({"dest": DEST}, "stopped", id="directory-stopped", marks=matrix),
    ],
)
def test_exclude_and_before_command(host, store, state):
    create(host, mounts=DB if store is STORE or state == "started" else {})
    host.inside("a", "mkdir -p '/c[a]che/sub' /cache /db/tmp /db/kept/db/tmp; ln -s cache /link")
    host.inside("a", "touch '/c[a]che/.f' '/c[a]che/sub/f' /cache/f /db/tmp/f /db/kept/db/tmp/f /file")
    host.apply(name="a", state=state, stop_timeout=0)
    if state == "started":
        refused(
            host, "lxc_backup", "before_command exited with status 4: no", **store, before_command="echo no; exit 4"
        )
    made = night(host, store, exclude=["/c[a]che/", "/db/tmp", "/file", "/link/f"], before_command="touch /flushed")
    assert "rootfs/link is a symlink" in made["warnings"]
    host.apply(name="a", **GONE)
    host.sh("rm -rf /srv/test/db")
    host.apply(name="a", restore_from=store.get("dest", store))
    found = host.inside("a", "find /c*che /db /f* -type f -o -name 'c?a?che' -o -path /db/tmp | sort").split()
    flushed = ["/flushed"] if state == "started" else []
    assert found == ["/c[a]che", "/cache/f", "/db/kept/db/tmp/f", "/db/tmp", *flushed]


@matrix
def test_a_backup_that_does_not_boot_is_not_marked_and_displaces_nothing(host):
    create(host)
    good = night(host)
    failing = {**STORE, "keep_last": 1, "verify": "boot", "verify_command": "false", "verify_timeout": 1}
    for _night in range(2):
        refused(host, "lxc_backup", "failed the boot test, and is kept as the restic snapshot", **failing)
    assert (snapshots(host, "berth-verified"), len(snapshots(host, "berth-files"))) == ([name_of(good)], 2)
    assert list(findings(host)) == ["backup_failed"]
    later = night(host, keep_last=1)
    assert snapshots(host, "berth-files") == [name_of(later)]


@matrix
def test_a_snapshot_that_lacks_files_is_forgotten(host):
    create(host, state="stopped")
    # Without these capabilities root cannot read the file, and restic exits with status 3.
    host.write(
        "/run/spy/restic",
        '#!/bin/sh\nexec setpriv --bounding-set=-dac_override,-dac_read_search /usr/bin/restic "$@"\n',
        0o755,
    )
    host.sh(f"chmod -R a+rX {A}/rootfs; touch {A}/rootfs/closed; chmod 0 {A}/rootfs/closed")
    result = host.module("lxc_backup", STORE, prefix="PATH=/run/spy:$PATH")
    assert re.search("could not read all of the container's files.*closed", result["msg"]), result["msg"]
    assert snapshots(host, "berth-files") == []


@matrix
def test_a_wrong_key_and_a_server_that_is_down(host):
    create(host)
    refused(
        host, "lxc_backup", "the key does not open .*; check password ", repository=LOCAL, password="x" * 9, init=True
    )
    refused(host, "lxc_backup", "/root/none is not a file", repository=LOCAL, password_file="/root/none")
    for down in ("sftp://vault:9//srv/test/x", "rest:http://127.0.0.1:9/"):
        result = refused(host, "lxc_backup", "cannot be reached", repository=down, password_file=KEY, init=True)
        assert result["backups"][0]["paused"] == 0


@matrix
def test_a_server_that_is_full(host):
    create(host)
    with disk(host, "/srv/test/small", "96m"):
        host.sh("fallocate -l 80M /srv/test/small/ballast")
        create_repository(host, "/srv/test/small")
        store = {"repository": "sftp:vault:/srv/test/small", "password_file": KEY}
        good = night(host, store)
        host.sh(f"head -c 30M /dev/urandom > {A}/rootfs/big")
        refused(host, "lxc_backup", "there is no space left for the repository", **store, keep_last=1)
        assert (host.state("a"), snapshots(host, "berth-verified", "/srv/test/small")) == ("RUNNING", [name_of(good)])
        host.apply(name="b", restore_from={**store, "backup": name_of(good)}, state="stopped")
        host.sh("rm /srv/test/small/ballast")
        assert night(host, store, keep_last=1)["pruned"] == [good["path"]]


@matrix
def test_an_append_only_server_and_its_secrets(host):
    secrets = ("url/s3cret-word", "url%2Fs3cret-word", "environment-secret", PASSWORD)
    create(host)
    host.write("/run/rest.py", Path(rest_server.__file__).read_text())
    host.write("/run/login", f"me:{secrets[0]}")
    host.write("/run/spy/restic", '#!/bin/sh\nps -eww -o args >> /run/seen\nexec /usr/bin/restic "$@"\n', 0o755)
    url = f"rest:http://me:{secrets[1]}@127.0.0.1:8000/"
    store = {"repository": url, "password": PASSWORD, "secret_environment": {"TOKEN": secrets[2]}}
    spied = {"prefix": "PATH=/run/spy:$PATH"}
    with service(host, f"python3 /run/rest.py {LOCAL} 8000 /run/login"):
        host.wait_for("ss -ltn | grep -q :8000")
        results = [host.module("lxc_backup", {**store, "keep_last": 1}, **spied) for _night in range(2)]
        assert [(each.get("failed"), each["backups"][0]["pruned"]) for each in results] == [(None, [])] * 2
        assert "refuses to delete, as an append-only server does" in results[1]["warnings"][0]
        assert (len(snapshots(host, "berth-verified")), host.sh(f"ls {LOCAL}/locks")) == (2, "")
        assert list(findings(host)) == ["backup_unchecked"]
        assert findings(host, backup_repositories=[store]) == {}
        name = name_of(results[1]["backups"][0])
        results.append(host.attempt(name="b", restore_from={**store, "backup": name}, state="stopped", **spied))
        assert not results[-1].get("failed")
        results.append(refused(host, "lxc_backup", "was denied", **{**store, "repository": url.replace("me:", "you:")}))
    results.append(refused(host, "lxc_backup", "cannot be reached", **store))
    seen = json.dumps(results) + host.sh("journalctl -o export | tr -d '\\0'; cat /run/seen /var/lib/lxc/*/*.json")
    assert "restic --quiet" in seen
    assert [secret for secret in secrets if secret in seen] == []


@matrix
def test_live_and_dead_locks(host):
    create(host, state="stopped")
    first = night(host)
    reading = f"restic -r {LOCAL} -p {KEY} backup --stdin < /run/never"
    host.sh("[ -p /run/never ] || mkfifo /run/never")
    locked = f'test -n "$(ls {LOCAL}/locks)"'
    with service(host, f"unshare --uts sh -c 'hostname other; exec 3<> /run/never; exec {reading}'"):
        host.wait_for(locked)
        second = night(host, keep_last=1, lock_timeout=1)
        assert (second["pruned"], host.succeeds(locked)) == ([], True)
        assert re.search("another restic has locked .* on other .*raise lock_timeout", second["warnings"])
    host.sh(f"rm {LOCAL}/locks/*")
    # forget takes the whole repository, and keeps it here because its output is never read.
    checking = (
        f"exec 3<> /run/never; dd if=/dev/zero bs=4k count=16 >&3; exec restic -r {LOCAL} -p {KEY} forget -n -l 1 >&3"
    )
    with service(host, f"sh -c '{checking}'"):
        host.wait_for(locked)
        refused(host, "lxc_backup", "could not store the backup: another restic has locked", **STORE, lock_timeout=1)
        host.apply(name="b", restore_from={**STORE, "backup": name_of(first)}, state="stopped")
    assert host.succeeds(locked)
    assert night(host, keep_last=1, lock_timeout=0)["pruned"] == [first["path"], second["path"]]
    assert not host.succeeds(locked)


@matrix
def test_a_kill_at_each_stage_loses_nothing(host):
    create(host)
    good, options = name_of(night(host)), {**STORE, "keep_last": 1, "verify": "boot"}
    # restic gets as far as its lock, and dies with the module.
    midway = f'/usr/bin/restic "$@" & until [ -n "$(ls {LOCAL}/locks | grep -v tmp)" ]; do sleep 0.01; done; kill -9 $!'
    upload, whole_reading = [
        {"program": "restic", "pattern": f"*{each}*", "condition": midway} for each in ("berth-files,", "copy")
    ]
    at_restic = [{"program": "restic", "pattern": f"*{each}*"} for each in ("--exclude=/extras", "berth-verified,")]
    # A kill while the new packs are read leaves a snapshot, so the next backup is read whole.
    for stage in ({"program": "sync"}, ONCE_FROZEN, upload, {"program": "sha256sum"}, whole_reading, *at_restic):
        killed(host, "lxc_backup", options, **stage)
        host.wait_for(f"lxc-info -sH -n a | grep -q RUNNING && test ! -e {A}/.berth-work")
        assert snapshots(host, "berth-verified") == [good], stage
    for count, word in ((2, "forget"), (1, "prune")):
        killed(
            host, "lxc_backup", {**options, "verify": "read"}, program="restic", pattern=f"*{word}*", condition=midway
        )
        assert len(snapshots(host, "berth-verified")) == count
    last = night(host, **options)
    assert snapshots(host, "berth-files") == snapshots(host, "berth-verified") == [name_of(last)]
    restic(host, "check --read-data")
    restore = {"name": "b", "restore_from": {**STORE, "backup": name_of(last)}}
    killed(host, "lxc_container_ext", restore, program="restic", pattern="*--exclude=/extras*")
    assert host.apply(**restore)["state"] == "running"


@matrix
def test_containers_of_one_name_on_two_hosts_keep_their_own_backups(host):
    create(host, state="stopped")
    host.sh(f"echo other > {A}/rootfs/whose")
    elsewhere = "unshare --uts sh -c 'hostname other; exec \"$@\"' sh"
    (theirs,) = host.module("lxc_backup", STORE, prefix=elsewhere)["backups"]
    host.apply(name="a", **GONE)
    create(host, state="stopped")
    host.sh(f"echo own > {A}/rootfs/whose")
    first = night(host, keep_last=1)
    assert night(host, keep_last=1)["pruned"] == [first["path"]]
    assert name_of(theirs) in snapshots(host, "berth-verified")
    host.apply(name="a", **GONE)
    assert "from several places" in host.attempt(name="a", restore_from=STORE, prefix=elsewhere)["msg"]
    host.apply(name="a", restore_from=STORE, state="stopped")
    assert host.read(f"{A}/rootfs/whose") == "own\n"


@matrix
def test_the_audit_looks_into_the_repository(host):
    create(host, state="stopped")
    night(host)
    assert (findings(host), list(findings(host, max_age=0.001))) == ({}, ["backup_too_old"])
    host.sh(f"mv {LOCAL} {LOCAL}.away")
    assert "there is no repository" in findings(host)["backup_unchecked"]
    host.sh(f"mv {LOCAL}.away {LOCAL}")
    restic(host, "forget " + json.loads(restic(host, "snapshots --json --tag berth-files"))[0]["id"])
    assert "has no good backup of the container any more" in findings(host)["backup_too_old"]
    assert "is gone" in night(host)["warnings"]


@matrix
def test_restic_alone_restores_a_container_by_the_recipe_in_the_docs(host):
    (recipe,) = (each.text for each in blocks("sh") if "restic restore" in each.text)
    create(host, "db")
    for text in ("old", "new"):
        host.inside("db", f"echo {text} > /note")
        night(host, containers=["db"])
    host.inside("db", "echo unverified > /note")
    refused(host, "lxc_backup", "boot test", **STORE, verify="boot", verify_command="false", verify_timeout=1)
    host.apply(name="db", **GONE)
    host.sh(recipe.replace("backup@vault:/lxc", f"vault:{LOCAL}").replace("/etc/berth/restic.key", KEY))
    assert host.inside("db", "cat /note") == "new"


@matrix
def test_the_playbooks_install_restic_create_the_repository_and_show_no_key(host):
    create(host, state="stopped")
    store = {"repository": "sftp:vault:/srv/test/new", "password": PASSWORD}
    variables = {f"berth_backup_{name}": value for name, value in {**store, "init": True}.items()}
    host.sh("dpkg --purge restic")
    predicted = host.playbook("berth.containers.backup", "--check", variables=variables)
    assert (predicted.returncode, "until restic is installed" in predicted.stdout) == (0, True), predicted.stdout
    assert not host.succeeds("command -v restic || test -e /srv/test/new")
    backup = host.playbook("berth.containers.backup", "-vvv", "--diff", variables=variables)
    assert (backup.returncode, len(snapshots(host, "berth-verified", "/srv/test/new"))) == (0, 1), backup.stdout[-4000:]
    host.apply(name="a", **GONE)
    host.sh("dpkg --purge restic")
    listed = {"lxc_container_list": [{"name": "a", "restore_from": store}]}
    provision = host.playbook("berth.containers.provision", "-vvv", "--diff", variables=listed)
    assert (provision.returncode, host.state("a")) == (0, "RUNNING"), provision.stdout[-4000:]
    audit = host.playbook("berth.containers.audit", "-vvv", variables={**variables, "berth_audit_backup_max_age": "1h"})
    assert (audit.returncode, re.findall("backup_unchecked|backup_too_old", audit.stdout)) == (0, [])
    assert PASSWORD not in backup.stdout + provision.stdout + audit.stdout + host.sh("journalctl")


@matrix
def test_a_repository_that_cannot_be_created_fails_the_summary(host):
    create(host, state="stopped")
    store = {"repository": "/srv/test/new", "password_file": "/srv/test/no-such-key", "init": True}
    variables = {f"berth_backup_{name}": value for name, value in store.items()}
    assert "no-such-key" in play(host, "backup", variables, status="failed")["msg"]
