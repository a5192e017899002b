"""The playbook status against a ping, for 100 and for 1,000 listed containers.

One guest holds about 100 running containers, so the other 900 are stopped. All are busybox: none is asked for its
failed units. An argument, such as 5, replaces the 100.
"""

import sys
from functools import partial

import lab
from support.lxc_host import QUICK, LxcHost
from timing import PING, in_turns, judge, time_playbook, time_task

# A stopped container is only read, so hard links do for its rootfs.
STOPPED_COPIES = """
cd /var/lib/lxc
for n in $(seq {first} {last}); do
    mkdir c$n; cp -al c0/rootfs c0/berth.json c$n; sed "s/\\bc0\\b/c$n/" c0/config > c$n/config
done
"""


def entries(running, total):
    states = ["started"] * running + ["stopped"] * (total - running)
    return [{"name": f"c{number}", "state": state} for number, state in enumerate(states)]


def against_ping(host, running, total):
    variables = {"lxc_container_list": entries(running, total), "lxc_container_defaults": QUICK}
    printed = host.playbook("berth.containers.status", variables=variables).stdout
    if f"ok: {running} of {total} containers running, 0 with drift" not in printed:
        sys.exit(printed)
    runs = {
        "ping": partial(time_task, host, {**PING, "become": True}),
        "status": partial(time_playbook, host, "berth.containers.status", variables=variables),
    }
    title = f"{total:,} containers, of which {running} run and {total - running} are stopped"
    return in_turns(title, 7, lambda run: run(), runs)


def main(count):
    with lab.running("bench-status", "lxc-bookworm") as guest:
        host = LxcHost(guest)
        host.apply(containers=entries(count, count), **QUICK)
        few = against_ping(host, count, count)
        judge("status / ping", few["status"] / few["ping"], at_most=3)
        host.sh(STOPPED_COPIES.format(first=count, last=10 * count - 1), timeout=3600)
        many = against_ping(host, count, 10 * count)
        judge(f"{10 * count:,} / {count} containers", many["status"] / few["status"], at_most=10)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
