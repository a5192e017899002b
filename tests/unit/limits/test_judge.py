import os
from dataclasses import replace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._cgroups.limit_files import CgroupSupport
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._limits import (
    containers,
    judge,
    kernel,
    lxc,
    reservations,
    units,
)
from ansible_collections.berth.containers.plugins.module_utils._limits.model import (
    PROPERTIES,
    UNLIMITED,
    Subject,
    UnitLimits,
)
from ansible_collections.berth.containers.plugins.module_utils._limits.observe import (
    describe_limits,
    is_a_default,
    is_moot,
)
from hypothesis import given
from hypothesis import strategies as st

M = 1024 * 1024
PROPERTY = "systemctl set-property --runtime a.scope"
UID = "0123abcd-0000-1111-2222-333344445555"


def subject(limit, intended, systemd, live):
    def only(value):
        return {} if value is None else {limit: value}

    unit = None if systemd is None else UnitLimits("a.scope", only(systemd))
    return Subject("docker", "a", only(intended), only(live), lambda name, value: f"set {name} {value}", unit)


def findings(*values, offered=tuple(PROPERTIES), unified=True):
    return list(judge.judge(subject(*values), offered=offered, unified=unified))


@pytest.mark.parametrize(
    ("values", "verdict", "cure"),
    [
        (("memory", None, M, M), "enforced", ""),
        (("memory", M, None, M), "enforced", ""),
        (("memory", None, UNLIMITED, M), "will_revert", f"set memory {M}"),
        (("memory", None, M, 2 * M), "will_revert", f"{PROPERTY} MemoryMax={M}"),
        (("memory", None, None, M), "will_revert", f"set memory {M}"),
        (("memory", M, UNLIMITED, M), "will_revert", f"{PROPERTY} MemoryMax={M}"),
        (("memory", None, M, UNLIMITED), "not_enforced", f"{PROPERTY} MemoryMax={M}"),
        (("memory", M, UNLIMITED, UNLIMITED), "not_enforced", f"{PROPERTY} MemoryMax={M}"),
        (("memory", M, None, 2 * M), "not_enforced", f"set memory {M}"),
        (("cpus", 0.255, 0.26, 0.255), "enforced", ""),
        (("cpus", 0.255, 0.26, 0.26), "enforced", ""),
        (("cpus", 0.3, UNLIMITED, 0.3), "will_revert", f"{PROPERTY} CPUQuota=30%"),
        (("cpus", 0.01, None, 0.02), "not_enforced", "set cpus 0.01"),
        (("cpuset", "0,1,2", "0-2", "0-2"), "enforced", ""),
        (("cpuset", None, UNLIMITED, "1"), "will_revert", "set cpuset 1"),
        (("swap", 0, UNLIMITED, 0), "will_revert", f"{PROPERTY} MemorySwapMax=0"),
        (("swap", 0, UNLIMITED, UNLIMITED), "not_enforced", f"{PROPERTY} MemorySwapMax=0"),
        (("swap", 0, 0, 0), "enforced", ""),
        (("pids", 10, None, 11), "not_enforced", "set pids 10"),
    ],
)
def test_verdict_and_cure(values, verdict, cure):
    assert [(each.verdict, each.cure) for each in findings(*values)] == [(verdict, cure)]


@given(st.integers(M, 2**50))
def test_rounding_to_a_page_is_not_drift(size):
    page = os.sysconf("SC_PAGE_SIZE")
    assert findings("memory", size, size, size // page * page)[0].verdict == "enforced"
    assert findings("memory", size, size, size // page * page - page)[0].verdict == "will_revert"


def test_no_limit_is_no_finding():
    assert findings("memory", None, UNLIMITED, UNLIMITED) == findings("cpus", None, UNLIMITED, None) == []
    assert findings("cpuset", None, UNLIMITED, "0-7", unified=False) == []


def test_a_cpuset_of_every_cpu_limits_nothing():
    everything = subject("cpuset", None, UNLIMITED, "0-3")
    assert judge.judge(everything, offered=PROPERTIES, unified=True, cpus="0-3") == []
    assert len(judge.judge(everything, offered=PROPERTIES, unified=True, cpus="0-7")) == 1


def test_systemd_reverts_a_cpuset_only_if_it_has_one():
    codes = [findings("cpuset", None, setting, "1")[0].code for setting in (UNLIMITED, "0")]
    assert codes == ["only_in_cgroup", "written_directly"]


def test_a_pods_swap_counts_only_on_a_node_that_has_some():
    of_docker = findings("swap", 0, UNLIMITED, 0)[0]
    of_a_pod = replace(of_docker, kind="kubernetes")
    cases = ((of_a_pod, False), (of_a_pod, True), (of_docker, False))
    assert [is_moot(each, has_swap=has_swap) for each, has_swap in cases] == [True, False, False]


def test_a_controller_that_is_off_differs_from_one_that_the_host_lacks():
    assert findings("cpus", 1, None, None)[0].verdict == "not_enforced"
    assert findings("cpus", 1, None, None, offered=())[0].verdict == "unsupported"


def test_what_systemd_leaves_alone_on_v1():
    assert findings("memory_high", None, M, None, unified=False)[0].verdict == "unsupported"
    assert findings("swap", None, 0, UNLIMITED, unified=False)[0].verdict == "unsupported"
    assert findings("cpuset", None, "1", None, unified=False)[0].verdict == "unsupported"
    assert findings("cpuset", None, "1", "0-1", unified=False)[0].verdict == "unsupported"
    assert findings("cpuset", None, "0,1", "0-1", unified=False)[0].verdict == "enforced"
    assert findings("cpuset", "1", UNLIMITED, "1", unified=False)[0].verdict == "enforced"


@pytest.mark.parametrize(
    ("values", "hidden"),
    [
        ((None, 38000, 38000), True),
        ((None, 38000, 4915), True),
        ((None, 38000, 50), False),
        ((None, 50, 50), False),
        ((38000, 38000, 38000), False),
    ],
)
def test_only_the_default_for_tasks_is_hidden(values, hidden):
    assert is_a_default(findings("pids", *values)[0], subject("pids", *values), (38000, 4915)) == hidden


def test_properties_and_files_are_read_as_they_are_printed():
    shown = {"MemoryMax": "infinity", "MemoryLimit": "7", "CPUQuotaPerSecUSec": "1min 4.5s", "AllowedCPUs": "0-1 3"}
    assert units.parse_limits(shown) == {
        "memory": 7, "memory_high": UNLIMITED, "swap": UNLIMITED, "cpus": 64.5, "cpuset": "0-1,3", "pids": UNLIMITED,
    }  # fmt: skip
    assert units.parse_limits({**shown, "MemoryHigh": "9"})["memory"] == UNLIMITED
    assert kernel.parse_value("memory", "9223372036854771712\n") == UNLIMITED
    assert kernel.parse_value("cpus", "-1\n 100000\n") == kernel.parse_value("cpuset", "\n") == UNLIMITED
    assert kernel.parse_value("cpus", "25000 50000\n") == 0.5


@pytest.mark.parametrize(("unified", "ignored"), [(True, "memory"), (False, "pids")])
def test_an_lxc_limit_counts_as_ignored_only_without_its_twin(unified, ignored):
    config = LxcConfig.parse(
        "lxc.cgroup.memory.limit_in_bytes = 1M\r\n\tlxc.cgroup2.pids.max=9\r\n"
        "lxc.cgroup.cpuset.cpus = 0\nlxc.cgroup2.cpuset.cpus = 0"
    )
    intended, reasons = lxc.intent(config, CgroupSupport(unified, frozenset(), "0"))
    assert (intended, list(reasons)) == ({"memory": M, "pids": 9, "cpuset": "0"}, [ignored])


def test_an_lxc_limit_that_is_no_number_is_named():
    with pytest.raises(BerthError, match="'lots'"):
        lxc.intent(LxcConfig.parse("lxc.cgroup2.pids.max = lots"), CgroupSupport(True, frozenset(), "0"))


@pytest.mark.parametrize(
    ("parent", "path", "outside"),
    [
        (f"/kubepods/pod{UID}/c", f"/kubepods/pod{UID}/c", False),
        ("kubepods-podX.slice:cri-containerd:c", "/kubepods.slice/kubepods-podX.slice/cri-containerd-c.scope", False),
        ("kubepods-podX.slice:cri-containerd:c", "/system.slice/kubepods-podX.slice:cri-containerd:c", True),
        ("/k8s.io/c", "/k8s.io/c", False),
    ],
)
def test_a_container_outside_its_pod(parent, path, outside):
    parent, path = (text.replace("X", UID.replace("-", "_")) for text in (parent, path))
    container = containers.from_cri("c", {}, {"pid": 1, "runtimeSpec": {"linux": {"cgroupsPath": parent}}})
    assert bool(list(containers.misplaced(container, path))) == outside


def test_no_kinds_is_refused_rather_than_healthy():
    with pytest.raises(BerthError, match="kinds is empty"):
        describe_limits([], None)


@pytest.mark.parametrize(
    ("resources", "intended"),
    [
        ({"memory": {"limit": M, "swap": M}}, {"memory": M, "swap": 0}),
        ({"memory": {"limit": M, "swap": -1}}, {"memory": M}),
        ({"memory": {"limit": M, "swap": M}, "unified": {"memory.swap.max": "max"}}, {"memory": M}),
        ({"unified": {"memory.swap.max": "0", "memory.high": "7"}}, {"swap": 0, "memory_high": 7}),
    ],
)
def test_the_swap_of_a_pods_container(resources, intended):
    assert containers.from_cri("c", {}, {"runtimeSpec": {"linux": {"resources": resources}}}).intended == intended


@pytest.mark.parametrize(
    ("layers", "limits"),
    [
        (["cpu: 1\r\n  memory: '1Gi' # or memory: 2Gi\r\n  pid: 1k"], {"memory": 1024 * M, "pids": 1000}),
        (['{"memory": "1.5G", "ephemeral-storage": "1Gi"}'], {"memory": 1_500_000_000}),
        (["cpu=100m,memory=1e6"], {"memory": 1_000_000}),
        (["{memory: 1Mi, pid: 5}", "memory: 2Mi"], {"memory": 2 * M, "pids": 5}),
        (["memory: '0'"], {}),
    ],
)
def test_reservations(layers, limits):
    assert reservations.parse_reservation(layers, "systemReserved") == limits


def test_a_reservation_that_is_no_quantity_is_named():
    with pytest.raises(BerthError, match=r"kubeReserved\.memory is '1GB'"):
        reservations.parse_reservation(["memory: 1GB"], "kubeReserved")


@pytest.mark.parametrize(
    ("name", "paths"),
    [("system.slice", ("/system.slice", "/system.slice")), ("/a-b", ("/a-b", "/a.slice/a-b.slice"))],
)
def test_the_cgroup_of_a_reservation_under_each_driver(name, paths):
    assert reservations.cgroup_paths(name) == paths
