"""Cures and repairs of owners with several limits."""

import shlex
from functools import partial

import pytest
from ansible_collections.berth.containers.plugins.module_utils._cgroups.limit_files import CgroupSupport
from ansible_collections.berth.containers.plugins.module_utils._limits import containers
from ansible_collections.berth.containers.plugins.module_utils._limits.judge import judge
from ansible_collections.berth.containers.plugins.module_utils._limits.kernel import Kernel
from ansible_collections.berth.containers.plugins.module_utils._limits.model import (
    PROPERTIES,
    UNLIMITED,
    Subject,
    UnitLimits,
)
from ansible_collections.berth.containers.plugins.module_utils._limits.plan import plan_repair

M = 1 << 20
NO_SWAP = {"Memory": 64 * M, "MemorySwap": 64 * M}
SCOPE = "systemctl set-property --runtime d.scope"


def docker(given, kernel, systemd=None):
    running = containers.from_docker(
        {"Id": "d", "Name": "/app", "State": {"Pid": 1}, "Config": {}, "HostConfig": given}
    )
    unit = None if systemd is None else UnitLimits("d.scope", {**dict.fromkeys(PROPERTIES, UNLIMITED), **systemd})
    return Subject("docker", "app", running.intended, kernel, running.update, unit)


def unit(systemd, kernel, name="db.service", reserved=(), **more):
    limits = {**dict.fromkeys(PROPERTIES, UNLIMITED), **systemd}
    return Subject("unit", name, dict(reserved), kernel, None, UnitLimits(name, limits, **more))


judged = partial(judge, offered=PROPERTIES)
FIXES = {
    "no swap stays no swap": (
        docker(NO_SWAP, {"memory": 128 * M, "swap": 0}),
        f"docker update --memory={64 * M} --memory-swap={64 * M} app",
    ),
    "systemd is told of the swap that it would drop": (
        docker(NO_SWAP, {"memory": 128 * M, "swap": 0}, {"memory": 64 * M}),
        f"{SCOPE} MemoryMax={64 * M} MemorySwapMax=0",
    ),
    "a new memory limit brings none for swap": (
        docker({}, {"memory": M, "swap": UNLIMITED}),
        f"docker update --memory={M} --memory-swap=-1 app",
    ),
    "systemd is told before Docker makes it rewrite": (
        docker(NO_SWAP, {"memory": 64 * M, "swap": 0, "pids": 9}, {"memory": 64 * M}),
        f"{SCOPE} MemorySwapMax=0 && docker update --pids-limit=9 app",
    ),
    "a configured limit is put back": (
        unit({"memory": 512 * M}, {"memory": 8 * M}),
        f"systemctl set-property --runtime db.service MemoryMax={512 * M}",
    ),
    "a limit that nothing defines is made to last, with its like": (
        unit({}, {"memory": M, "pids": 9}),
        f"systemctl set-property db.service TasksMax=9 MemoryMax={M}",
    ),
    "the default for tasks defines nothing": (
        unit({"pids": 4915}, {"pids": 9}, default_tasks=True),
        "systemctl set-property db.service TasksMax=9",
    ),
    "a reservation": (
        unit({}, {"memory": UNLIMITED}, "system.slice", {"memory": M}),
        f"systemctl set-property --runtime system.slice MemoryMax={M}",
    ),
}


@pytest.mark.parametrize(("subject", "cure"), FIXES.values(), ids=FIXES)
def test_fixes(subject, cure):
    assert cure in [finding.cure for finding in judged(subject, unified=True)]


def test_an_escaped_unit_name_survives_the_shell():
    (finding,) = judged(unit({}, {"pids": 5}, r"a\x2db.scope"), unified=True)
    assert shlex.split(finding.cure)[2:] == ["--runtime", r"a\x2db.scope", "TasksMax=5"]


def test_on_v1_a_wrong_memory_limit_is_one_fault_and_is_fixed_with_its_total():
    subject = docker(NO_SWAP, {"memory": 32 * M, "swap": 32 * M}, {"memory": 64 * M})
    memory, swap = found = judged(subject, unified=False)
    assert (swap.code, memory.cure) == ("enforced", f"docker update --memory={64 * M} --memory-swap={64 * M} app")
    assert plan_repair(subject, found, unified=False, memory_needed=0).values == {"memory": 64 * M, "swap": 0}


REPAIRS = {
    "all is well": (unit({"memory": M}, {"memory": M}), 0, {}, {}, []),
    "systemd knows, so only the file is written": (
        unit({"memory": 2 * M}, {"memory": M}),
        0,
        {},
        {"memory": 2 * M},
        [],
    ),
    "no value comes from the kernel": (unit({}, {"memory": M}), 0, {}, {}, ["memory"]),
    "nor is it lifted to a default": (unit({"pids": 4915}, {"pids": 9}, default_tasks=True), 0, {}, {}, ["pids"]),
    "a controller that is off": (unit({"memory": M}, {}), 0, {}, {}, ["memory"]),
    "systemd is told, and the stray limit survives that": (
        docker(NO_SWAP, {"memory": 64 * M, "swap": 0, "pids": 9}, {"memory": 64 * M}),
        0,
        {"swap": 0},
        {"swap": 0, "pids": 9},
        ["pids"],
    ),
    "a limit that would kill": (
        unit({"memory": M, "pids": 9}, {"memory": 9 * M, "pids": 8}),
        2 * M,
        {},
        {"pids": 9},
        ["memory"],
    ),
    "nor is systemd made to write it": (
        docker(NO_SWAP, {"memory": 128 * M, "swap": 0}, {"memory": 64 * M}),
        99 * M,
        {},
        {},
        ["memory", "swap"],
    ),
}


@pytest.mark.parametrize(("subject", "needed", "properties", "values", "left"), REPAIRS.values(), ids=REPAIRS)
def test_repairs(subject, needed, properties, values, left):
    repair = plan_repair(subject, judged(subject, unified=True), unified=True, memory_needed=needed)
    assert (repair.properties, repair.values, [each.limit for each, _why in repair.left]) == (properties, values, left)


@pytest.mark.parametrize(
    ("kernel", "swapped", "left"),
    [
        ({"memory": 64 * M, "swap": float("inf")}, 4 * M, []),
        ({"memory": 64 * M, "swap": float("inf")}, 5 * M, ["swap"]),
        ({"memory": 99 * M, "swap": 0}, 5 * M, ["memory", "swap"]),
        ({"memory": 64 * M, "swap": 0}, 5 * M, []),
    ],
)
def test_what_is_in_swap_must_fit_under_the_repaired_limits(kernel, swapped, left):
    subject = docker(NO_SWAP, kernel, {"memory": 64 * M})
    repair = plan_repair(subject, judged(subject, unified=True), unified=True, memory_needed=60 * M, swapped=swapped)
    assert ([each.limit for each, _why in repair.left], repair.values) == (left, {} if left else {"swap": 0})


@pytest.mark.parametrize(
    ("unified", "values", "texts", "writes"),
    [
        (True, {"cpus": 0.5, "swap": 0}, {"cpu.max": "max 50000"}, ["memory.swap.max 0", "cpu.max 25000"]),
        (False, {"cpus": 2}, {"cpu.cfs_period_us": "1000"}, ["cpu.cfs_quota_us 2000"]),
        (False, {"swap": 1}, {"M": "4", "T": "9"}, ["T 5"]),
        (False, {"memory": 2, "swap": 1}, {"M": "4", "T": "9"}, ["M 2", "T 3"]),
        (False, {"memory": 10, "swap": 0}, {"M": "4", "T": "9"}, ["T 10", "M 10"]),
    ],
)
def test_what_is_written_and_in_which_order(unified, values, texts, writes):
    files = {"M": "memory.limit_in_bytes", "T": "memory.memsw.limit_in_bytes"}
    kernel = Kernel([], CgroupSupport(unified, frozenset(), "0"))
    found = kernel.writes(values, {files.get(name, name): text for name, text in texts.items()})
    assert list(found.items()) == [(files.get(name, name), text) for name, text in map(str.split, writes)]
