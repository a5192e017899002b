"""A playbook in which runtime_cgroup_driver has nothing to do, against one that pings, with Docker and containerd."""

import json
import statistics
import tempfile
import time
from pathlib import Path

import lab
from lab import workloads

ROUNDS = 7
MODULES = ("ansible.builtin.ping", "berth.containers.runtime_cgroup_driver")


def measure(guest, module):
    with tempfile.TemporaryDirectory() as scratch:
        playbook = Path(scratch, "play.json")
        playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [{module: {}}]}]))
        started = time.monotonic()
        done = guest.playbook(playbook)
    assert done.returncode == 0, done.stdout
    assert "changed=0" in done.stdout, done.stdout
    return time.monotonic() - started


def main():
    with lab.running("bench-driver", "docker-bookworm") as guest:
        workloads.start_containerd(guest)
        workloads.start_docker(guest)
        guest.sh(f"for number in 1 2 3 4 5; do docker run -d --network none {workloads.BUSYBOX}; done")
        rounds = [[measure(guest, module) for module in MODULES] for _round in range(ROUNDS)]
    ping, driver = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"ping {ping:.2f} s, runtime_cgroup_driver with nothing to do {driver:.2f} s: {driver / ping:.2f} times")


if __name__ == "__main__":
    main()
