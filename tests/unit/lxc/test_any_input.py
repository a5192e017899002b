"""Whatever a task, a config or a record holds, planning gives a plan or a clear refusal."""

import json
import random
from contextlib import suppress

import pytest
from ansible_collections.berth.containers.plugins.module_utils._cgroups.limit_files import CgroupSupport
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.limit_keys import configured_limits
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.layers import merged_options
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.wanted import (
    CONTAINER_OPTIONS,
    parse_containers,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record, read_record, write_record
from support.fuzzing import SCALE
from support.lxc_plans import facts_of, running, stopped

CASES = 2000 * SCALE
WORDS = [
    *("", " ", "a", "0", "1", "-1", "007", "1.5", "1e9", "9" * 400, "²", "٣", "é", "\0", "a\nb", "\ufeff", "max", "1G"),
    *("veth", "empty", "phys", "up", "br0", "eth0", "always", "auto", "/", "/srv", "/a/../b", "~", "0-1", "1-0", "5 0"),
    *("10.0.3.5/24", "10.0.3.5", "10.0.3.5/33", "fd00::5/64", "::", "00:16:3e:xx:xx:xx", "x", "u 0 100000 65536"),
    *("u 0 ² 1", "/srv a none bind 0 0", "a\\040b \\777 none rbind,ro", "'", '" "', "lxc.net.0.type = veth", "="),
]
NIC_FIELDS = ["type", "link", "name", "flags", "hwaddr", "mtu", "ipv4.address", "ipv6.address", "ipv4.gateway", "ipv4"]
CGROUP_FILES = ["memory.max", "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", "cpu.max", "cpu.shares"]
CGROUP_FILES += ["cpu.cfs_quota_us", "cpu.cfs_period_us", "cpuset.cpus", "pids.max"]
LXC_KEYS = [
    *(f"{prefix}.{field}" for prefix in ("lxc.net.0", "lxc.net.1", "lxc.network") for field in NIC_FIELDS),
    *(f"lxc.{family}.{file}" for family in ("cgroup", "cgroup2") for file in CGROUP_FILES),
    *("lxc.net", "lxc.net.0", "lxc.net.٣.type", "lxc.network", "lxc.mount.entry", "lxc.idmap", "lxc.start.auto"),
    *("lxc.group", "lxc.ephemeral", "lxc.utsname", "lxc.rootfs", "lxc."),
    *("lxc.start.order", "lxc.cgroup2.devices.allow", "lxc.apparmor.profile"),
]
KEYS = {
    "network": ["eth0", "eth1", 7, *NIC_FIELDS, "gateway", "disable"],
    "mounts": ["/data", "a", 7, "source", "read_only", "create", "owner"],
    "devices": ["/dev/net/tun", "/dev/gone", "a", 7, "path", "optional"],
    "container_config": [*LXC_KEYS, 7],
}


def anything(rng, keys, depth=2):
    kind = rng.random()
    if depth and kind < 0.55:
        return {rng.choice(keys): anything(rng, keys, depth - 1) for _turn in range(rng.randint(0, 2))}
    if depth and kind < 0.65:
        return [anything(rng, keys, depth - 1) for _turn in range(rng.randint(0, 2))]
    return rng.choice([*WORDS, None, True, False, 0, 1, -1, 2**70, 0.5, 1e308])


def any_entry(rng):
    names = rng.choices([*CONTAINER_OPTIONS, *KEYS, *KEYS, *KEYS, "limits", "limits"], k=rng.randint(0, 2))
    specs = {name: CONTAINER_OPTIONS[name] for name in names}
    return {
        name: anything(rng, KEYS.get(name) or [*spec.get("options", "ab")], 2 * (spec["type"] in ("dict", "raw")))
        for name, spec in specs.items()
    }


def any_config(rng):
    lines = ["lxc.rootfs.path = dir:/lxc/a/rootfs", "lxc.net.0.type = veth"]
    return "\n".join(lines + [f"{rng.choice(LXC_KEYS)} = {rng.choice(WORDS)}" for _turn in range(rng.randint(0, 4))])


@pytest.mark.parametrize("unified", [True, False])
def test_any_task_on_any_config(unified):
    rng, planned = random.Random(unified), 0
    cgroups = CgroupSupport(unified, frozenset(CONTAINER_OPTIONS["limits"]["options"]), "0-1")
    for _turn in range(CASES):
        entry, config = {"name": "a", "migrate_config": True, **any_entry(rng)}, LxcConfig.parse(any_config(rng))
        try:
            with suppress(BerthError):
                configured_limits(config, cgroups)
                (wanted,) = parse_containers(merged_options({"containers": [entry]}), "/lxc")
                actual = rng.choice([stopped, running])(config=config)
                facts = facts_of(wanted, actual, host={"cgroups": cgroups, "bridges": ("br0",), "links": ("br0",)})
                written = plan_container(wanted, actual, facts).settings.config
                assert LxcConfig.parse(written.text).entries == written.entries
                planned += 1
        except Exception as error:
            raise AssertionError(f"{entry!r} on {config.text!r}") from error
    assert CASES / 10 < planned < CASES


def test_a_record_with_a_value_of_the_wrong_kind_is_refused(tmp_path):
    location = Location("a", str(tmp_path))
    (tmp_path / "a").mkdir()
    write_record(location, Record())
    path = tmp_path / "a/berth.json"
    good = json.loads(path.read_text())
    assert read_record(location) == Record()
    damaged = [{**good, key: [1]} for key in good if key != "format"]
    damaged += [{**good, "policy": {key: None}} for key in good["policy"]]
    for fields in [*damaged, {**good, "created": "false"}, {**good, "phase": "done"}, [], 1]:
        path.write_text(json.dumps(fields))
        with pytest.raises(BerthError, match="is damaged"):
            read_record(location)
