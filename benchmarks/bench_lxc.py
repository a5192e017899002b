"""lxc_container_ext against community.general.lxc_container, a shell loop and a ping, as whole playbook runs."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lab
from lab.system import CHECKOUT

ROUNDS = int(os.environ.get("BERTH_BENCH_ROUNDS", "3"))
PEER_RELEASE = "ansible==12.3.0"
PEER = CHECKOUT / "build/peer"
PING = {"ansible.builtin.ping": None}
WIPE = """
for init in $(pgrep -x init); do kill -9 $init || true; done
while grep -q '/command$' /proc/net/unix; do sleep 0.1; done
rm -rf /var/lib/lxc/*
systemctl stop lxc-net; rm -f /var/lib/misc/dnsmasq.*.leases; systemctl reset-failed; systemctl start lxc-net
"""
# Stopped containers are only ever read, so copies of one config do for real ones.
MANY_STOPPED = """
cd /var/lib/lxc
for n in $(seq 1 {last}); do mkdir -p c$n/rootfs; sed "s/c0/c$n/" c0/config > c$n/config; cp c0/berth.json c$n; done
"""


def names(count):
    return [f"c{number}" for number in range(count)]


def ours(count, state="started"):
    containers = [{"name": name} for name in names(count)]
    return {"berth.containers.lxc_container_ext": {"containers": containers, "template": "busybox", "state": state}}


def peer(count):
    return {"community.general.lxc_container": {"name": "{{ item }}", "template": "busybox"}, "loop": names(count)}


def shell_loop(count):
    return {
        "ansible.builtin.shell": f"for n in {' '.join(names(count))}; do lxc-create $n -t busybox && lxc-start $n; done"
    }


def seconds(guest, task, *, changed):
    with tempfile.TemporaryDirectory() as scratch:
        playbook = Path(scratch, "play.json")
        playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))
        began = time.monotonic()
        done = guest.playbook(playbook, env={"ANSIBLE_COLLECTIONS_PATH": f"{CHECKOUT}/.collections:{PEER}"})
        took = time.monotonic() - began
    if done.returncode or f"changed={int(changed)}" not in done.stdout:
        sys.exit(done.stdout)
    return took


def compare(title, guest, tasks, *, creates=0):
    """Runs the tasks in turn and prints each median, and its ratio to the first."""
    samples = {label: [] for label in tasks}
    for _round in range(ROUNDS):
        for label, task in tasks.items():
            if creates:
                guest.sh(WIPE)
            samples[label].append(seconds(guest, task, changed=bool(creates)))
            if creates and len(guest.sh("lxc-ls --running").split()) != creates:
                sys.exit(f"{label} did not start them all")
    medians = {label: statistics.median(taken) for label, taken in samples.items()}
    print(title)
    for label, median in medians.items():
        print(f"  {label:12} {median:7.2f} s  {median / next(iter(medians.values())):6.2f} times the first", flush=True)


def peak_megabytes(guest, task):
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True);"
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    arguments = lab.guest.module_input("lxc_container_ext", *task.values())
    return int(guest.sh(f"python3 -c '{measure}' {guest.module_command('lxc_container_ext')}", stdin=arguments)) / 1024


def main():
    if not PEER.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", PEER, PEER_RELEASE], check=True)
    with lab.running("bench-lxc", "lxc-bookworm") as guest:
        guest.module("lxc_host_settings", {"subnet": "10.0.3.0/24"})
        compare(
            "Create and start 20", guest, {"ours": ours(20), "shell loop": shell_loop(20), "peer": peer(20)}, creates=20
        )
        guest.sh(WIPE)
        seconds(guest, ours(100), changed=True)
        compare("100 unchanged and running", guest, {"ours": ours(100), "ping": PING, "peer": peer(100)})
        compare("One unchanged", guest, {"ours": ours(1), "peer": peer(1)})
        guest.sh(WIPE)
        seconds(guest, ours(1, "stopped"), changed=True)
        guest.sh(MANY_STOPPED.format(last=999))
        compare("Unchanged and stopped", guest, {"100": ours(100, "stopped"), "1,000": ours(1000, "stopped")})
        print(f"  peak memory for 1,000: {peak_megabytes(guest, ours(1000, 'stopped')):.0f} MB")


if __name__ == "__main__":
    main()
