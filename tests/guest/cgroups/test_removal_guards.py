"""Cleanup against real systemd, where something arrives after the owner was judged dead."""

import json

import lab
import pytest
from lab import workloads
from lab.leaks import directories, make, names

SCOPE = f"docker-{'a' * 64}.scope"
# As in the field: the scope's only process has ended before systemd places it, so it never hears that it is empty.
LEAK_A_SCOPE = f"""\
import os, subprocess, time
pid = os.fork() or os._exit(0)
os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
call = "busctl call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager"
subprocess.check_call(f"{{call}} StartTransientUnit ssa(sv)a(sa(sv)) {SCOPE} fail 1 PIDs au 1 {{pid}} 0".split())
subprocess.check_call(["systemctl", "start", "{SCOPE}"])
"""
FILL_BEFORE_THE_STOP = f"""\
#!/bin/sh
case " $* " in *" stop "*) touch /run/tried; cat /run/late.pid > /sys/fs/cgroup/system.slice/{SCOPE}/cgroup.procs; esac
exec /usr/bin/systemctl "$@"
"""
# Does what liblxc does first in a start under a pattern, just after cleanup has asked who lives.
START_LATE = """\
import json, os, socket
from ansible_collections.berth.containers.plugins.module_utils._leaks.lxc.owners import LxcOwners
from ansible_collections.berth.containers.plugins.modules.cgroup_cleanup import clean
command = socket.socket(socket.AF_UNIX)
class Late(LxcOwners):
    def observe(self, found):
        super().observe(found)
        command.bind("\\0/var/lib/lxc/web/command")
        command.listen()
        os.mkdir("/sys/fs/cgroup/lxc/web/monitor")
print(json.dumps(clean([Late()], move=False, exclude=[], limit=100, check_mode=False)))
"""


@pytest.fixture(scope="module")
def guest():
    with lab.running("cleanup-guards", "docker-bookworm") as booted:
        workloads.start_docker(booted)
        yield booted


@pytest.fixture
def leaked_scope(guest):
    guest.sh("python3 -", stdin=LEAK_A_SCOPE)
    assert guest.sh(f"systemctl is-active {SCOPE}; cat /sys/fs/cgroup/system.slice/{SCOPE}/cgroup.procs") == "active"
    yield
    guest.run(f"systemctl stop {SCOPE} test-late")


@pytest.mark.usefixtures("leaked_scope")
def test_an_empty_scope_that_systemd_tracks_is_stopped(guest):
    predicted = guest.module("cgroup_cleanup", {"kinds": ["docker"]}, check=True)
    assert guest.succeeds(f"systemctl is-active {SCOPE}")
    result = guest.module("cgroup_cleanup", {"kinds": ["docker"]})
    assert names(result["removed"]) == names(predicted["removed"]) == [SCOPE]
    assert guest.sh(f"systemctl show --value -p ActiveState {SCOPE}") == "inactive"
    assert directories(guest, SCOPE) == set()
    assert not guest.module("cgroup_cleanup", {"kinds": ["docker"]})["changed"]


@pytest.mark.usefixtures("leaked_scope")
def test_a_process_that_heads_for_the_scope_at_the_last_moment_is_not_signalled(guest):
    guest.sh("systemd-run -q --unit=test-late sleep infinity")
    guest.sh("systemctl show --value -p MainPID test-late > /run/late.pid")
    guest.write("/srv/late/systemctl", FILL_BEFORE_THE_STOP, 0o755)
    guest.module("cgroup_cleanup", {"kinds": ["docker"]}, prefix="env PATH=/srv/late:$PATH")
    assert guest.succeeds("test -e /run/tried")
    assert guest.succeeds("grep -q sleep /proc/$(cat /run/late.pid)/cmdline")


def test_a_container_that_starts_in_a_leftover_directory_keeps_it(guest):
    guest.write("/etc/lxc/lxc.conf", "lxc.cgroup.pattern = lxc/%n\n")
    make(guest, "lxc/web", "lxc.monitor.dead")
    python = guest.module_command("cgroup_cleanup").partition(" -m ")[0]
    result = json.loads(guest.sh(f"{python} -", stdin=START_LATE))
    assert (names(result["removed"]), names(result["kept"])) == (["lxc.monitor.dead"], ["lxc/web"])
    assert directories(guest, "lxc/web/monitor")
    assert names(guest.module("cgroup_cleanup")["removed"]) == ["lxc/web", "lxc/web/monitor"]


@pytest.mark.parametrize("pattern", ["%n", "system.slice/%n"])
def test_a_loose_pattern_does_not_claim_the_cgroups_of_others(guest, pattern):
    guest.write("/etc/lxc/lxc.conf", f"lxc.cgroup.pattern = {pattern}\n")
    make(guest, "kubepods/burstable", "system.slice/other.service/payload", "lxc.monitor.dead")
    result = guest.module("cgroup_cleanup")
    guest.sh("rm /etc/lxc/lxc.conf")
    assert names(result["removed"]) == ["lxc.monitor.dead"]
    assert len(directories(guest, "kubepods/burstable", "other.service/payload")) == 2
