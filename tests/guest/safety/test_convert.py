"""`convert`: a container gets other ids with all its files, or runs as it did before."""

import re

import pytest
from lab.images import image
from lab.recipes.database import POSTGRESQL
from support.copies import back_up, killed, refused, snapshot
from support.lxc_host import QUICK
from support.trees import PLANT, as_planted, first_id, listing, listing_at, plant, without_times

ROOT, DATA = "/var/lib/lxc/a/rootfs", "/srv/test/data"
MOUNTS = {"/data": {"source": DATA, "create": True, "convert": True}}
CONVERT = {"name": "a", "unprivileged": True, "convert": True, "mounts": MOUNTS, "stop_timeout": 0}
PSQL = "lxc-attach -n db --clear-env -- runuser -u postgres -- psql -XqAt -v ON_ERROR_STOP=1"
once = pytest.mark.parametrize("any_lxc", ["lxc-bookworm"], ids=["lxc5"], indirect=True)


def privileged(host, **options):
    """Creates the container a, with every kind of file in its rootfs and its mount."""
    host.apply(**{"name": "a", **QUICK, "unprivileged": False, "mounts": MOUNTS, **options})
    plant(host, "a")
    host.sh(f"python3 - {DATA} 0", stdin=PLANT)
    return everything(host)


def everything(host):
    names = host.sh("ls -A /var/lib/lxc/a /var/lib/lxc/a/rootfs /srv/test /srv/test/data")
    tops = host.sh(f"stat -c '%i %u %g %a' /var/lib/lxc/a {ROOT} {DATA}")
    record = host.read("/var/lib/lxc/a/berth.json")
    return host.state("a"), host.config("a"), record, names, tops, listing_at(host, ROOT), listing_at(host, DATA)


def test_a_container_is_converted_and_back(host):
    before = privileged(host)
    done = host.converge(**CONVERT)
    assert done["actions"] == ["stopped", "converted", "configured", "started"]
    first = first_id(host)
    assert first == host.first_id
    expected = as_planted(host, first)
    assert (without_times(listing(host, "a")), without_times(listing_at(host, DATA))) == (expected, expected)
    assert host.inside("a", "touch /data/new /new; stat -c %u:%g /data/tree/owned; rm /data/new /new") == "1234:33"

    host.apply(**{**CONVERT, "unprivileged": False})
    assert first_id(host) == 0
    after = everything(host)
    assert after[2:] == before[2:]
    assert ("lxc.idmap" in after[1], "userns.conf" in after[1]) == (False, False)


def test_a_container_that_fails_its_wait_is_put_back(host):
    before = privileged(host)
    result = host.attempt(**CONVERT, wait_for={"command": "touch /trial /data/trial; false", "timeout": 1})
    assert "The conversion was taken back, and the container runs as before" in result["msg"]
    assert (everything(host), first_id(host)) == (before, 0)


@pytest.mark.matrix
def test_a_container_that_does_not_start_is_put_back_with_its_unit(host):
    host.write("/srv/test/hook", "#!/bin/sh\n! grep -q lxc.idmap $LXC_CONFIG_FILE\n", 0o755)
    before = privileged(
        host, container_config={"lxc.hook.pre-start": "/srv/test/hook"}, restart_policy={"name": "always"}
    )
    result = host.attempt(**CONVERT)
    assert "The conversion was taken back" in result["msg"]
    assert everything(host) == before
    assert host.sh("systemctl is-active 'berth-lxc-*'") == "active"


@once
@pytest.mark.matrix
def test_a_new_mounts_copy_from_a_failed_conversion_is_not_used(host):
    host.apply(name="a", **QUICK, unprivileged=False, container_command="mkdir /www; echo early > /www/index")
    task = {**CONVERT, "mounts": {"/www": {"source": "/srv/test/www", "create": True}}}
    assert "taken back" in host.attempt(**task, wait_for={"command": "false", "timeout": 1})["msg"]
    host.inside("a", "echo late > /www/index")
    host.refused("rolled back", **task)
    host.sh("rm /srv/test/www/index")
    host.apply(**task)
    assert host.inside("a", "cat /www/index; stat -c %u /www/index") == "late\n0"


KILLS = {
    "copy": {"program": "nsenter", "pattern": "--user=*"},
    "swap": {"program": "mv", "pattern": f"--target-directory={DATA}\\ *"},
    "start": {"program": "lxc-start", "condition": '/usr/bin/lxc-start "$@"'},
}


def kill(host, moment, *, also=""):
    """Kills the module once: its guardian finds the same programs."""
    where = KILLS[moment]
    condition = " && ".join(filter(None, ("mkdir /srv/killed 2>&-", where.get("condition"), also)))
    killed(host, "lxc_container_ext", CONVERT, **{**where, "condition": condition})


@pytest.fixture
def killable(host):
    yield host
    host.sh("rmdir /srv/killed")


@once
@pytest.mark.parametrize("moment", [pytest.param(m, marks=[pytest.mark.matrix] * (m != "swap")) for m in KILLS])
def test_a_killed_conversion_leaves_the_container_running_as_it_was(killable, moment):
    host = killable
    before = privileged(host)
    kill(host, moment)
    host.wait_for("! test -e /var/lib/lxc/a/berth-convert")
    assert (everything(host), first_id(host)) == (before, 0)


@once
@pytest.mark.matrix
@pytest.mark.parametrize("moment", KILLS)
def test_the_next_run_cleans_up_after_a_crash(killable, moment):
    host = killable
    before = privileged(host)
    kill(host, moment, also="systemctl kill --signal=KILL 'berth-guardian-*'")
    if moment == "start":  # the container may have run for days, and what it wrote must stay
        host.inside("a", "echo since > /data/since")
        assert host.apply(**CONVERT)["actions"] == ["cleaned_up_conversion"]
        assert (host.inside("a", "cat /data/since"), first_id(host) > 0) == ("since", True)
        assert host.sh("find /var/lib/lxc /srv/test -name '.berth-shift*' -o -name berth-convert") == ""
    else:
        assert not host.succeeds("lxc-start -n a")
        assert host.apply(name="a")["actions"] == ["cleaned_up_conversion"]
        assert everything(host) == before


LOSSES = {
    f"chown 70000 {ROOT}/tree/setuid": "/tree/setuid belongs to the uid 70000",
    f"chgrp 70000 {DATA}/tree/owned": f"{DATA} cannot .* /tree/owned belongs to the gid 70000",
    f"ln {DATA}/tree/owned /srv/test/outside": "/tree/owned has a hard link outside",
    f"mount -t tmpfs x {DATA}/tree/inherits": f"unmount {DATA}/tree/inherits",
}


@once
@pytest.mark.matrix
@pytest.mark.parametrize("fault", LOSSES, ids=["owner", "group", "link", "disk"])
def test_a_loss_is_refused_before_the_stop(host, fault):
    privileged(host)
    host.sh(fault)
    try:
        host.refused(LOSSES[fault], **CONVERT)
        host.refused(LOSSES[fault], check=True, **CONVERT)
    finally:
        host.run(f"umount {DATA}/tree/inherits")


@once
@pytest.mark.matrix
def test_what_others_rely_on_is_refused_and_no_option_is_dropped(host):
    privileged(host)
    host.refused("writable mount /data .* convert: true .* shift: true", **{**CONVERT, "mounts": {}})
    (warning,) = host.attempt(name="a", idmap="isolated")["warnings"]
    assert re.search("idmap applies only at creation.* is privileged.* convert: true", warning)
    deferred = host.apply(**CONVERT, on_change="defer")
    assert (deferred["actions"], deferred["restart_required"]) == ([], True)
    host.apply(name="b", **QUICK, unprivileged=False, state="stopped", mounts={"/x": {"source": f"{DATA}/tree"}})
    host.refused(f"the container b uses files in {DATA} too", **CONVERT)
    host.apply(name="b", state="absent")

    before = everything(host)
    host.sh(f"cd {DATA}/tree; systemd-run --unit=reader --same-dir sleep 600")
    message = host.attempt(**CONVERT)["msg"]
    host.sh("systemctl stop reader")
    assert re.search("in use.* taken back", message), message
    assert everything(host) == before


@once
@pytest.mark.matrix
def test_a_source_that_is_a_disk_and_an_isolated_range(host):
    host.sh(f"mkdir -p {DATA}; mount -t tmpfs -o mode=755 disk {DATA}; mkdir -m 700 {DATA}/lost+found")
    try:
        before = privileged(host)
        assert host.attempt(**CONVERT, wait_for={"command": "false", "timeout": 1})["failed"]
        assert everything(host) == before
        host.apply(**CONVERT, state="stopped")
        assert host.state("a") == "STOPPED"
        shared = int(host.sh(f"stat -c %u {DATA}"))
        host.converge(**CONVERT, idmap="isolated", state="frozen")
        assert (host.state("a"), host.info("a")["idmap"], first_id(host) != shared) == ("FROZEN", "isolated", True)
        assert without_times(listing_at(host, DATA)) == as_planted(host, first_id(host))
        assert host.sh(f"ls -A {DATA}").split() == ["lost+found", "tree"]
    finally:
        host.run(f"lxc-stop -k -n a; umount {DATA}")


@once
@pytest.mark.matrix
def test_copies_from_before_a_conversion_restore_right(host):
    privileged(host, mounts={"/data": {**MOUNTS["/data"], "snapshot": True}})
    snapshot(host, name="old")
    backup = back_up(host)["path"]
    host.apply(**CONVERT)
    first = first_id(host)
    expected = as_planted(host, first)
    host.inside("a", "rm -r /tree /data/tree")
    snapshot(host, name="old", state="restored", stop_timeout=0)
    assert (first_id(host), without_times(listing(host, "a"))) == (first, expected)
    assert without_times(listing_at(host, DATA)) == expected
    assert not host.apply(**CONVERT)["changed"]

    for name, source in {"b": {"restore_from": backup}, "c": {"clone_from": "a/old"}}.items():
        own = {"name": name, **source, "unprivileged": True, "mounts": {"/data": {"source": f"/srv/test/{name}"}}}
        host.refused("without convert: true", **own)
        host.apply(**own, convert=True)
        assert (first_id(host, name), without_times(listing(host, name))) == (first, expected)
        assert without_times(listing_at(host, f"/srv/test/{name}")) == expected

    host.sh("chown 70000 /var/lib/lxc/a/berth-snapshots/old/rootfs/tree/owned")
    pid = host.pid("a")
    refused(
        host, "lxc_snapshot", "/tree/owned belongs to the uid 70000", containers=["a"], name="old", state="restored"
    )
    assert host.pid("a") == pid


@pytest.mark.matrix
def test_debian_with_postgresql_in_a_mount_is_converted_and_back(host):
    host.sh("mkdir -p /srv/test/root; tar -C /srv/test/root --numeric-owner -x", stdin=_postgresql())
    host.sh("cd /srv/test; mv root/var/lib/postgresql db; mkdir root/var/lib/postgresql")
    mounts = {"/var/lib/postgresql": {"source": "/srv/test/db", "convert": True}}
    db = {"name": "db", "mounts": mounts, "wait_for": {"command": "pg_isready"}}
    common = {"lxc.include": "/usr/share/lxc/config/common.conf"}
    host.apply(**db, template="none", directory="/srv/test/root", unprivileged=False, container_config=common)
    host.sh(f"{PSQL} -c 'CREATE TABLE ledger (id integer)' -c 'INSERT INTO ledger VALUES (1)'")
    postgres = int(host.inside("db", "id -u postgres"))
    for row, unprivileged in ((2, True), (3, False)):
        done = host.apply(**db, unprivileged=unprivileged, convert=True)
        assert done["actions"] == ["stopped", "converted", "configured", "started"]
        assert (first_id(host, "db") > 0) == unprivileged
        assert int(host.sh("stat -c %u /srv/test/db/*/main/PG_VERSION")) == first_id(host, "db") + postgres
        assert host.sh(f"{PSQL} -c 'INSERT INTO ledger VALUES ({row})' -c 'SELECT count(*) FROM ledger'") == str(row)
        if unprivileged:
            assert host.inside("db", "systemctl is-system-running --wait || systemctl --failed") == "running"
    assert host.sh("ls -A /srv/test").split() == ["db", "root"]


def _postgresql():
    return (image(POSTGRESQL) / "root.tar").read_bytes()
