"""migrate_config and the keys of cgroup v1."""

from dataclasses import replace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from support.lxc_plans import HOST, config, facts_of, running, wanted_of

V1, V2 = "lxc.cgroup.memory.limit_in_bytes = 1G", "lxc.cgroup2.memory.max = 1G"
TUN_V1, TUN_V2 = (f"lxc.{family}.devices.allow = c 10:200 rwm" for family in ("cgroup", "cgroup2"))
CPU = ["lxc.cgroup.cpu.cfs_period_us = 100000", "lxc.cgroup.cpu.cfs_quota_us = 50000"]
MIGRATE = {"migrate_config": True}


def plan(task, actual, **host):
    (wanted,) = wanted_of(task)
    return plan_container(wanted, actual, facts_of(wanted, actual, host=host))


@pytest.mark.parametrize(
    ("dropped", "kept", "warned"),
    [
        ([V1], [V2], ""),
        (CPU, ["lxc.cgroup2.cpu.max = 50000 100000"], ""),
        (["lxc.cgroup.cpuset.mems = 0"], ["lxc.cgroup2.cpuset.mems = 0"], ""),
        (["lxc.cgroup.memory.limit_in_bytes = -1"], [], ""),
        ([], ["lxc.cgroup.dir.monitor = m", "lxc.cgroup.relative = 1"], ""),
        ([], [V1], "lxc.cgroup.memory.limit_in_bytes"),
        ([TUN_V1], [TUN_V2, "lxc.cgroup.devices.allow = c 10:229 rwm"], "lxc.cgroup.devices.allow"),
        (["lxc.cgroup.devices.deny ="], ["lxc.cgroup2.devices.deny ="], ""),
    ],
)
def test_only_a_key_with_a_counterpart_is_dropped_and_nothing_restarts(dropped, kept, warned):
    done = plan(MIGRATE, running(*dropped, *kept))
    assert done.settings.config.text == config(*kept).text
    assert list(done.actions) == (["configured"] if dropped else [])
    assert [warned in warning for warning in done.warnings] == ([True] if warned else [])


def test_the_keys_stay_without_the_option_on_cgroup_v1_and_if_the_task_sets_them():
    assert not plan({}, running(V1, V2)).actions
    assert not plan(MIGRATE, running(V1, V2), cgroups=replace(HOST.cgroups, unified=False)).actions
    assert not plan({**MIGRATE, "container_config": [V1]}, running(V1, V2)).actions


def test_a_limit_in_an_include_is_named_and_a_rule_in_both_versions_is_not():
    entries = [tuple(line.split(" = ")) for line in (V1, TUN_V1, TUN_V2)]
    included = config("lxc.include = /shared.conf", V2).with_includes({"/shared.conf": entries})
    (warning,) = plan(MIGRATE, running(config=included)).warnings
    assert "/shared.conf, or a file that it includes, still has lxc.cgroup.memory.limit_in_bytes, which" in warning
