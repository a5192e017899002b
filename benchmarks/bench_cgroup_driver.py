"""A playbook in which runtime_cgroup_driver has nothing to do, against one that pings, with Docker and containerd."""

import sys
from functools import partial

import lab
from lab import workloads
from timing import PING, in_turns, judge, time_task

TASKS = {"ping": PING, "ours": {"berth.containers.runtime_cgroup_driver": None}}
DAEMONS = "systemctl show --property=InvocationID docker containerd"


def main():
    with lab.running("bench-driver", "docker-bookworm") as guest:
        workloads.start_containerd(guest)
        workloads.start_docker(guest)
        guest.sh(f"for number in 1 2 3 4 5; do docker run -d --network none {workloads.BUSYBOX}; done")
        before = guest.sh(DAEMONS)
        taken = in_turns("runtime_cgroup_driver with nothing to do", 7, partial(time_task, guest), TASKS)
        if guest.sh(DAEMONS) != before:
            sys.exit("a daemon was restarted")
    judge("ours / ping", taken["ours"] / taken["ping"], at_most=2)


if __name__ == "__main__":
    main()
