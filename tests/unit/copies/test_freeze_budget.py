"""How many passes come before a freeze, what a long freeze is blamed on, and how much of a disk stays free."""

import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.apply.copies.freeze_budget import FreezeBudget
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.mirror import Cost
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.room import MEGABYTE, reserve


@pytest.mark.parametrize(
    ("durations", "again"),
    [
        ([], True),
        ([0.1], True),
        ([60, 2.5], False),
        ([60, 3], True),
        ([60, 60], True),
        ([60, 60, 59], False),
        ([60, 20, 10], True),
        ([60, 20, 21, 10], True),
        ([60, 20, 21, 19], False),
        ([60, 20, 10, 2], False),
        ([2**power for power in range(12, 3, -1)], True),
        ([2**power for power in range(13, 3, -1)], False),
    ],
)
def test_passes_repeat_until_one_fits_or_they_stop_getting_shorter(durations, again):
    assert FreezeBudget(5).needs_another_pass(durations) == again


def directory(path, seconds, files):
    return Cost(path, seconds, files, 0)


BIG = Cost("/r/db/big", 6, 0, 1024 * MEGABYTE)


@pytest.mark.parametrize(
    ("costs", "blame"),
    [
        ([], ""),
        ([BIG, directory("/r/db", 6, 2), directory("/r", 7, 900)], "'/r/db/big' (1,024 MB copied)"),
        ([Cost("/r/first", 0.001, 0, 1), directory("/r", 7, 2000000)], "'/r' (2,000,000 files checked, 0 MB copied)"),
        (
            [directory("/r/mail", 3, 9000), BIG, directory("/r/db", 6, 2), directory("/r", 9, 9900)],
            "'/r/db/big' (1,024 MB copied), '/r/mail' (9,000 files checked, 0 MB copied)",
        ),
        ([directory("", 7, 5)], "'/' (5 files checked, 0 MB copied)"),
        ([Cost("/line\nbreak", 7, 0, 0), directory("", 7, 5)], r"'/line\nbreak' (0 MB copied)"),
    ],
)
def test_a_long_freeze_is_blamed_on_the_innermost_slow_paths(costs, blame):
    budget = FreezeBudget(5, costs)
    (warning,) = budget.warnings(7.25)
    sentence = f" The time went to {blame}." if blame else ""
    assert warning.startswith(
        f"the container was frozen for 7.25 s, and max_freeze is 5 s.{sentence} A rootfs on btrfs"
    )
    assert budget.warnings(5) == []


@pytest.mark.parametrize(
    ("total", "free", "kept"),
    [(10**6, 10**5, 256), (1000, 900, 100), (64, 64, 16), (10**6, 100, 50), (4, 4, 2), (9, 0, 0)],
)
def test_the_megabytes_that_a_copy_leaves_free(total, free, kept):
    assert reserve(total * MEGABYTE, free * MEGABYTE) == kept * MEGABYTE
