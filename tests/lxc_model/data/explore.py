"""Chooses the steps of the data model, and plays them.

A step is the name of a method of `Steps`, and its arguments. A failure prints the steps so far, which `play` repeats.
"""

import random
from contextlib import contextmanager

from .accidents import Accidents
from .backups import Backups
from .layout import HOSTS, LXC_PATH, MOUNTS, NAMES, NAS, TANK
from .moves import Moves
from .playbook import STEPS
from .restores import Restores
from .retention import DAY
from .snapshots import Snapshots
from .tasks import succeeded

RUN = 50  # steps, after which both hosts are wiped
YEAR = 365 * DAY
EVERYWHERE = [f"{host}/{name}" for host in HOSTS for name in NAMES]
LABELS = ("s1", "s2", "before")
ENTRY_MOUNTS = ("unnamed", "unnamed", "old", "old", "new", "new", "dropped")
# About as many programs as each task starts.
PROGRAMS = {
    "create": 10,
    "set_state": 5,
    "add_mount": 12,
    "rename": 8,
    "remove": 4,
    "back_up": 30,
    "restore": 16,
    "clone": 20,
    "take_snapshot": 24,
    "remove_snapshots": 3,
    "restore_snapshot": 44,
}


class Steps(Backups, Restores, Snapshots, Moves, Accidents):
    """Each public method of these classes is a step."""


def take(site, log, name, arguments, *, again=False):
    log.append((name, arguments, "again") if again else (name, arguments))
    if not again and name != "set_state":
        site.task = len(log)
    site.write_markers()
    result = getattr(site, name)(**arguments)
    site.forget_the_absent()
    is_task = name in PROGRAMS or name in ("move", "drop_mount")
    ending = "" if not is_task or succeeded(result) else ", refused" if result else ", killed"
    site.counts.update(["steps", name + ending])
    return result


@contextmanager
def logged():
    log = []
    try:
        yield log
    except BaseException:
        print("The steps:", *(f"    {step!r}," for step in log), sep="\n")
        raise


def play(hosts, counts, steps, switched_off=None):
    site = Steps(hosts, counts, switched_off)
    with logged() as log:
        for name, arguments, *again in steps:
            take(site, log, name, arguments, again=bool(again))


def explore(hosts, counts, *, steps, seed):
    """Raises at the first step that breaks a rule. `counts` is a Counter of the steps taken."""
    for run in range(steps // RUN):
        site, dice = Steps(hosts, counts), random.Random(f"{seed}/{run}")
        with logged() as log:
            while len(log) < RUN:
                name, arguments = choose(site, dice)
                result = take(site, log, name, arguments)
                if (arguments.get("kill") or arguments.get("cut")) and not succeeded(result):
                    recover(site, log, dice, name, arguments)


def recover(site, log, dice, name, arguments):
    """After a kill, someone may try to start the container, and then runs the task again."""
    at = dice.choice([arguments["at"], arguments.get("to", arguments["at"])])
    if at in site.found and dice.random() < 0.5:
        take(site, log, "set_state", {"at": at, "state": "started"})
    take(site, log, name, {key: value for key, value in arguments.items() if key not in ("kill", "cut")}, again=True)


def choose(site, dice):
    weights, names, choices = zip(*options(site, dice))
    (index,) = dice.choices(range(len(names)), weights)
    name, arguments = names[index], choices[index]
    if name in PROGRAMS and dice.random() < 0.15:
        arguments["kill"] = dice.randint(1, PROGRAMS[name])
    if name == "move" and dice.random() < 0.3:
        arguments["cut"] = (dice.choice(STEPS[1:]), dice.choice([0, 0, 1, 2, 3, 5]))
    return name, arguments


def options(site, dice):
    """The steps that make sense now, each with its weight."""
    yield from _creations(site, dice)
    yield from _accidents(site, dice)
    if site.found:
        # Mostly a container that is in order, and mostly the same, so that it gets a history.
        present = sorted(site.found, key=lambda at: (not site.containers[at].in_order, site.containers[at].identity))
        yield from _tasks(site, dice, dice.choice([present[0], dice.choice(present)]))


def _creations(site, dice):
    free = [at for at in EVERYWHERE if at not in site.found]
    if not free:
        return
    backups, state = list(site.backups.values()), dice.choice(["started", "started", "stopped"])
    known = [at for at in free if any(at.endswith(f"/{each.name}") for each in backups)]
    mounts = {each: dice.randint(0, 1) for each in MOUNTS if dice.random() < 0.55}
    yield 2 if site.found else 30, "create", {"at": dice.choice(known + free), "mounts": mounts, "state": state}
    if backups:
        at = dice.choice(known * 3 + free)
        backup = dice.choice([None if at in known else -1, dice.randrange(len(backups))])
        how = dice.choice(ENTRY_MOUNTS)
        yield 7 if len(site.found) < 4 else 2, "restore", {"at": at, "backup": backup, "mounts": how, "state": state}


def _accidents(site, dice):
    host = dice.choice(HOSTS)
    yield 1, "tidy", {"host": host}
    yield 2, "wait", {"seconds": dice.choice([DAY, 40 * DAY])}
    yield (
        (6, "set_clock", {"error": 0})
        if site.clock_error
        else (2, "set_clock", {"error": dice.choice([73, -20]) * YEAR})
    )
    if site.backups:
        backup = dice.choice([-1, dice.randrange(len(site.backups))])
        yield 2, "damage", {"backup": backup, "how": dice.choice(["cut short", "overwritten"])}
    for host, view in site.views.items():
        for point, mounted in view["disks"].items():
            weight = 0.6 if point in (TANK, NAS) else 2
            yield (
                (weight, "unplug", {"host": host, "point": point})
                if mounted
                else (8, "plug", {"host": host, "point": point})
            )
            if point.startswith(LXC_PATH):
                yield 1, "detach", {"host": host, "point": point}


def _tasks(site, dice, at):
    found, (host, name), disks = site.found[at], at.split("/"), site.disks_of(at)
    keep = dice.choice([{}, {"keep_last": 1}, {"keep_last": 1}, {"keep_last": 2}, {"keep_last": 2}, {"keep_daily": 2}])
    extra = dice.choice([{}, {}, {}, {}, {"mounts": False}, {"min_interval": DAY // 2}])
    yield 16, "back_up", {"at": at, "keep": keep, **extra}
    states = (
        ["started"] * 3 if found["state"] == "stopped" else ["stopped", "restarted", "restarted", "frozen", "started"]
    )
    yield 6, "set_state", {"at": at, "state": dice.choice(states)}
    yield (
        4 if found["snapshots"] else 8,
        "take_snapshot",
        {"at": at, "label": dice.choice(LABELS[:2]), "replace": dice.choice([None, True])},
    )
    yield 2 if site.containers[at].in_order else 30, "remove", {"at": at}
    yield 2 if site.backups else 0.2, "lose", {"at": at}
    yield 1, "crash", {"at": at}
    free = [each for each in EVERYWHERE if each.startswith(host) and each not in site.found]
    if labels := sorted({*LABELS} & {label.partition("-restore")[0] for label in found["snapshots"]}):
        yield 9, "restore_snapshot", {"at": at, "label": dice.choice(labels)}
        yield 2, "remove_snapshots", {"at": at}
    if not site.containers[at].in_order:
        return
    to = f"{next(each for each in HOSTS if each != host)}/{name}"
    how = {"remove_source": dice.random() < (0.1 if found["snapshots"] else 0.6), "empty_sources": dice.random() < 0.3}
    yield 0.5 if to in site.found else 5, "move", {"at": at, "to": to, **how}
    if free and labels:
        label = max(found["snapshots"])
        yield 4, "clone", {"at": dice.choice(free), "original": at, "label": label, "mounts": dice.choice(ENTRY_MOUNTS)}
    if free:
        yield 1, "rename", {"at": at, "to": dice.choice(free)}
    directory = dice.choice(list(MOUNTS))
    if directory in found["mounts"]:
        yield 1.5, "drop_mount", {"at": at, "directory": directory}
    else:
        yield (
            4,
            "add_mount",
            {"at": at, "directory": directory, "place": dice.randint(0, 1), "create": dice.random() < 0.75},
        )
    if not any(point.startswith(LXC_PATH) for point in disks):
        yield 1.5, "attach", {"at": at, "path": dice.choice(["rootfs", "rootfs/disk", "rootfs/disk"])}
    if site.is_healthy(at) and site.views[host]["disks"][NAS]:
        yield 1, "back_up_without", {"at": at, "point": dice.choice([NAS, *disks])}
