"""Cleanup against real LXC."""

import json
import shlex
import subprocess

import lab
import pytest
from lab.leaks import MOUNTS, define, directories, make, names, order, start_caller

RESET = f"""
touch /run/gate.open
for try in $(seq 100); do
  pids=$(pgrep -xf '/bin/busybox sleep 2147483647|/usr/bin/python3 /srv/caller.py .*|.lxc monitor. .*') || break
  kill -9 $pids; sleep 0.1
done
systemctl stop 'test-*'; systemctl reset-failed
rm -rf /var/lib/lxc/* /etc/lxc/lxc.conf /run/gate*
find {MOUNTS} -depth -type d \\( -path '*/lxc' -o -path '*/lxc[./]*' -o -path '*/custom*' \\) -delete
"""
GATE = "#!/bin/sh\ntouch /run/gate.reached\nuntil test -e /run/gate.open; do sleep 0.1; done\n"
PROXMOX = """\
lxc.cgroup.dir.monitor = lxc.monitor/100
lxc.cgroup.dir.container = lxc/100
lxc.cgroup.dir.container.inner = ns
"""
# Half the starts go through liblxc in this process, which leaks; the other half through lxc-start.
CHURN = """\
import json, subprocess, lxc
failures = []
for cycle in range(200):
    container = lxc.Container(("web", "web-1")[cycle // 2 % 2])
    started = container.start() if cycle % 2 else not subprocess.call(["lxc-start", container.name])
    placed = started and "/lxc.payload." in open(f"/proc/{container.init_pid}/cgroup").read()
    if not (placed and container.stop() and container.wait("STOPPED", 60)):
        failures.append(cycle)
print(json.dumps({"cycles": cycle + 1, "failures": failures}))
"""
LOOP = """\
import json, os
from ansible_collections.berth.containers.plugins.modules.cgroup_cleanup import clean, owners
totals = {"runs": 0, "removed": 0, "moved": 0, "errors": []}
while not os.path.exists("/run/gate.done"):
    result = clean([owners("lxc")], move=True, exclude=[], limit=100, check_mode=False)
    totals["runs"] += 1
    totals["removed"] += result["summary"]["removed"]
    totals["moved"] += result["summary"]["moved"]
    totals["errors"] += [result["msg"]] if result.get("failed") else []
print(json.dumps(totals))
"""


def cleanup(guest, *, check=False, **options):
    result = guest.module("cgroup_cleanup", options, check=check)
    assert not result.get("failed"), result
    return result


def reasons(result):
    return {entry["name"]: entry["reason"] for entry in result["kept"]}


def cgroups_of_threads(guest, pid):
    return set(guest.sh(f"cat /proc/{pid}/task/*/cgroup | cut -d: -f3").split())


def leak(guest, *containers, as_child=False):
    define(guest, *containers)
    caller = start_caller(guest, "test-driver", as_child=as_child)
    for name in containers:
        order(guest, "test-driver", "start", name)
        order(guest, "test-driver", "stop", name)
    return caller


def occupy(guest, path, unit="test-occupant", mounts=MOUNTS):
    pid = guest.sh(f"systemd-run -q --unit={unit} sleep infinity; systemctl show --value -p MainPID {unit}")
    takers = f"for m in {mounts}; do test -e $m/cpuset.cpus -a -e $m/tasks || echo $m; done"
    guest.sh(f"for mount in $({takers}); do echo {pid} > $mount/{path}/cgroup.procs; done")
    return int(pid)


def start_until_gate(guest, name, *options):
    guest.write("/srv/gate", GATE, 0o755)
    guest.sh(f"systemd-run -q --unit=test-start lxc-start -F -n {name} {shlex.join(options)}")
    guest.wait_for("test -e /run/gate.reached")


class Host:
    """A class of tests has a guest of its own, so that one VM runs at a time."""

    image, cgroups = "lxc-bookworm", "v2"

    @pytest.fixture(scope="class")
    @classmethod
    def booted(cls):
        with lab.running("cleanup", cls.image, cgroups=cls.cgroups) as guest:
            yield guest

    @pytest.fixture
    def guest(self, booted):
        yield booted
        booted.run(RESET)


class TheLeak(Host):
    @pytest.mark.parametrize("as_child", [False, True], ids=["main-process", "plugin"])
    def test_a_real_callers_leak_is_reported_then_freed(self, guest, as_child):
        caller = leak(guest, "joba", "jobb", "jobc", as_child=as_child)
        threads = guest.sh(f"ls /proc/{caller}/task")
        empty = directories(guest, "lxc.monitor.joba", "lxc.monitor.jobb")
        before = directories(guest, "lxc.monitor.*")
        assert len(threads.split()) == 4
        assert "/lxc.monitor.jobc" in cgroups_of_threads(guest, caller)

        predicted = cleanup(guest, check=True)
        assert directories(guest, "lxc.monitor.*") == before
        real = cleanup(guest)
        assert [real[key] for key in ("changed", "removed", "pinned", "diff")] == [
            predicted[key] for key in ("changed", "removed", "pinned", "diff")
        ]
        assert names(real["removed"]) == ["lxc.monitor.joba", "lxc.monitor.jobb"]
        assert {path for entry in real["removed"] for path in entry["paths"]} == empty
        assert directories(guest, "lxc.monitor.*") == before - empty
        assert [(entry["name"], entry["processes"]) for entry in real["pinned"]] == [
            ("lxc.monitor.jobc", [{"pid": caller, "name": "python3", "unit": "test-driver.service"}])
        ]

        predicted = cleanup(guest, pinned="move", check=True)
        assert "/lxc.monitor.jobc" in cgroups_of_threads(guest, caller)
        real = cleanup(guest, pinned="move")
        assert real["removed"] == predicted["removed"]
        assert [real["summary"][key] for key in ("removed", "moved", "pinned")] == [1, 1, 0]
        assert directories(guest, "lxc.monitor.*") == set()
        assert guest.sh(f"ls /proc/{caller}/task") == threads
        assert cgroups_of_threads(guest, caller) - {"/", "/system.slice"} == {"/system.slice/test-driver.service"}
        assert not cleanup(guest, pinned="move")["changed"]
        guest.sh("systemctl stop test-driver")
        guest.wait_for(f"! test -e /proc/{caller}", 30)

    def test_web_and_web_1_keep_their_cgroups_while_web_2_goes(self, guest):
        leak(guest, "web-2")
        define(guest, "web", "web-1")
        order(guest, "test-driver", "start", "web")
        order(guest, "test-driver", "start", "web-1")
        live = directories(guest, "lxc.*.web", "lxc.*.web-1")
        result = cleanup(guest, pinned="move")
        assert names(result["removed"]) == ["lxc.monitor.web-2"]
        assert names(result["kept"]) == ["lxc.monitor.web", "lxc.monitor.web-1", "lxc.payload.web", "lxc.payload.web-1"]
        assert directories(guest, "lxc.*.web*") == live
        assert guest.sh("lxc-ls --running -1").split() == ["web", "web-1"]

    def test_a_starting_container_keeps_all_of_its_name_until_it_runs(self, guest):
        define(guest, "web", config="lxc.hook.pre-start = /srv/gate\n")
        make(guest, "lxc.monitor.web", "lxc.payload.web-1", "lxc.monitor.other")
        start_until_gate(guest, "web")
        result = cleanup(guest)
        assert names(result["removed"]) == ["lxc.monitor.other"]
        assert "starting" in reasons(result)["lxc.payload.web-1"]
        guest.sh("touch /run/gate.open; lxc-wait -n web -s RUNNING -t 120")
        result = cleanup(guest)
        assert names(result["removed"]) == ["lxc.monitor.web", "lxc.payload.web-1"]
        assert names(result["kept"]) == ["lxc.monitor.web-1", "lxc.payload.web"]


class Controllers(Host):
    def test_a_process_in_one_hierarchy_saves_the_others(self, guest):
        make(guest, "lxc.payload.half/sub", "lxc.monitor.half")
        before = directories(guest, "lxc.*.half*")
        occupy(guest, "lxc.payload.half/sub", mounts=f"$(echo {MOUNTS} | cut -d' ' -f1)")
        assert not cleanup(guest, pinned="move")["changed"]
        assert directories(guest, "lxc.*.half*") == before

    def test_page_cache_does_not_leave_dying_cgroups(self, guest):
        def charge(prefix):
            guest.sh(
                "cd /sys/fs/cgroup; test ! -d memory || cd memory\n"
                f"for n in $(seq 20); do mkdir {prefix}$n\n"
                f'sh -c "echo 0 > {prefix}$n/cgroup.procs; exec busybox dd if=/dev/zero of=/srv/{prefix}$n bs=64k'
                ' count=16 conv=fsync"; done'
            )

        def cached():
            return int(guest.sh("fincore -bno RES /srv/lxc.monitor.c* | awk '{sum += $1} END {print sum}'"))

        before = cleanup(guest)["summary"]["dying"]
        charge("custom")
        guest.sh(f"find {MOUNTS} -maxdepth 1 -name 'custom*' -delete")
        assert cleanup(guest)["summary"]["dying"] >= max(20, before)
        charge("lxc.monitor.c")
        assert cached() == 20 * 2**20
        assert cleanup(guest)["summary"]["removed"] == 20
        assert cached() < 2**20


class Everything(TheLeak):
    @pytest.mark.matrix
    def test_200_starts_and_stops_succeed_while_cleanup_loops(self, guest):
        define(guest, "web", "web-1")
        guest.write("/srv/churn.py", CHURN)
        # One process that runs the module over and over is a far tighter loop than one process a run.
        guest.write("/srv/loop.py", LOOP)
        python = guest.module_command("cgroup_cleanup").partition(" -m ")[0]
        with subprocess.Popen(guest.ssh(f"{python} /srv/loop.py"), stdout=subprocess.PIPE) as loop:
            try:
                failures = guest.sh("systemd-run -qP --wait --unit=test-churn python3 /srv/churn.py", timeout=1500)
            finally:
                guest.sh("touch /run/gate.done")
            totals = json.loads(loop.communicate(timeout=120)[0])
        print(totals)
        assert json.loads(failures) == {"cycles": 200, "failures": []}
        assert totals["errors"] == []
        assert totals["runs"] > 20
        assert totals["removed"] > 50

    def test_containers_that_lxc_ls_misses_are_alive(self, guest):
        long_name = "task-" + "x" * 100
        define(guest, "frozen", "broken", "netns", long_name)
        define(guest, "elsewhere", lxc_path="/srv/other path")
        guest.sh(
            "lxc-start frozen; lxc-freeze frozen; lxc-start broken\n"
            "echo 'lxc.network.type = veth' >> /var/lib/lxc/broken/config\n"
            f"lxc-start -P '/srv/other path/' elsewhere; unshare -n lxc-start netns\n"
            f"systemd-run -q --unit=test-fg -p KillSignal=KILL lxc-start -F {long_name}\n"
            f"lxc-wait -n {long_name} -s RUNNING -t 120"
        )
        make(guest, "lxc.payload.broken/lxc.monitor.nested", "lxc.monitor.dead")
        result = cleanup(guest, pinned="move")
        assert names(result["removed"]) == ["lxc.monitor.dead"]
        assert [entry["doubt"] for entry in result["kept"]] == [False] * 10
        assert directories(guest, "lxc.monitor.nested")

    def test_a_starting_container_without_a_name_keeps_everything(self, guest):
        name = "task-" + "x" * 100
        define(guest, name, config="lxc.hook.pre-start = /srv/gate\n")
        make(guest, "lxc.monitor.any")
        start_until_gate(guest, name)
        result = cleanup(guest)
        guest.sh(f"touch /run/gate.open; lxc-wait -n {name} -s RUNNING -t 120; lxc-stop -k {name}")
        assert "with an unknown name" in reasons(result)["lxc.monitor.any"]
        assert result["warnings"]

    def test_a_caller_that_is_starting_a_container_is_not_moved(self, guest):
        caller = leak(guest, "old")
        define(guest, "new", config="lxc.hook.pre-start = /srv/gate\n")
        guest.write("/srv/gate", GATE, 0o755)
        guest.sh("echo start new > /run/test-driver.in")
        guest.wait_for("test -e /run/gate.reached")
        result = cleanup(guest, pinned="move")
        assert guest.sh("touch /run/gate.open; cat /run/test-driver.out") == "True"
        assert not result["changed"]
        why = {process["pid"]: process.get("reason") for process in result["pinned"][0]["processes"]}
        assert why[caller] == "the process is starting or monitoring a container"
        assert "the process is an LXC monitor" in why.values()

    def test_every_layout(self, guest):
        define(guest, "grouped", config="lxc.cgroup.dir = lxc/group\n")
        define(guest, "100", config=PROXMOX)
        define(guest, "own", config="lxc.cgroup.dir.monitor = custom/m\r\nlxc.cgroup.dir.container='custom/c'")
        guest.sh("lxc-start 100; lxc-start grouped")
        dead = ["custom/c", "custom/m", "lxc.monitor/101", "lxc.monitor/three", "lxc.payload/three", "lxc/101"]
        make(guest, *dead, "lxc/101/ns/a/b", "lxc/group/lxc.monitor.gone-999", "lxc.pivot", "custom/bystander")
        make(guest, "lxc/by-hand")
        result = cleanup(guest)
        assert names(result["removed"]) == sorted([*dead, "lxc.monitor.gone-999"])
        assert directories(guest, *dead, "lxc.monitor.gone-999") == set()
        assert len(directories(guest, "lxc.pivot", "custom/bystander", "lxc/100/ns", "lxc.payload.grouped")) == 4
        assert directories(guest, "lxc/by-hand")
        guest.sh("lxc-start own")
        assert not cleanup(guest)["changed"]

    def test_a_pattern_and_the_parent_that_it_leaves(self, guest):
        guest.write("/etc/lxc/lxc.conf", "lxc.cgroup.pattern = custom/ct-%n\n")
        leak(guest, "old")
        define(guest, "web")
        guest.sh("lxc-start web")
        result = cleanup(guest, pinned="move")
        assert names(result["removed"]) == ["custom/ct-old", "custom/ct-old/monitor"]
        assert names(result["kept"]) == ["custom/ct-web", "custom/ct-web/monitor", "custom/ct-web/payload"]

    def test_a_dead_monitor_cgroup_around_a_live_container_stays(self, guest):
        define(guest, "inner", config="lxc.cgroup.dir = lxc.monitor.outer\n")
        guest.sh("lxc-start inner")
        make(guest, "lxc.monitor.outer/lxc.monitor.dead")
        assert names(cleanup(guest)["removed"]) == ["lxc.monitor.dead"]
        assert directories(guest, "lxc.payload.inner")

    def test_a_users_process_goes_back_to_the_users_service(self, guest):
        guest.sh("id ann || useradd -m -u 1500 ann; loginctl enable-linger ann; systemctl start user@1500")
        user = "runuser -u ann -- env XDG_RUNTIME_DIR=/run/user/1500"
        pid = guest.sh(
            f"{user} systemd-run -q --user --unit=job sleep infinity\n"
            f"{user} systemd-run -q --user --unit=lxc-web-0 -p Delegate=yes sleep infinity\n"
            f"{user} systemctl --user show --value -p MainPID job"
        )
        slice_ = "/user.slice/user-1500.slice/user@1500.service/app.slice"
        delegated = f"/sys/fs/cgroup{slice_}/lxc-web-0.service"
        guest.sh(f"cd {delegated}; mkdir lxc.monitor.web lxc.payload.web; echo {pid} > lxc.monitor.web/cgroup.procs")
        result = cleanup(guest, pinned="move")
        assert names(result["removed"]) == ["lxc.monitor.web", "lxc.payload.web"]
        assert f"{slice_}/job.service" in cgroups_of_threads(guest, pid)
        guest.sh("loginctl disable-linger ann; systemctl stop user@1500")

    def test_a_process_of_no_unit_is_parked(self, guest):
        make(guest, "lxc.monitor.old")
        enter = "echo 0 > /sys/fs/cgroup/lxc.monitor.old/cgroup.procs; exec sleep 2147483"
        guest.sh(f"systemd-run -q --wait -p KillMode=process --unit=test-gone env -i setsid -f sh -c '{enter}'")
        guest.wait_for("grep -q . /sys/fs/cgroup/lxc.monitor.old/cgroup.procs")
        (process,) = cleanup(guest, pinned="move")["removed"][0]["processes"]
        where = guest.sh(f"grep ^0:: /proc/{process['pid']}/cgroup; kill {process['pid']}")
        assert (process["unit"], where) == (None, "0::/lxc.pivot")

    def test_what_is_frozen_occupied_mounted_or_excluded_stays(self, guest):
        make(guest, "lxc.monitor.ice", "lxc.payload.orphan", "lxc.monitor.orphan", "lxc.monitor.bound")
        make(guest, "lxc.monitor.db-a", "lxc.monitor.keep-3")
        occupy(guest, "lxc.monitor.ice", "test-ice")
        orphan = occupy(guest, "lxc.payload.orphan")
        guest.sh("cd /sys/fs/cgroup; echo 1 > lxc.monitor.ice/cgroup.freeze; mount --bind lxc.monitor.bound /mnt")
        guest.wait_for("grep 'frozen 1' /sys/fs/cgroup/lxc.monitor.ice/cgroup.events")
        result = cleanup(guest, pinned="move", exclude=["db-*", "keep"])
        guest.sh("umount /mnt; echo 0 > /sys/fs/cgroup/lxc.monitor.ice/cgroup.freeze")
        assert not result["changed"]
        assert "frozen" in result["pinned"][0]["processes"][0]["reason"]
        assert "processes still run" in reasons(result)["lxc.monitor.orphan"]
        assert "mount" in reasons(result)["lxc.monitor.bound"]
        assert [entry["processes"] for entry in result["kept"] if "processes" in entry] == [
            [{"pid": orphan, "name": "sleep"}]
        ]

    def test_names_beyond_ascii_in_a_locale_that_is_not_utf_8(self, guest):
        guest.sh("localedef -i de_DE -f ISO-8859-1 de_DE.ISO-8859-1")
        define(guest, "bär")
        guest.sh("lxc-start -n bär")
        make(guest, "lxc.monitor.größe", "lxc.payload.größe/日本", "lxc.monitor.geschützt")
        result = guest.module("cgroup_cleanup", {"exclude": ["geschützt"]}, prefix="LC_ALL=de_DE.ISO-8859-1")
        assert names(result["removed"]) == ["lxc.monitor.größe", "lxc.payload.größe"]
        assert reasons(result)["lxc.monitor.bär"] == "the running container bär uses the cgroup"
        assert directories(guest, "*größe", "*geschützt") == {"/sys/fs/cgroup/lxc.monitor.geschützt"}

    def test_lists_are_cut_and_counts_are_whole(self, guest):
        make(guest, *(f"lxc.monitor.n{number}" for number in range(30)))
        result = cleanup(guest, report_limit=2)
        assert (len(result["removed"]), result["summary"]["removed"]) == (2, 30)
        assert result["diff"]["before"].endswith("and 28 more\n")

    @pytest.mark.parametrize(
        ("prefix", "options", "words"),
        [
            ("runuser -u nobody --", {}, "become: true"),
            ("unshare -m sh -c 'mount -o remount,bind,ro /sys/fs/cgroup; exec \"$@\"' sh", {}, "mounted read-only"),
            ("setpriv --bounding-set=-dac_override", {}, "cannot change /sys/fs/cgroup/custom/lxc.monitor.a"),
            ("", {"report_limit": -1}, "report_limit: -1"),
        ],
        ids=["user", "read-only", "capability", "limit"],
    )
    def test_a_refusal_is_one_clear_error(self, guest, prefix, options, words):
        make(guest, "custom/lxc.monitor.a", "custom/lxc.monitor.b")
        guest.sh("chown nobody /sys/fs/cgroup/custom")
        result = guest.module("cgroup_cleanup", options, prefix=prefix)
        assert (result["failed"], result["changed"]) == (True, False)
        assert words in result["msg"]
        assert len(directories(guest, "lxc.monitor.?")) == 2


class TestLxc5(Everything):
    def test_the_playbook(self, guest):
        def play(*options):
            shown = {"ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
            done = guest.playbook("berth.containers.cleanup", *options, env=shown)
            stats = json.loads(done.stdout.partition("RUN: ")[2].partition("\n")[0] or pytest.fail(done.stdout))
            return done, stats["berth_cleanup"][guest.name]

        leak(guest, "joba", "jobb")
        done, found = play("--check", "--diff")
        assert (found["status"], found["removed"]) == ("would_clean", ["lxc.monitor.joba"])
        assert "lxc.monitor.jobb, by python3" in done.stdout
        done, found = play("-e", "berth_cleanup_pinned=move")
        assert "cleaned: 2 removed, 1 moved, 0 pinned, 0 kept" in done.stdout
        assert directories(guest, "lxc.monitor.*") == set()
        done, found = play("-e", "berth_cleanup_kinds=lxc,docker,kubernetes")
        assert (done.returncode, found["status"]) == (0, "ok")
        assert "changed=0" in done.stdout
        done, found = play("-e", "berth_cleanup_pinned=kill")
        assert (done.returncode, found["status"]) == (2, "failed")
        assert "kill" in found["msg"]


@pytest.mark.vm
class TestLxc4Hybrid(TheLeak, Controllers):
    image, cgroups = "lxc-bullseye-vm", "hybrid"


@pytest.mark.matrix
@pytest.mark.vm
class TestLxc4V1(TheLeak, Controllers):
    image, cgroups = "lxc-bullseye-vm", "v1"


@pytest.mark.matrix
@pytest.mark.vm
class TestLxc5WithControllers(TheLeak, Controllers):
    image = "lxc-bookworm-vm"


@pytest.mark.matrix
class TestLxc7(Everything):
    image = "lxc-forky"
