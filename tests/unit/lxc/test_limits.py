import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.features import limit_keys as subject

ALL = frozenset(subject.V2_FILES)
V1, V2 = (subject.CgroupSupport(unified, ALL, "0-3") for unified in (False, True))
M = 2**20
LIMITS = {"memory": 64 * M, "swap": 16 * M, "cpus": 0.5, "cpu_weight": 33, "cpuset": "0-1", "pids": 9}


def apply(text, limits, support):
    return subject.with_limits(LxcConfig.parse(text), limits, support)


@pytest.mark.parametrize("support", [V1, V2])
def test_limits_read_back_and_max_lifts_them(support):
    config = apply("", LIMITS, support)
    assert all(line.key.startswith(support.prefix) for line in config.lines)
    assert subject.configured_limits(config, support) == LIMITS
    assert apply(config.text, dict.fromkeys(LIMITS, "max"), support).text == ""


def test_another_spelling_stays_and_the_ignored_family_goes():
    text = "lxc.cgroup.memory.limit_in_bytes = 1G\nlxc.cgroup2.memory.max = 64M\n"
    assert apply(text, {"memory": 64 * M}, V2).text == "lxc.cgroup2.memory.max = 64M\n"


def test_on_v1_swap_rides_on_memory_in_an_order_that_the_kernel_takes():
    memory, total = "memory.limit_in_bytes", "memory.memsw.limit_in_bytes"
    config = apply("", {"memory": 64 * M, "swap": 16 * M}, V1)
    live = {memory: str(64 * M), total: str(80 * M)}
    for size, order in [(128, [total, memory]), (32, [memory, total])]:
        writes = subject.live_writes(subject.limit_files({"memory": size * M}, config, V1), live, V1)
        assert (list(writes), writes[total]) == (order, str((size + 16) * M))
    with pytest.raises(BerthError, match=r"needs limits\.memory"):
        apply("", {"swap": 0}, V1)


def test_page_rounding_and_the_kernels_no_limit_are_no_drift():
    files = {"memory.limit_in_bytes": str(64 * M + 1), "memory.memsw.limit_in_bytes": None, "pids.max": None}
    live = {"memory.limit_in_bytes": str(64 * M), "memory.memsw.limit_in_bytes": "9223372036854771712"}
    assert subject.live_writes(files, live, V1) == {}


def test_a_limit_that_cannot_be_enforced_is_an_error():
    with pytest.raises(BerthError, match=r"limits\.swap cannot be enforced"):
        apply("", {"swap": 0}, subject.CgroupSupport(True, ALL - {"swap"}, "0"))
