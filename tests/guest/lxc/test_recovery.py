import json
import threading

import pytest
from lab.guest import module_input
from support.lxc_host import QUICK

MOMENTS = 20
# Runs the module, and kills it after so many seconds: alone, as when SSH is cut, or with all that it started.
KILLER = """
import os, signal, subprocess, sys, time
delay, everything = float(sys.argv[1]), sys.argv[2] == "all"
def children(pid):
    try:
        tasks = os.listdir(f"/proc/{pid}/task")
        return [int(child) for task in tasks for child in open(f"/proc/{pid}/task/{task}/children").read().split()]
    except OSError:
        return []
def family(pid):
    try:
        os.kill(pid, signal.SIGSTOP)
    except ProcessLookupError:
        return []
    return [pid] + [found for child in children(pid) for found in family(child)]
module = subprocess.Popen(sys.argv[3:], stdout=subprocess.DEVNULL)
while module.poll() is None and not os.path.exists("/var/lib/lxc/a"):
    time.sleep(0.001)
begun = time.monotonic()
try:
    module.wait(delay)
    print(time.monotonic() - begun)
except subprocess.TimeoutExpired:
    for pid in family(module.pid) if everything else [module.pid]:
        try:
            os.kill(pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
"""


def run_and_kill(host, task, delay, whom):
    """How long it took if it ended by itself."""
    command = f"python3 /root/killer.py {delay} {whom} {host.module_command('lxc_container_ext')}"
    return host.sh(command, stdin=module_input("lxc_container_ext", task))


@pytest.mark.parametrize(
    "source",
    [
        pytest.param({"template": "busybox"}, id="create"),
        pytest.param({"clone_from": "base"}, id="clone", marks=pytest.mark.matrix),
    ],
)
def test_killed_at_any_moment_one_more_run_gives_one_good_container(host, source):
    host.write("/root/killer.py", KILLER)
    host.apply(name="base", state="stopped", **QUICK)
    task = {"name": "a", "state": "present", "network": {"eth0": {"ipv4": "10.0.3.20/24"}}, **source}
    task["bootstrap"] = {"script": "sleep 0.1; hostname > /done"}
    whole = float(run_and_kill(host, task, 600, "all"))
    first_steps = []
    while len(first_steps) < MOMENTS:
        host.apply(name="a", state="absent", stop_timeout=0)
        delay = whole * len(first_steps) / MOMENTS
        finished = run_and_kill(host, task, delay, "all" if len(first_steps) % 2 else "alone")
        if finished:  # the machine was less busy this time
            whole = float(finished)
            continue
        entry = host.apply(**task)
        first_steps.append(entry["actions"][:1])
        assert (entry["state"], entry["ips"][0]) == ("running", "10.0.3.20"), json.dumps(entry)
        assert host.inside("a", "cat /done; ls /sbin/init") == "a\n/sbin/init"
        assert host.sh("ls /var/lib/lxc").split() == ["a", "base"]
        assert host.info("a")["problems"] == []
    assert ["discarded_half_made"] in first_steps


def test_what_someone_else_left_half_made_is_neither_started_nor_deleted(host):
    host.sh("lxc-create -n a -t quick; touch /var/lib/lxc/a/partial")
    host.refused("partial.*did not start it", name="a", **QUICK)
    host.sh("rm /var/lib/lxc/a/partial; sed -i /lxc.rootfs.path/d /var/lib/lxc/a/config")
    host.refused("no lxc.rootfs.path", name="a", **QUICK)
    host.sh("rm /var/lib/lxc/a/config")
    host.refused("contains files but no config", name="a", **QUICK)
    assert host.succeeds("test -e /var/lib/lxc/a/rootfs/bin/busybox")


def test_two_runs_at_once_take_turns(host):
    task = {"name": "a", **QUICK, "bootstrap": {"script": "sleep 1; echo run >> /runs"}}
    results = []
    runs = [threading.Thread(target=lambda: results.append(host.apply(**task)["actions"])) for _run in range(2)]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    assert sorted(results) == [[], ["created", "configured", "started", "bootstrapped"]]
    assert host.inside("a", "cat /runs") == "run"


def test_a_full_disk_truncates_nothing(host):
    host.sh("mkdir /srv/test; mount -t tmpfs -o size=16m none /srv/test")
    try:
        task = {"name": "a", "lxc_path": "/srv/test", "state": "stopped", **QUICK}
        host.apply(**task)
        before = host.read("/srv/test/a/config")
        host.run("cat /dev/zero > /srv/test/filler")
        change = {**task, "container_config": {"lxc.tty.max": 2}}
        assert "/srv/test/a/config: No space left" in host.attempt(**change)["msg"]
        assert "No space left" in host.attempt(**{**task, "name": "b"})["msg"]
        assert host.read("/srv/test/a/config") == before
        host.sh("rm /srv/test/filler")
        host.converge(**change)
        host.converge(**{**task, "name": "b"})
    finally:
        host.sh("umount /srv/test")


def test_a_record_of_a_later_release_is_left_alone(host):
    host.apply(name="a", state="stopped", **QUICK)
    host.write("/var/lib/lxc/a/berth.json", '{"format": 3}')
    host.refused("format 3.*upgrade", name="a", state="absent")
