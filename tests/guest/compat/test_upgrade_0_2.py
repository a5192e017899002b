"""Release 0.2.0 takes snapshots and backups and is killed in restores and moves. This code continues from there.

Only public modules and playbooks are used. One guest is both hosts of a move, with a container directory for each.
"""

import json
import signal

import lab
import pytest
from support import released
from support.copies import back_up, killed, refused, snapshot
from support.lxc_host import PRIVILEGED, QUICK, LxcHost
from support.trees import listing, plant

VERSION = "0.2.0"
STORED = released.FIXTURES / VERSION
SOURCE = "/srv/test/source"
# A callback plugin that kills the controller.
KILLER = """
import os, signal
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0

    def v2_playbook_on_task_start(self, task, is_conditional):
        if task.name == os.environ["KILL_BEFORE_TASK"]:
            os.kill(os.getpid(), signal.SIGKILL)
"""
# For each phase of a move, the task of the release's playbook that comes next.
NEXT_TASK = {
    "prepared": "Copy its files while it runs",
    "stopped": "Start and verify it on the target",
    "started": "Retire the source",
}


@pytest.fixture(scope="module")
def booted():
    with lab.running("copies-compat", "lxc-bookworm") as guest:
        yield LxcHost(guest)


@pytest.fixture
def host(booted):
    yield booted
    booted.wipe()


@pytest.fixture(scope="module")
def release(booted):
    return released.ReleasedGuest(booted, VERSION)


def create(release, **options):
    result = release.module("lxc_container_ext", {"name": "a", **QUICK, **options})
    assert not result.get("failed"), result


def snapshot_names(host):
    return [each["name"] for each in host.info("a")["snapshots"]]


def test_a_snapshot_and_a_backup_of_the_release_restore(host, release):
    create(release, ports=["8080:80"], mounts={"/data": {"source": "/srv/test/data", "create": True}})
    host.inside("a", "echo rows > /data/table")
    tree, config = plant(host, "a"), host.config("a")
    snapshot(release, name="v1")
    backup = back_up(release, mounts=True)["path"]
    assert host.info("a")["last_backup"]["path"] == backup

    host.inside("a", "rm -r /tree")
    snapshot(host, name="v1", state="restored", stop_timeout=0)
    assert (listing(host, "a"), host.config("a")) == (tree, config)

    snapshot(host, name="v1", state="absent")
    host.apply(name="a", state="absent", stop_timeout=0)
    host.sh("rm -r /srv/test/data")
    host.converge(name="a", restore_from=backup.rpartition("/")[0])
    assert (listing(host, "a"), host.inside("a", "cat /data/table")) == (tree, "rows")
    assert (host.info("a")["ports"], host.codes("a")) == (["8080:80"], PRIVILEGED)


@pytest.mark.parametrize(
    "tarball", ["backups/db-20261230T045717Z.tar.gz", "backups/db-20261230T045719Z.tar.zst", "archives/db.tar.tgz"]
)
def test_a_frozen_tarball_restores(host, tarball):
    host.write(f"/srv/test/{tarball}", (STORED / tarball).read_bytes())
    host.sh("rm -rf /srv/db" if tarball.startswith("backups") else "mkdir -p /srv/db")
    host.apply(name="db", restore_from=f"/srv/test/{tarball}", state="stopped")
    found = host.sh("cd /var/lib/lxc/db; cat extra.conf rootfs/srv/link; stat -c '%u:%g %a' rootfs/srv/note")
    assert found.splitlines() == ["lxc.environment = EXTRA=1", "second", "1234:33 640"]
    assert host.lines("db", "lxc.net.0.hwaddr") == ["00:16:3e:a2:e4:46"]
    if tarball.startswith("backups"):
        assert (host.read("/srv/db/table"), host.info("db")["ports"]) == ("rows\n", ["5432:5432"])


@pytest.mark.parametrize("goal", ["finished", "undone"])
def test_a_restore_that_was_killed_in_the_release(host, release, goal):
    create(release, container_command="echo old > /data")
    snapshot(release, name="v1")
    host.inside("a", "echo new > /data")
    config, task = host.config("a"), {"state": "restored", "stop_timeout": 0}
    killed(release, "lxc_snapshot", {"containers": "a", "name": "v1", **task}, program="rsync", pattern="*--checksum*")
    host.wait_for("flock -n /run/berth/lxc/a-*.lock true")

    _v1, old_state = snapshot_names(host)
    assert host.codes("a") == ["held", *PRIVILEGED]
    host.refused(old_state, name="a")
    refused(host, "lxc_snapshot", "cannot be removed", containers="a", name=old_state, state="absent")
    snapshot(host, name="v1" if goal == "finished" else old_state, **task)
    assert host.inside("a", "cat /data") == ("old" if goal == "finished" else "new")
    assert (host.config("a"), host.codes("a")) == (config, PRIVILEGED)


@pytest.fixture
def move(host, tmp_path):
    other = {"ansible_host": host.name, **host.host_vars}
    (tmp_path / "other.json").write_text(json.dumps({"all": {"hosts": {"other": other}}}))

    def run(env, **variables):
        given = {"container": "a", "from": host.name, "to": "other", "lxc_path": SOURCE, "stop_timeout": 0, **variables}
        extra = json.dumps({"ansible_become": False, **{f"berth_move_{name}": value for name, value in given.items()}})
        return host.playbook("berth.containers.move", "-i", str(tmp_path / "other.json"), "-e", extra, env=env)

    return run


@pytest.fixture
def interrupted_move(host, release, move, tmp_path, request):
    """Kills the release's playbook after a phase, and returns the listing of the container's files."""
    create(release, lxc_path=SOURCE, autostart=True, ports=["7000:80"])
    tree = plant(host, "a", SOURCE)
    (tmp_path / "callbacks").mkdir()
    (tmp_path / "callbacks/killer.py").write_text(KILLER)
    env = {
        "ANSIBLE_COLLECTIONS_PATH": released.install(tmp_path / "release", VERSION),
        "ANSIBLE_CALLBACK_PLUGINS": str(tmp_path / "callbacks"),
        "ANSIBLE_VERBOSITY": "2",
        "KILL_BEFORE_TASK": NEXT_TASK[request.param],
    }
    done = move(env)
    assert (done.returncode, f"task path: {tmp_path}/release/" in done.stdout) == (-signal.SIGKILL, True), done.stdout
    assert host.succeeds("test -e /var/lib/lxc/a/berth-move.json")
    assert host.succeeds(f"test -e {SOURCE}/a/berth-move.json") == (request.param != "prepared")
    assert (host.state("a") == "RUNNING") == (request.param == "started")
    return tree


def published(done, host):
    stats = json.loads(done.stdout.partition("\tRUN: ")[2])["berth_move"][host.name]
    assert released.lost_stats("move", stats) == set()
    return stats


def outline(found):
    return found["state"], found["autostart"], found["ports"], [finding["code"] for finding in found["findings"]]


@pytest.mark.parametrize(
    "interrupted_move", [pytest.param("prepared", marks=pytest.mark.matrix), "stopped", "started"], indirect=True
)
def test_a_move_that_was_killed_in_the_release_is_finished(host, move, interrupted_move):
    done = move(released.SHOW_STATS)
    assert (done.returncode, published(done, host)["status"]) == (0, "moved"), done.stdout
    assert listing(host, "a") == interrupted_move
    assert outline(host.info("a")) == ("running", True, ["7000:80"], PRIVILEGED)
    assert outline(host.info("a", lxc_path=SOURCE)) == ("stopped", False, [], ["held", *PRIVILEGED])
    assert not host.succeeds(f"lxc-start -P {SOURCE} -n a")


@pytest.mark.parametrize("interrupted_move", ["stopped"], indirect=True)
def test_a_move_that_was_killed_in_the_release_is_undone_if_the_target_fails(host, move, interrupted_move):
    done = move(released.SHOW_STATS, verify_command="false", verify_timeout=1)
    assert (done.returncode, published(done, host)["status"]) == (2, "failed"), done.stdout
    assert listing(host, "a", SOURCE) == interrupted_move
    assert outline(host.info("a", lxc_path=SOURCE)) == ("running", True, ["7000:80"], PRIVILEGED)
    assert host.sh(f"ls /var/lib/lxc; find {SOURCE}/a -maxdepth 1 -name berth-move.json") == ""


def test_the_frozen_network_settings_give_the_same_bridge_units(host):
    """But for the lines that isolate a bridge. Other arguments would restart the bridge's DHCP and DNS server."""
    host.write("/etc/lxc/berth-network.json", (STORED / "host/berth-network.json").read_bytes())
    result = host.module("lxc_host_settings", {"domain": "lxc"})
    assert not result.get("failed"), result
    for unit in ("berth-bridge-backend.service", "berth-bridge-dmz.service"):
        text = host.sh(f"grep -v '^ExecStartPre=tc ' /etc/systemd/system/{unit}")
        assert f"{text}\n" == (STORED / "host" / unit).read_text()
