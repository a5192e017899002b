import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._mode.lxc_limits import only_on_v2, translated

MEMORY, TOTAL = "memory.limit_in_bytes", "memory.memsw.limit_in_bytes"


def config(v1=None, v2=None):
    families = (("lxc.cgroup", v1 or {}), ("lxc.cgroup2", v2 or {}))
    return LxcConfig.parse(
        "".join(f"{prefix}.{file} = {value}\n" for prefix, files in families for file, value in files.items())
    )


def files(found):
    return {key.split(".", 2)[2]: value for key, value in found.items()}


@pytest.mark.parametrize(
    ("v1", "v2"),
    [
        ({}, {}),
        ({MEMORY: "4096", TOTAL: "12288"}, {"memory.max": "4096", "memory.swap.max": "8192"}),
        ({MEMORY: "4096", TOTAL: "4096"}, {"memory.max": "4096", "memory.swap.max": "0"}),
        ({"cpu.cfs_period_us": "100000", "cpu.cfs_quota_us": "50000"}, {"cpu.max": "50000 100000"}),
        ({"cpu.shares": "512"}, {"cpu.weight": "50"}),
        ({"cpuset.cpus": "0-1,9", "pids.max": "64"}, {"cpuset.cpus": "0-1,9", "pids.max": "64"}),
    ],
)
def test_both_ways(v1, v2):
    assert files(translated(config(v1=v1), to_v2=True)) == v2
    assert files(translated(config(v2=v2), to_v2=False)) == v1
    assert translated(config(v1, v2), to_v2=True) == translated(config(v1, v2), to_v2=False) == {}


@pytest.mark.parametrize(
    ("v1", "v2", "to_v2", "edits"),
    [
        ({"cpu.shares": "2"}, {}, True, {"cpu.weight": "1"}),
        ({"cpu.shares": "262144"}, {"cpu.weight": "10000"}, True, {}),
        ({"cpu.shares": "1000"}, {"cpu.weight": "98"}, False, {}),
        ({MEMORY: "-1"}, {}, True, {}),
        ({MEMORY: "1G"}, {"memory.max": "2G"}, True, {"memory.max": str(2**30)}),
        (
            {MEMORY: "4096", TOTAL: "8192"},
            {"memory.max": "8192", "memory.swap.max": "4096"},
            False,
            {MEMORY: "8192", TOTAL: "12288"},
        ),
    ],
)
def test_the_limit_in_force_wins_and_rounding_changes_nothing(v1, v2, to_v2, edits):
    assert files(translated(config(v1, v2), to_v2=to_v2)) == edits


@pytest.mark.parametrize("v2", [{"memory.swap.max": "0"}, {"pids.max": "many"}])
def test_what_has_no_translation(v2):
    with pytest.raises(BerthError):
        translated(config(v2=v2), to_v2=False)


@pytest.mark.parametrize(
    ("v1", "v2", "lost"),
    [
        ({}, {"memory.max": "1G"}, []),
        ({MEMORY: "1G"}, {"memory.high": "1G"}, ["memory.high"]),
        ({"devices.allow": "c 1:3 rwm"}, {"devices.allow": "c 10:200 rwm"}, ["devices.allow"]),
        ({"devices.allow": "c 1:3 rwm", "blkio.weight": "500"}, {"devices.allow": "c 1:3 rwm", "io.weight": "50"}, []),
    ],
)
def test_what_only_v2_has(v1, v2, lost):
    assert only_on_v2(config(v1, v2)) == [f"lxc.cgroup2.{file}" for file in lost]
