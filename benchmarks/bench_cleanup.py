"""cgroup_cleanup against an Ansible task that runs `find -delete`, on empty monitor cgroups in a container guest."""

import json
import tempfile
from datetime import datetime
from pathlib import Path

import lab
from timing import in_turns, judge

FIND = "find /sys/fs/cgroup -depth -type d -name lxc.monitor.* -delete"
# Named as Nomad names them.
MAKE = """\
import os, sys, uuid
for number in range(int(sys.argv[1])):
    os.mkdir(f"/sys/fs/cgroup/lxc.monitor.task-{uuid.UUID(int=number)}")
"""
# Stands in for the interpreter, and notes the peak memory of whatever that runs.
MEASURED_PYTHON = """\
#!/usr/bin/python3 -IS
import os, sys
_pid, status, usage = os.wait4(os.posix_spawn("/usr/bin/python3", ["python3", *sys.argv[1:]], os.environ), 0)
with open("/run/peak", "w") as peak:
    print(usage.ru_maxrss, file=peak)
sys.exit(os.waitstatus_to_exitcode(status))
"""
TASKS = {"find": {"ansible.builtin.command": FIND}, "module": {"berth.containers.cgroup_cleanup": {}}}


def measure(guest, task, leaks):
    """Seconds that the task took as the controller sees it, its peak memory in MB, and its result in kB."""
    # The kernel frees the previous round's cgroups in the background.
    guest.wait_for("awk '/nr_dying_descendants/ {exit $2 > 100}' /sys/fs/cgroup/cgroup.stat", 600)
    guest.sh(f"python3 - {leaks}", stdin=MAKE)
    with tempfile.TemporaryDirectory() as scratch:
        playbook, out = Path(scratch, "play.json"), Path(scratch, "out.json")
        tasks = [
            {"ansible.builtin.set_fact": {"began": "{{ now().isoformat() }}"}},
            {**TASKS[task], "register": "result"},
            {"ansible.builtin.set_fact": {"ended": "{{ now().isoformat() }}"}},
            {
                "ansible.builtin.copy": {"content": "{{ [began, ended, result] | to_json }}", "dest": str(out)},
                "delegate_to": "localhost",
            },
        ]
        playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
        done = guest.playbook(playbook, variables={"ansible_python_interpreter": "/srv/python"})
        if done.returncode or guest.sh("find /sys/fs/cgroup -maxdepth 1 -name 'lxc.monitor.*' | head -1"):
            raise SystemExit(f"{task} left leaks behind:\n{done.stdout}")
        began, ended, result = json.loads(out.read_text())
    seconds = (datetime.fromisoformat(ended) - datetime.fromisoformat(began)).total_seconds()
    return seconds, int(guest.read("/run/peak")) * 1024 / 1e6, len(json.dumps(result)) / 1000


def main():
    cases = {"find, 10,000": ("find", 10_000), "ours, 10,000": ("module", 10_000), "ours, 100,000": ("module", 100_000)}
    largest = []

    def seconds(case):
        taken, *sizes = measure(guest, *case)
        largest.extend([sizes] if case == cases["ours, 100,000"] else [])
        return taken

    with lab.running("bench-cleanup", "lxc-bookworm") as guest:
        guest.write("/srv/python", MEASURED_PYTHON, 0o755)
        taken = in_turns("Removing leaks", 5, seconds, cases)
    judge("ours / find", taken["ours, 10,000"] / taken["find, 10,000"], at_most=2)
    judge("100,000 / 10,000", taken["ours, 100,000"] / taken["ours, 10,000"], at_most=12)
    judge("peak MB for 100,000", max(memory for memory, _result in largest), at_most=200)
    judge("result kB for 100,000", max(result for _memory, result in largest), at_most=100)


if __name__ == "__main__":
    main()
