"""The playbook audit against a ping on a guest with 100 running LXC containers, and its report for large fleets."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import lab
from ansible_collections.berth.containers.plugins.plugin_utils._audit.host import judge as judge_host
from lab import leaks
from lab.system import CHECKOUT
from support import audit_samples, released
from timing import PING, in_turns, judge, time_playbook, time_task

CONTAINERS = 100


def audit(guest, folder, **targets):
    return time_playbook(guest, "berth.containers.audit", variables={"berth_audit_report_dir": folder, **targets})


def against_ping():
    with lab.running("bench-audit", "lxc-bookworm") as guest, tempfile.TemporaryDirectory() as scratch:
        for number in range(CONTAINERS):
            # Real containers never have the same config.
            leaks.define(guest, f"c{number}", config=f"lxc.uts.name = c{number}\n")
        guest.sh("ls /var/lib/lxc | xargs -P4 -n1 lxc-start -n")
        runs = {
            "ping": lambda: time_task(guest, {**PING, "become": True}),
            "audit": partial(audit, guest, scratch),
            "audit with readiness": partial(audit, guest, scratch, berth_audit_cgroup_mode="v2"),
        }
        taken = in_turns(f"A host with {CONTAINERS} running containers", 7, lambda run: run(), runs)
        (host,) = json.loads(Path(scratch, "audit.json").read_text())["hosts"]
    if None in host["summary"].values() or f"{CONTAINERS} of {CONTAINERS} running" not in host["runs"]:
        raise SystemExit(f"the audit did not read all of a host with {CONTAINERS} containers: {host}")
    judge("audit / ping", taken["audit"] / taken["ping"], at_most=2.5)
    judge("with readiness / without", taken["audit with readiness"] / taken["audit"], at_most=1.25)


def on_the_controller(size):
    """Seconds for all that follows the reading of the hosts, on made-up results."""
    with tempfile.TemporaryDirectory() as scratch:
        found = audit_samples.fleet(size)
        began = time.perf_counter()
        # In a real run, each host is judged within the task that reads it.
        hosts = {name: {"berth_audit_result": judge_host(results, name)} for name, results in found.items()}
        Path(scratch, "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        program = Path(sys.executable).with_name("ansible-playbook")
        subprocess.run(
            [program, "-i", "hosts.json", "berth.containers.audit", "--start-at-task", "Write the report"],
            env={**os.environ, "ANSIBLE_CONFIG": str(CHECKOUT / "ansible.cfg")},
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
        taken = time.perf_counter() - began
        page = Path(scratch, "berth-audit/audit.html")
        print(f"{size:5} hosts: {taken:.1f} s, page {page.stat().st_size / 1e6:.2f} MB")
    return taken


def in_the_release(size):
    """The same for release 0.1.0, by its own benchmark."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(released.install(Path(scratch), "0.1.0"), "ansible_collections/berth/containers")
        env = {"PYTHONPATH": f"{root}/tests:{root}/benchmarks", "ANSIBLE_COLLECTIONS_PATH": scratch}
        script = f"import bench_audit; print(bench_audit.on_the_controller({size}))"
        output = subprocess.check_output([sys.executable, "-c", script], env={**os.environ, **env}, cwd=root, text=True)
    print(f"release 0.1.0: {output.splitlines()[0]}")
    return float(output.split()[-1])


if __name__ == "__main__":
    against_ping()
    hundred, thousand = on_the_controller(100), on_the_controller(1000)
    judge("1,000 / 100 hosts", thousand / hundred, at_most=10)
    judge("1,000 hosts / the release", thousand / in_the_release(1000), at_most=0.25)
