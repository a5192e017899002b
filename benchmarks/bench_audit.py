"""The playbook audit against a ping on a guest with 100 running LXC containers, and its report for large fleets."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import audit_samples
import lab
from lab import leaks
from lab.system import CHECKOUT

CONTAINERS = 100
ROUNDS = 7
PING = [{"hosts": "all", "gather_facts": False, "become": True, "tasks": [{"ansible.builtin.ping": {}}]}]


def seconds(guest, playbook, scratch):
    began = time.perf_counter()
    done = guest.playbook(playbook, variables={"berth_audit_report_dir": scratch})
    taken = time.perf_counter() - began
    if done.returncode:
        raise SystemExit(done.stdout)
    return taken


def against_ping():
    with lab.running("bench-audit", "lxc-bookworm") as guest, tempfile.TemporaryDirectory() as scratch:
        for number in range(CONTAINERS):
            # Real containers never have the same config.
            leaks.define(guest, f"c{number}", config=f"lxc.uts.name = c{number}\n")
        guest.sh("ls /var/lib/lxc | xargs -P4 -n1 lxc-start -n")
        ping = Path(scratch, "ping.json")
        ping.write_text(json.dumps(PING))
        playbooks = {"ping": ping, "audit": "berth.containers.audit"}
        rounds = [
            {name: seconds(guest, path, scratch) for name, path in playbooks.items()} for _round in range(ROUNDS + 1)
        ]
        (host,) = json.loads(Path(scratch, "audit.json").read_text())["hosts"]
    if None in host["summary"].values() or f"{CONTAINERS} of {CONTAINERS} running" not in host["runs"]:
        raise SystemExit(f"the audit did not read all of a host with {CONTAINERS} containers: {host}")
    medians = {}
    for name in playbooks:
        taken = [each[name] for each in rounds[1:]]  # the first fills the caches
        medians[name] = statistics.median(taken)
        print(f"{name:5}: median {medians[name]:.2f} s ({min(taken):.2f} to {max(taken):.2f})")
    print(f"audit / ping: {medians['audit'] / medians['ping']:.2f} (at most 5)")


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
