"""The playbook audit against a ping on a guest with 100 running LXC containers, and its report for large fleets."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import audit_samples
import lab
from lab import leaks
from lab.system import CHECKOUT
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
    judge("audit / ping", taken["audit"] / taken["ping"], at_most=5)
    judge("with readiness / without", taken["audit with readiness"] / taken["audit"], at_most=1.25)


def on_the_controller(size):
    """Seconds for all that follows the reading of the hosts, on made-up results."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "hosts.json").write_text(json.dumps(audit_samples.inventory(audit_samples.fleet(size))))
        program = Path(sys.executable).with_name("ansible-playbook")
        began = time.perf_counter()
        subprocess.run(
            [program, "-i", "hosts.json", "berth.containers.audit", "--start-at-task", "Judge the host"],
            env={**os.environ, "ANSIBLE_CONFIG": str(CHECKOUT / "ansible.cfg")},
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
        taken = time.perf_counter() - began
        print(
            f"{size:5} hosts: {taken:.1f} s, page {Path(scratch, 'berth-audit/audit.html').stat().st_size / 1e6:.2f} MB"
        )
    return taken


if __name__ == "__main__":
    against_ping()
    hundred, thousand = on_the_controller(100), on_the_controller(1000)
    print(f"1,000 / 100 hosts: {thousand / hundred:.1f}")
