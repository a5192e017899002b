"""runtime_cgroup_driver with nothing to do, against a ping; and on a config of 400 handlers, against one of 40."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import lab
from ansible_collections.berth.containers.plugins.module_utils._driver.model import Request
from ansible_collections.berth.containers.plugins.module_utils._driver.run import switch
from lab import workloads
from timing import PING, in_turns, judge, time_task

TASKS = {"ping": PING, "ours": {"berth.containers.runtime_cgroup_driver": None}}
DAEMONS = "systemctl show --property=InvocationID docker containerd"


def bake(handlers):
    """Seconds for the switch of an image, in this process: Ansible's own start would hide the cost of the handlers."""
    table = '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.{0}]\nruntime_type = "io.containerd.runc.v2"\n'
    shapes = (table, table + "options.SystemdCgroup = false\n")
    names = ["runc", *(f"handler{number}" for number in range(1, handlers))]
    with tempfile.TemporaryDirectory() as root:
        config = Path(root, "etc/containerd/config.toml")
        config.parent.mkdir(parents=True)
        config.write_text("version = 2\n" + "".join(shapes[at % 2].format(name) for at, name in enumerate(names)))
        began = time.process_time()
        switch(Request("systemd", root=root), check_mode=False)
        taken = time.process_time() - began
        if config.read_text().count("SystemdCgroup = true") != handlers:
            sys.exit("a handler was not switched")
    return taken


def main():
    taken = in_turns("runtime_cgroup_driver on an image", 15, bake, {"40 handlers": 40, "400 handlers": 400})
    judge("400 / 40", taken["400 handlers"] / taken["40 handlers"], at_most=12)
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
