"""Listing, restoring, single files and drills, from a directory and from a repository."""

import json
import re

import lab
import pytest
from support.copies import DEST, killed, refused, run, snapshot
from support.lxc_host import QUICK
from support.released import FIXTURES, ReleasedGuest
from support.restic import KEY, with_restic
from support.restores import NEW_LXC_PATH, play

matrix = pytest.mark.matrix
FAST = {**QUICK, "stop_timeout": 0}
MOUNTS = {"/data": {"source": "/srv/test/data", "create": True}}
OUT = "/srv/test/out"
STORES = {"directory": {"dest": DEST}, "repository": {"repository": "/srv/test/repository", "password_file": KEY}}


class Site:
    """A host, and where its backups are."""

    def __init__(self, host, store):
        self.host, self.store = host, store
        self.variables = {f"berth_backup_{name}": value for name, value in store.items()}

    def back_up(self, **options):
        init = {"init": True} if "repository" in self.store else {}
        return run(self.host, "lxc_backup", **self.store, **init, **options)["backups"]

    def options(self, containers, **options):
        return {**self.store, "containers": containers, "stop_timeout": 0, **options}

    def restore(self, containers="a", *, check=False, **options):
        return run(self.host, "_lxc_restore", check=check, **self.options(containers, **options))

    def one(self, containers="a", **options):
        (entry,) = self.restore(containers, **options)["containers"]
        return entry

    def refused(self, pattern, containers="a", **options):
        before = self.host.snapshot()
        result = refused(self.host, "_lxc_restore", pattern, **self.options(containers, **options))
        assert (result["changed"], self.host.snapshot()) == (False, before)

    def write(self, text, name="a"):
        self.host.inside(name, f"echo {text} > /etc/note; echo {text} > /data/note")

    def notes(self, name="a"):
        return self.host.inside(name, "cat /etc/note /data/note").split()

    def leftovers(self):
        return self.host.sh(
            "find /var/lib/lxc /srv/test /var/tmp -maxdepth 2 -name '.berth-[wr]*'; pgrep -ax 'tar|restic' || :"
        )


@pytest.fixture(params=["directory", pytest.param("repository", marks=[matrix, pytest.mark.restic])])
def site(request, host):
    if request.param == "repository" and not host.succeeds(f"test -e {KEY}"):
        with_restic(host)
    return Site(host, STORES[request.param])


@pytest.fixture
def directory(host):
    return Site(host, STORES["directory"])


def backed_up(site, text="monday", **options):
    site.host.apply(name="a", **FAST, mounts=MOUNTS, **options)
    site.write(text)
    return site.back_up()[0]


def record(host, name="a"):
    return json.loads(host.read(f"/var/lib/lxc/{name}/berth.json"))


def test_a_replace_goes_back_to_a_time_and_can_be_taken_back(site):
    host = site.host
    backed_up(site)
    host.inside("a", "sleep 1")
    site.write("tuesday")
    site.back_up(verify="boot")
    site.write("today")
    listing = site.restore([])
    monday, tuesday = listing["backups"]
    assert (listing["changed"], monday["verified"], tuesday["verified"]) == (False, "read", "boot")
    assert (monday["container"], monday["host"], monday["size"] > 0) == ("a", host.sh("uname -n"), True)

    site.refused("the container exists; set replace=true")
    site.refused("no backup is from 2001-01-01T23:59:59Z or earlier", replace=True, at="2001-01-01Z")
    predicted = site.one(replace=True, at=monday["time"], check=True)
    assert (predicted["backup"], predicted["changed"], site.notes()) == (monday, True, ["today", "today"])
    first = site.one(replace=True, at=monday["time"])
    assert site.notes() == ["monday", "monday"]
    site.one(replace=True, at=tuesday["id"][:8] or tuesday["backup"])
    assert site.notes() == ["tuesday", "tuesday"]
    snapshot(host, name=first["old_state"], state="restored", stop_timeout=0)
    assert (site.notes(), site.leftovers()) == (["today", "today"], "")


def test_files_arrive_harmless_and_overwrite_nothing(site):
    host = site.host
    host.apply(name="a", **FAST, mounts=MOUNTS, unprivileged=False)
    site.write("monday")
    host.inside(
        "a",
        "mkdir /app; cd /app; cp /bin/busybox su; chmod 6755 su; ln su /aaa; ln -s /etc/note link; "
        "ln -s ../../../../etc up; ln -s . here; ln -s here/../.. around; ln -s /data /app/data; echo x > 'a,[b]'",
    )
    capability = "b'\\x01\\0\\0\\x02\\x80' + bytes(15)"
    script = f"import os; os.setxattr('su', 'security.capability', {capability})"
    host.sh("cd /var/lib/lxc/a/rootfs/app; python3", stdin=script)
    site.back_up()
    site.write("today")

    for check in (True, False):
        result = host.module("_lxc_restore", site.options("a", paths=["/etc/note", "/etc/none"], to=OUT), check=check)
        assert re.search("could not restore .*/etc/none", result["msg"]), result
    paths = ["/etc/note", "/data/note", "/app"]
    assert site.one(paths=paths, to=OUT, check=True)["changed"]
    assert not host.succeeds(f"test -e {OUT}")
    done = site.one(paths=paths, to=OUT)
    assert host.sh(f"cd {OUT}; cat etc/note data/note app/link app/data/note").split() == ["monday"] * 4
    assert host.sh(f"cd {OUT}; stat -c %a . app/su; ls -A . etc").split() == [
        "700",
        "755",
        ".:",
        "app",
        "data",
        "etc",
        "etc:",
        "note",
    ]
    assert host.sh(f"cd {OUT}/app; realpath up around here").split() == [f"{OUT}/etc", OUT, f"{OUT}/app"]
    assert host.sh(f"python3 -c \"import os; print(os.listxattr('{OUT}/app/su'))\"") == "[]"
    assert "/app/around (a symlink" in done["disarmed"]
    assert not site.one(paths=[*paths, "/app/a,[b]"], to=OUT)["changed"]

    host.sh(f"cd {OUT}; echo mine > etc/note; rm data/note")
    site.refused(f"would overwrite {OUT}/etc/note", paths=paths, to=OUT)
    assert host.sh(f"cd {OUT}; cat etc/note; ls data") == "mine"
    site.one(paths=paths, to=OUT, replace=True)
    assert host.sh(f"cd {OUT}; cat etc/note data/note").split() == ["monday"] * 2
    assert (site.notes(), site.leftovers()) == (["today", "today"], "")


@matrix
def test_files_are_written_through_no_symlink_and_into_no_container(site):
    host = site.host
    host.apply(
        name="a", **FAST, mounts={**MOUNTS, "/big": {"source": "/srv/test/big", "create": True, "backup": False}}
    )
    site.write("monday")
    host.inside("a", "ln -s /etc /link; ln /etc/note /zzz")
    site.back_up()
    host.sh(f"mkdir -p {OUT} /srv/test/other; ln -s ../other {OUT}/etc")
    site.refused(f"{OUT}/etc is in the way", paths="/etc/note", to=OUT, replace=True)
    site.refused("/link/passwd", paths="/link/passwd", to=OUT)
    site.refused("lacks the mount /big: it has backup: false", paths="/big/x", to=OUT)
    site.refused("which the container a uses", paths="/etc/note", to="/srv/test/data/out")
    site.refused("where others than root can write", paths="/etc/note", to="/tmp")
    assert host.sh("ls /srv/test/other") == ""
    for link in ("/etc/note", "/zzz"):  # one of the two is stored as a hard link to the other
        site.one("*", paths=link, to=f"{OUT}/new")
    assert host.sh(f"cd {OUT}/new/a; cat etc/note zzz").split() == ["monday"] * 2
    whole = site.restore(paths="/", to=f"{OUT}/whole")
    assert whole["warnings"] == ["container a: the backup lacks the mount /big: it has backup: false"]
    assert host.sh(f"cat {OUT}/whole/data/note {OUT}/whole/link/note").split() == ["monday"] * 2


@matrix
def test_a_drill_tests_the_backup_and_touches_nothing(site):
    host = site.host
    backed_up(site)
    site.write("today")
    before, listed = host.snapshot(), [{"name": "a", "backup": {"verify_command": "grep monday /data/note"}}]
    assert "seconds" not in site.one(drill=True, check=True)
    done = site.one(drill=True, listed=listed, verify_command="false")
    assert (done["changed"], done["tested_by"], done["seconds"] > done["unpack_seconds"]) == (
        False,
        "verify_command",
        True,
    )
    site.refused("verify_command", drill=True, verify_command="grep today /data/note", verify_timeout=2)
    assert (host.snapshot(), site.notes(), site.leftovers()) == (before, ["today", "today"], "")
    host.apply(name="a", state="absent", stop_timeout=0)
    assert site.one(drill=True, listed=listed)["seconds"]
    assert host.sh("ls -A /var/lib/lxc | grep -v moved || :") == ""


@matrix
@pytest.mark.parametrize(
    "moment",
    [
        {"program": "cp", "pattern": "*--target-directory=*restore*"},
        {"program": "lxc-stop", "condition": '/usr/bin/lxc-stop "$@"'},
        {"program": "rsync", "pattern": "*--checksum*", "condition": '/usr/bin/rsync "$@"'},
    ],
    ids=["unpacked", "stopped", "half-written"],
)
def test_a_killed_replace_loses_nothing(site, moment):
    host = site.host
    host.write("/var/lib/lxc/hook", "#!/bin/sh\n", 0o755)
    host.apply(name="a", **FAST, state="stopped")
    host.sh("mv /var/lib/lxc/hook /var/lib/lxc/a/hook")
    backed_up(site, container_config={"lxc.hook.pre-start": "/var/lib/lxc/a/hook"})
    site.write("today")
    killed(host, "_lxc_restore", site.options("a", replace=True), **moment)
    host.wait_for("! systemctl list-units --no-legend 'berth-guardian-*' | grep -q running")
    if moment["program"] == "rsync":
        assert not host.succeeds("lxc-start -n a")
        site.refused("the container is held", "*")
    else:
        assert site.notes() == ["today", "today"]
    assert site.leftovers() == ""
    done = site.one(replace=True)
    assert site.notes() == ["monday", "monday"]
    snapshot(host, name=done["old_state"], state="restored", stop_timeout=0)
    assert site.notes() == ["today", "today"]


@matrix
def test_a_backup_that_does_not_start_is_rolled_back(site):
    host = site.host
    host.apply(name="a", **FAST, mounts=MOUNTS)
    site.write("monday")
    host.inside("a", "mv /sbin/init /sbin/away")
    site.back_up()
    host.inside("a", "mv /sbin/away /sbin/init")
    site.write("today")
    refused(host, "_lxc_restore", "The container is as it was before", **site.options("a", replace=True))
    assert (site.notes(), site.leftovers(), host.info("a")["snapshots"]) == (["today", "today"], "", [])


@matrix
def test_a_damaged_backup_stops_no_container(directory):
    host, path = directory.host, backed_up(directory)["path"]
    pid = host.pid("a")
    host.sh(f"truncate -s -2000 {path}")
    directory.refused("could not unpack|truncated", replace=True)
    host.sh(f"truncate -s 20 {path}")
    assert "truncated" in directory.restore([])["backups"][0]["error"]
    directory.refused("truncated.*Choose a backup with at", replace=True)
    assert host.pid("a") == pid


@matrix
def test_a_mount_that_another_container_uses_is_not_replaced(directory):
    backed_up(directory)
    directory.write("today")
    directory.host.apply(name="b", **FAST, mounts=MOUNTS, state="stopped")
    directory.refused("the container b uses /srv/test/data", replace=True)
    directory.refused("skip_mounts names /date, but .* are: /data", replace=True, skip_mounts="/date")
    directory.one(replace=True, skip_mounts="/data")
    assert directory.notes() == ["monday", "today"]


@matrix
def test_either_order_brings_a_wiped_host_back(site):
    host = site.host
    entries = [{"name": "a", "mounts": MOUNTS}, {"name": "scratch"}]
    listed = [{"name": "a"}, {"name": "scratch", "backup": {"enabled": False}}]
    options = {"listed": listed, "definitions": {"containers": entries, "defaults": FAST}}
    backed_up(site)
    identity = record(host)["id"], host.lines("a", "lxc.net.0.hwaddr")

    def remove(sources="/srv/test/data"):
        host.apply(containers=entries, state="absent", stop_timeout=0)
        host.sh(f"rm -rf {sources}")

    def wipe(**options):
        remove(**options)
        host.sh(NEW_LXC_PATH)

    def is_back():
        return (site.notes(), (record(host)["id"], host.lines("a", "lxc.net.0.hwaddr"))) == (["monday"] * 2, identity)

    remove()  # and created again on purpose, on a host that was never wiped
    host.apply(containers=entries, **FAST)
    site.refused("was created anew and lacks the backup's data", "*", **options)

    wipe()
    assert site.restore("*", check=True, **options)["changed"]
    assert host.state("a") == ""
    assert [each["work"] for each in site.restore("*", **options)["containers"]] == ["create", ""]
    host.apply(containers=entries, **FAST)
    assert is_back()
    assert not site.restore("*", **options)["changed"]

    wipe()
    host.apply(containers=entries, **FAST)
    site.refused("was created anew and lacks the backup's data", **options)
    assert [each["work"] for each in site.restore("*", **options)["containers"]] == ["replace", ""]
    assert is_back()
    assert not site.restore("*", **options)["changed"]

    wipe(sources="")  # the disk with the data has survived
    host.sh("sleep 1")
    host.apply(containers=entries, **FAST)
    site.refused("/srv/test/data has files from before", "*", **options)

    wipe()
    host.apply(containers=entries, **FAST)
    (good,) = site.restore([])["backups"]
    site.back_up(listed=listed, keep_last=1)  # the night comes before the restore
    site.refused(f"the last backup of the container before is {good['backup']}", "*", **options)
    remove()
    result = host.attempt(name="a", restore_from=site.store.get("dest", site.store), stop_timeout=0)
    assert f"the container before is {good['backup']}" in " ".join(result["warnings"])
    site.one(replace=True, at=good["backup"], **options)
    assert is_back()
    assert not site.restore("*", **options)["changed"]


@matrix
def test_a_backup_of_a_privileged_container_gets_the_ids_of_today(site):
    host = site.host
    backed_up(site, unprivileged=False)
    host.apply(name="a", state="absent", stop_timeout=0)
    host.sh("rm -r /srv/test/data")
    host.apply(name="a", **FAST, mounts=MOUNTS, unprivileged=True)
    id_map = host.lines("a", "lxc.idmap")
    site.one(replace=True)
    assert (host.lines("a", "lxc.idmap"), site.notes()) == (id_map, ["monday", "monday"])
    assert host.inside("a", "stat -c %u /etc/note /data/note /data /").split() == ["0"] * 4


@matrix
def test_the_backups_of_release_0_2(directory):
    host, release = directory.host, ReleasedGuest(directory.host, "0.2.0")
    run(release, "lxc_container_ext", name="a", **FAST, mounts=MOUNTS)
    directory.write("monday")
    run(release, "lxc_backup", dest=DEST, mounts=True)
    directory.write("today")
    assert directory.one(drill=True, verify_command="grep monday /data/note")["seconds"]
    directory.one(paths="/etc/note,/data/note", to=OUT)
    assert host.sh(f"cat {OUT}/etc/note {OUT}/data/note").split() == ["monday"] * 2
    (old,) = directory.restore([])["backups"]
    directory.back_up()
    own = record(host)["id"]
    directory.one(replace=True, at=old["backup"])
    assert (directory.notes(), record(host)["id"]) == (["monday", "monday"], own)
    host.apply(name="a", state="absent", stop_timeout=0)
    host.sh("rm -r /srv/test/data")
    assert directory.one(at=old["time"])["work"] == "create"
    assert directory.notes() == ["monday", "monday"]

    stored = sorted((FIXTURES / "0.2.0/backups").iterdir())
    for path in stored:
        host.write(f"{DEST}/{path.name}", path.read_bytes())
    assert [each["backup"] for each in directory.restore("db", list=True)["backups"]] == [each.name for each in stored]
    for path in stored:
        directory.one("db", at=path.name, paths="/srv/note", to=f"{OUT}/{path.name}")
        assert host.read(f"{OUT}/{path.name}/srv/note")


@matrix
def test_the_playbooks_follow_each_policy(directory):
    host = directory.host
    own = {"dest": "/srv/test/own", "verify": "boot", "verify_command": "KEY=hunter22 grep monday /data/note"}
    variables = {
        **directory.variables,
        "lxc_container_defaults": {**FAST, "backup": {"keep_last": 1}},
        "lxc_container_profiles": {"db": {"backup": own}},
        "lxc_container_list": [
            {"name": "a", "profile": "db", "mounts": MOUNTS, "groups": ["databases"]},
            {"name": "b", "backup": {"enabled": False}},
        ],
    }
    assert host.playbook("berth.containers.provision", variables={**variables, "ansible_become": False}).returncode == 0
    directory.write("monday")
    night = play(host, "backup", variables, "-vvv", status="backed_up")
    assert [(each["verified"], each["path"][:13]) for each in night["backups"]] == [("boot", "/srv/test/own"), ("", "")]
    assert host.module("lxc_container_info", {"name": "b", "backup_max_age": "1h"})["containers"][0]["problems"] == []

    listing = play(host, "restore", variables, status="listed")
    assert f"listed: 1 backup in {DEST}, /srv/test/own" in listing["stdout"]
    drilled = play(host, "restore", variables, "-vvv", status="drilled", containers="*", drill="true")
    assert "started, and passed verify_command" in drilled["stdout"]
    assert "hunter22" not in night["stdout"] + drilled["stdout"] + host.sh("journalctl --sync; journalctl -o export")
    refusal = play(host, "restore", variables, status="failed", containers=f"a.{host.name}")
    assert "set berth_restore_replace=true" in refusal["msg"]
    host.apply(name="a", state="absent", stop_timeout=0)
    host.sh("rm -r /srv/test/data")
    play(host, "restore", variables, "--check", status="would_restore", containers="*")
    play(host, "restore", variables, status="restored", containers="a", at=listing["backups"][0]["time"])
    assert directory.notes() == ["monday", "monday"]


@matrix
def test_a_refused_container_does_not_hold_the_others_back(directory):
    host = directory.host
    host.apply(containers=[{"name": "a"}, {"name": "b"}], **FAST, state="stopped")
    directory.back_up()
    host.apply(containers=[{"name": "a"}, {"name": "b"}], state="absent")
    definitions = {"containers": [{"name": "a", "limits": {"memory": "much"}}], "defaults": {"state": "stopped"}}
    result = refused(
        host, "_lxc_restore", "^container 'a': limits.memory", **directory.options("*", definitions=definitions)
    )
    assert (result["changed"], host.state("a"), host.state("b")) == (True, "", "STOPPED")


@matrix
def test_check_mode_passes_on_a_bare_host():
    variables = {f"berth_backup_{name}": value for name, value in STORES["repository"].items()}
    with lab.running("bare", "bare-bookworm") as guest:
        stats = play(
            guest,
            "restore",
            {**variables, "lxc_container_list": [{"name": "a"}]},
            "--check",
            status="ok",
            containers="*",
        )
        assert "until restic is installed" in stats["stdout"]
        assert not guest.succeeds("command -v restic || command -v lxc-start")
