"""What the data model knows of its two hosts, and what must hold after every step.

Before each step, every container that is in order gets a new marker in each of its directories, so no two states of a
container are alike, and neither are two containers.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from .layout import LXC_PATH, NAS, host_in, markers_of, name_in, outside
from .retention import DAY, Backup

START = 20513 * DAY  # 1 March 2026
STEP = 600


@dataclass(eq=False)
class Container:
    identity: int
    may_see: list  # the sets of markers that it may run on: one, but more while a task is unfinished
    owns: set = field(default_factory=set)  # the backups that its retention may prune
    in_order: bool = False  # it is complete, is not held, and has the right data


class Site:
    def __init__(self, hosts, counts: Counter, switched_off=None):
        self.hosts, self.counts, self.switched_off = hosts, counts, switched_off
        self.numbers = count(1)
        self.true_time, self.clock_error = START, 0
        self.clock_was_wrong = False
        self.containers, self.backups = {}, {}
        self.departed = set()  # the names that a move has taken off a host
        self.task = 0  # numbers the new mount sources. A task that is run again after a kill keeps its number
        for host in hosts.values():
            host.reset()
        self.look()

    @property
    def now(self):
        return self.true_time + self.clock_error

    def host_of(self, at):
        return self.hosts[host_in(at)]

    def look(self):
        self.views = {name: host.look() for name, host in self.hosts.items()}
        self.found, self.sources = (
            {f"{host}/{key}": value for host, view in self.views.items() for key, value in view[part].items()}
            for part in ("containers", "sources")
        )
        self.packed = next(iter(self.hosts.values())).backups()

    def source(self, at, path):
        """The markers in a directory on the container's host."""
        return set(self.sources.get(f"{host_in(at)}/{path}", ()))

    def has_source(self, at, path):
        return f"{host_in(at)}/{path}" in self.sources

    def users(self, at, path):
        """The containers on that host that mount the directory."""
        here = (each for each in self.found if host_in(each) == host_in(at))
        return {each for each in here if path in self.found[each]["mounts"].values()}

    def has_all_disks(self, at):
        return all(self.views[host_in(at)]["disks"].values())

    def disks_of(self, at):
        """The mount points of the disks that the container's backup reads, and whether each is mounted."""
        host, name = at.split("/")
        mounts = self.found[at]["mounts"] if at in self.found else {}
        sources = [source for directory, source in mounts.items() if directory != "cache"]
        return {
            point: mounted
            for point, mounted in self.views[host]["disks"].items()
            if point.startswith(f"{LXC_PATH}/{name}/") or any(path.startswith(f"{point}/") for path in sources)
        }

    def is_healthy(self, at):
        """Whether nothing gives a task a reason to refuse the container."""
        disks = self.views[host_in(at)]["disks"]
        return (
            at in self.containers
            and self.containers[at].in_order
            and all(mounted for point, mounted in disks.items() if point != NAS)
        )

    def markers(self):
        """Every marker that can be had. A container that is being created, and a damaged backup, have none."""
        whole = [each for each in self.found.values() if each["complete"]]
        copies = [*filter(None, self.packed.values()), *(s for each in whole for s in each["snapshots"].values())]
        return set().union(
            *(each["rootfs"] for each in whole),
            *self.sources.values(),
            *(view["on_disks"] for view in self.views.values()),
            markers_of(copies),
        )

    def write_markers(self):
        self.true_time += STEP
        ready = [at for at, each in self.containers.items() if each.in_order]
        for name, host in self.hosts.items():
            host.write([name_in(at) for at in ready if at.startswith(name)], f"{next(self.numbers)}")
        self.look()
        for at in ready:
            self.containers[at].may_see = [set(self.found[at]["sees"])]

    def call(self, at, module, options, *, check=False, kill=None):
        return self.host_of(at).call(module, options, check, kill, self.now, self.switched_off)

    def check(self, *subjects, doomed=(), restated=False, backs_up=False):
        """Looks at the hosts after a task on the `subjects`, which asked to delete the `doomed` markers.

        `restated`: the task names a state for its subjects. `backs_up`: the caller judges what was pruned.
        """
        had, found, sources, packed = self.markers(), self.found, self.sources, self.packed
        self.look()
        if backs_up:
            doomed = markers_of(copy for path, copy in packed.items() if copy and path not in self.packed)
        else:
            assert set(self.packed) == set(packed), "a task that is no backup added or removed a backup"
        lost = had - set(doomed) - self.markers()
        assert not lost, f"the markers {sorted(lost)} were lost"
        for view in self.views.values():
            assert not view["strays"], f"{view['strays']} was written where a disk is not mounted"
            assert not view["left"], f"{view['left']} was left"
        for at, was in found.items():
            self._check_unharmed(at, was, is_subject=at in subjects, restated=restated)
        self._check_sources(sources, subjects, [found, self.found])
        assert set(self.found) <= set(self.containers), f"nobody asked for all of {sorted(self.found)}"
        for at in self.found:
            self._check_data(at)

    def forget_the_absent(self):
        self.containers = {at: each for at, each in self.containers.items() if at in self.found}

    def _check_unharmed(self, at, was, *, is_subject, restated):
        now = self.found.get(at)
        assert is_subject or now == was, f"{at} was not named, and went from {was} to {now}"
        if is_subject and not restated and not was["held"] and not now["held"]:
            assert now["state"] == was["state"], f"{at} was {was['state']}, and is left {now['state']}"

    def _check_sources(self, before, subjects, views):
        own = {
            f"{host_in(at)}/{source}"
            for found in views
            for at in subjects
            for source in found.get(at, {"mounts": {}})["mounts"].values()
        }
        for source, markers in before.items():
            if markers and source not in own:
                assert set(self.sources.get(source, ())) == set(markers), f"{source} has changed"
        running = [(at, each) for at, each in self.found.items() if each["state"] != "stopped"]
        used = [(host_in(at), source) for at, each in running for source in each["mounts"].values()]
        assert len(used) == len(set(used)), f"a container runs on the data of another: {running}"

    def _check_data(self, at):
        container, found = self.containers[at], self.found[at]
        sees, usable = set(found["sees"]), found["usable"]
        is_right = sees in container.may_see
        wrong = "; or ".join(_difference(sees, each) for each in container.may_see) or "it must not run"
        assert is_right or found["state"] == "stopped", f"{at} runs on the wrong data: {wrong}"
        assert is_right or not (usable and container.in_order), f"{at} has the wrong data: {wrong}"
        container.in_order = is_right and usable
        if container.in_order:
            container.may_see = [sees]

    def note_backups(self, at):
        """Takes in the container's new backups, and forgets the backups that are gone. Returns both."""
        container, (host, name) = self.containers.get(at), at.split("/")
        new = []
        for path in set(self.packed) - set(self.backups):
            assert self.packed[path], f"the new backup {path} cannot be read"
            rootfs, mounts = (set(self.packed[path][part]) for part in ("rootfs", "mounts"))
            sources = self.found[at]["mounts"]
            new.append(
                Backup(path, name, host, container.identity, next(self.numbers), self.now, rootfs, mounts, sources)
            )
            self.backups[path] = new[-1]
            container.owns.add(new[-1])
        return new, [self.backups.pop(path) for path in set(self.backups) - set(self.packed)]

    def history(self, at):
        """The container's own backups, oldest first."""
        return [each for each in self.backups.values() if each in self.containers[at].owns]


def check_copy(kind, copy, found, *, holds, named):
    """The copy has all that the container sees, but for the mounts that it need not hold, which it must name."""
    has = outside(copy["rootfs"], *found["mounts"]) | set(copy["mounts"])
    left_out = [directory for directory in found["mounts"] if directory not in holds]
    assert has == outside(found["sees"], *left_out), (
        f"the {kind} is not what the container sees: {_difference(has, outside(found['sees'], *left_out))}"
    )
    for directory in left_out if named is not None else ():
        assert found["mounts"][directory] in str(named), f"the {kind} lacks /{directory}, and does not name it"


def _difference(has, wanted):
    return f"it lacks {sorted(wanted - has)} and should not have {sorted(has - wanted)}"
