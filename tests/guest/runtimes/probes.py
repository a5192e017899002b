"""Looks at a guest without the collection's help, and interrupts a switch."""

import json
import re

from lab import workloads
from lab.guest import CODE, PACKAGE, module_input
from lab.system import poll

SWITCH, INFO = "runtime_cgroup_driver", "runtime_cgroup_driver_info"
JOURNAL = "/var/lib/berth/cgroup-driver/journal.json"
SESSION = "session-test.scope"
OTHER = {"systemd": "cgroupfs", "cgroupfs": "systemd"}
POD_PATHS = {
    "systemd": r"/kubepods\.slice/kubepods-burstable\.slice/kubepods-burstable-pod\w+\.slice/[a-z-]+-\w{64}\.scope",
    "cgroupfs": r"/kubepods/burstable/pod[\w-]+/\w{64}",
}

# Runs the module, and kills it just before the n-th of its actions that match a pattern.
KILLER = f"""
import os, re, runpy, sys
from {PACKAGE}.module_utils._runtimes.clients import grpc

VERBS = {{"stop", "start", "restart", "daemon-reload"}}
left, pattern, call, module = int(sys.argv.pop()), sys.argv.pop(), grpc.call, os.getpid()
victims = sys.argv.pop()

def step(action):
    global left
    left -= bool(re.search(pattern, action))
    if not left and os.getpid() == module:
        os.write(2, action.encode())
        if victims == "everything":
            for child in open(f"/proc/self/task/{{module}}/children").read().split():
                os.kill(int(child), 9)
        if victims == "session":
            os.system("systemctl kill --signal=KILL {SESSION}")
        os.killpg(0, 9)

def audit(event, args):
    if event == "os.rename" and ".pyc" not in os.fsdecode(args[1]):
        step("write " + os.fsdecode(args[1]))
    elif event == "os.remove":
        step("remove " + os.fsdecode(args[0]))
    elif event == "subprocess.Popen" and VERBS & set(map(os.fsdecode, args[1])):
        step(" ".join(word for word in map(os.fsdecode, args[1][1:]) if not word.startswith("-")))
    elif event == "http.client.send" and args[1].startswith((b"POST", b"DELETE")):
        step(args[1].decode().split(" HTTP")[0])

def rpc(path, method, *args, **options):
    if re.search("/(Stop|Remove)", method):
        step(method.rpartition("/")[2])
    return call(path, method, *args, **options)

grpc.call = rpc
sys.addaudithook(audit)
runpy.run_module("{PACKAGE}.modules.{SWITCH}", run_name="__main__", alter_sys=True)
"""


def switch(guest, driver, *, check=False, **options):
    """A run that must succeed."""
    result = guest.module(SWITCH, {"driver": driver, "timeout": "8m", **options}, check=check)
    assert not result.get("failed"), result["msg"]
    return result


def refusal(guest, driver, **options):
    result = guest.module(SWITCH, {"driver": driver, **options})
    assert (result.get("failed"), result["changed"]) == (True, False), result
    assert not guest.succeeds(f"test -e {JOURNAL}")
    return result["msg"]


def killed_switch(guest, driver, number, pattern=".", *, victims="everything", **options):
    """The action that the run did not reach, or None if the run ended first.

    `victims` is "run" for its process group, "session" for the cgroup of its login session, or "everything" for the run
    and its successor, as in a power cut.
    """
    guest.module_command(SWITCH)
    guest.write("/tmp/killer.py", KILLER)
    arguments = module_input(SWITCH, {"driver": driver, "allow_disruption": True, "timeout": "8m", **options})
    killer = f"python3 /tmp/killer.py {victims} '{pattern}' {number}"
    if victims == "session":  # as pam_systemd does, which the guests lack
        killer = f"systemd-run --quiet --collect --scope --slice=user-0.slice --unit={SESSION} {killer}"
    done = guest.run(f"exec env PYTHONPATH={CODE} {killer}", stdin=arguments)
    if done.stdout:
        assert not json.loads(done.stdout).get("failed"), done.stdout
        return None
    assert "Traceback" not in done.stderr, done.stderr
    return done.stderr


def starts(guest, *units):
    """Changes whenever one of them is started."""
    return guest.sh(f"systemctl show --value -p InvocationID {' '.join(units)}")


def container_driver(guest, name):
    """From where its process sits."""
    script = f"set -- $(docker inspect -f '{{{{.Id}}}} {{{{.State.Pid}}}}' {name}); echo $1; grep ^0: /proc/$2/cgroup"
    container_id, cgroup = guest.sh(script).split("\n")
    paths = {f"0::/system.slice/docker-{container_id}.scope": "systemd", f"0::/docker/{container_id}": "cgroupfs"}
    return paths[cgroup]


def new_container_driver(guest):
    guest.sh(f"docker run -d --network none --name probe {workloads.BUSYBOX}")
    try:
        return container_driver(guest, "probe")
    finally:
        guest.sh("docker rm -f probe")


def pod_cgroup(guest, name):
    """Asks again if the process has gone, as under a mismatch kubelet keeps recreating the pod."""

    def read():
        cgroups = guest.run(f"cat /proc/{workloads.wait_for_pod(guest, name)}/cgroup").stdout
        return re.search(r"^(?:\d+:memory|0:):(.*)", cgroups, re.MULTILINE)

    return poll(read, f"the cgroup of pod {name}", 400).group(1)


def assert_pod_is_confined(guest, name, driver):
    """It sits in the driver's path, and after a daemon-reload a process that joins it is killed at the limit."""
    cgroup = pod_cgroup(guest, name)
    assert re.fullmatch(POD_PATHS[driver], cgroup), cgroup
    fill = "echo $$ > $0/cgroup.procs && exec busybox dd if=/dev/zero of=/dev/null count=1 bs=$1"
    statuses = guest.sh(
        "systemctl daemon-reload; base=/sys/fs/cgroup; test -e $base/cgroup.controllers || base=$base/memory\n"
        # Or the kernel would kill the pod with it.
        f"test ! -e $base{cgroup}/memory.oom.group || echo 0 > $base{cgroup}/memory.oom.group\n"
        f"for size in {workloads.POD_MEMORY // 4} {workloads.POD_MEMORY * 2}; do\n"
        f"  choom -n 1000 -- sh -c '{fill}' $base{cgroup} $size && echo 0 || echo $?\n"
        "done"
    )
    assert statuses.split() == ["0", "137"]
