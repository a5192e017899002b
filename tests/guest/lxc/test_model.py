"""The model tests against real containers."""

import json
import subprocess
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import pytest
from lab.guest import CODE
from lxc_model import machine
from lxc_model.copies import HostWithCopies
from lxc_model.data.explore import YEAR, explore, play
from lxc_model.data.layout import HOSTS, NAS, TANK

pytestmark = pytest.mark.parametrize("any_lxc", ["lxc-bookworm"], ids=["lxc5"], indirect=True)


class RealHost:
    def __init__(self, agent):
        self._agent = agent

    def __getattr__(self, method):
        return partial(self._ask, method)

    def _ask(self, *request):
        print(json.dumps(request), file=self._agent.stdin, flush=True)
        return json.loads(self._agent.stdout.readline())


@contextmanager
def agent_in(guest, command):
    command = guest.ssh(f"PYTHONPATH={CODE} {command}")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:
        try:
            yield RealHost(agent)
        finally:
            RealHost(agent).reset()


@pytest.fixture(scope="module")
def guest(any_lxc):
    tests = Path(machine.__file__).parents[1]
    code = subprocess.run(["tar", "-cC", tests, "--exclude=__pycache__", "lxc_model"], capture_output=True, check=True)
    any_lxc.sh(f"tar -xC {CODE} --no-same-owner", stdin=code.stdout)
    return any_lxc


@pytest.fixture
def world(guest):
    with agent_in(guest, "python3 -m lxc_model.in_guest") as host:
        yield host


@pytest.fixture
def hosts(guest):
    shared = guest.sh("mktemp -d -p /run")
    command = "unshare --mount --net --uts python3 -m lxc_model.data.host"
    with ExitStack() as stack:
        yield {name: stack.enter_context(agent_in(guest, f"{command} {name} {shared}")) for name in HOSTS}


@pytest.mark.parametrize(
    ("runs", "seed"), [(1, 1), pytest.param(80, 2, marks=pytest.mark.matrix)], ids=["brief", "long"]
)
def test_no_sequence_breaks_a_guarantee(world, runs, seed):
    counts = Counter()
    machine.explore(world, counts, runs=runs, steps=25, seed=seed, machine=HostWithCopies)
    print(dict(counts))
    assert sum(count for kind, count in counts.items() if not kind.startswith("of the tasks")) >= runs * 25


@pytest.mark.parametrize(
    ("steps", "seed"), [(50, 0), *(pytest.param(500, seed, marks=pytest.mark.matrix) for seed in (1, 2, 3, 4))]
)
def test_no_sequence_loses_data(hosts, steps, seed):
    counts = Counter()
    explore(hosts, counts, steps=steps, seed=seed)
    print(dict(sorted(counts.items())))
    assert counts["steps"] >= steps
    if steps >= 500:  # a model in which every task is refused would lose nothing either
        assert min(counts[kind] for kind in ("back_up", "pruned backups", "restore", "restore_snapshot", "move")) >= 5


A, B = {"at": "one/a"}, {"at": "one/b"}
PLAIN, WITH_MOUNT = ("create", {**A, "state": "stopped"}), ("create", {**A, "mounts": {"data": 1}, "state": "stopped"})
BACK_UP, KEEP_ONE, KEEP_TWO = (("back_up", {**A, "keep": keep}) for keep in ({}, {"keep_last": 1}, {"keep_last": 2}))
WITHOUT_MOUNTS, SNAPSHOT = ("back_up", {**KEEP_ONE[1], "mounts": False}), ("take_snapshot", {**A, "label": "s1"})
DISK_BELOW, MOVE = ("attach", {**A, "path": "rootfs/disk"}), ("move", {**A, "to": "two/a", "empty_sources": True})
NO_TANK, NO_NAS = (("unplug", {"host": "one", "point": point}) for point in (TANK, NAS))
IN_2099, TODAY = (("set_clock", {"error": years * YEAR}) for years in (73, 0))
# The guarantee and the case, the switch, the model's complaint, and the steps.
CASES = {
    "1 a mount in a backup": ("overlook_mounts", "not what the container sees", [WITH_MOUNT, BACK_UP]),
    "2 a source": ("trust_mount_points", "not what the container sees", [WITH_MOUNT, NO_TANK, BACK_UP]),
    "3 a backup that holds less": ("prune_whatever_it_holds", "last copy", [WITH_MOUNT, BACK_UP, WITHOUT_MOUNTS]),
    "4 an empty mount": (
        "start_on_any_source",
        "runs on the wrong data",
        [WITH_MOUNT, WITHOUT_MOUNTS, ("restore", {"at": "two/a", "mounts": "old"})],
    ),
    "5 the state before a restore": (
        "discard_the_old_state",
        "were lost",
        [PLAIN, SNAPSHOT, ("restore_snapshot", {**A, "label": "s1"})],
    ),
}
MORE_CASES = {
    "1 a disk below the rootfs": ("overlook_disks_below", "not what the container sees", [PLAIN, DISK_BELOW, BACK_UP]),
    "1 a mount in a move": (
        "overlook_mounts",
        "did not arrive|wrong data",
        [WITH_MOUNT, MOVE],
    ),
    "2 a destination": ("trust_mount_points", "where a disk is not mounted", [PLAIN, NO_NAS, BACK_UP]),
    "3 a predecessor": ("prune_by_name", "another container's", [PLAIN, BACK_UP, ("remove", A), PLAIN, KEEP_ONE]),
    "3 a damaged backup": (
        "trust_damaged_backups",
        "too few good backups",
        [PLAIN, BACK_UP, BACK_UP, ("damage", {"backup": 1}), KEEP_TWO],
    ),
    "3 a date in the future": (
        "trust_every_date",
        "too few good backups",
        [PLAIN, BACK_UP, IN_2099, BACK_UP, TODAY, KEEP_TWO],
    ),
    "4 another container's mount": (
        "start_on_any_source",
        "runs on the wrong data",
        [WITH_MOUNT, BACK_UP, ("restore", {**B, "backup": 0})],
    ),
    "4 hidden files": ("hide_files", "runs on the wrong data", [PLAIN, ("add_mount", {**A, "directory": "data"})]),
    "5 an old snapshot": ("keep_old_snapshots_silently", "taken for a fresh one", [PLAIN, SNAPSHOT, SNAPSHOT]),
}


@pytest.mark.parametrize(
    ("switch", "said", "steps"),
    [
        pytest.param(*case, id=name, marks=[pytest.mark.matrix] if name in MORE_CASES else [])
        for name, case in {**CASES, **MORE_CASES}.items()
    ],
)
def test_the_data_model_fails_without(hosts, switch, said, steps):
    play(hosts, Counter(), steps)
    with pytest.raises(AssertionError, match=said):
        play(hosts, Counter(), steps, switch)
