"""Notes when each container of a guest starts, with a hook that runs on its host."""

from itertools import pairwise

STAMP = "lxc.hook.pre-start = /bin/sh -c 'echo $LXC_NAME $(cat /proc/uptime) >> /run/started'"


def _first_starts(host):
    rows = [line.split() for line in host.read("/run/started").splitlines()]
    return sorted({name: float(time) for name, time, _idle in reversed(rows)}.items(), key=lambda item: item[1])


def started(host):
    return [name for name, _time in _first_starts(host)]


def gaps(host):
    """The seconds from each start to the next."""
    return [later - earlier for (_one, earlier), (_other, later) in pairwise(_first_starts(host))]
