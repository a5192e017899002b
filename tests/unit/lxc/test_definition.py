"""The entry that describes a container, the file that adopt writes, and the warnings of a listed container."""

import os
import random
from dataclasses import replace

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.definition import define, without_secrets
from ansible_collections.berth.containers.plugins.module_utils._lxc.disk_checks import with_disk_checks
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.limit_keys import configured_limits
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.nics import (
    interface_names,
    read_nics,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.statics import with_broadcast
from ansible_collections.berth.containers.plugins.module_utils._lxc.hold import MOVING, held
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.mount_entries import all_mounts
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.layers import merged_options
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.wanted import parse_containers
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.comparison import settings_drift
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.settings import plan_settings
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Policy, Record
from ansible_collections.berth.containers.plugins.module_utils._lxc.seeds import Seed, with_seeds
from ansible_collections.berth.containers.plugins.module_utils._lxc.units import Unit, unit_text
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.list_file import (
    create_file,
    list_path,
    list_text,
)
from ansible_collections.berth.containers.plugins.plugin_utils._summaries.adopt import summarise
from support.fuzzing import ODD, SCALE
from support.lxc_plans import HOST, INCLUDES, absent, config, facts_of, half_made, location, running, stopped, wanted_of

ETH0 = {"type": "veth", "link": "lxcbr0", "flags": "up", "mac": "00:16:3e:00:00:61"}
USUAL = {"name": "a", "state": "stopped", "network": {"eth0": ETH0}, "unprivileged": False}
STATIC = "lxc.net.0.ipv4.address = 10.0.3.20/24"
SHARED = ("lxc.idmap = u 0 100000 65536", "lxc.idmap = g 0 100000 65536")
CUSTOM = ("lxc.idmap = u 0 300000 65536", "lxc.idmap = g 0 300000 65536")
MOUNT = "lxc.mount.entry = /srv/data data none bind,create=dir 0 0"
TUN = "lxc.mount.entry = /dev/net/tun dev/net/tun none bind,create=file 0 0"
POLICY = Policy("always", retries=3, stop_timeout=5)


def by_hand(*lines, make=stopped, **fields):
    return make(*lines, **{"record": Record(), **fields})


def defined(actual):
    return define(actual, HOST, lambda wanted, _record: facts_of(wanted, actual).features)


def raw(*lines):
    return by_hand(*lines), {"container_config": list(lines)}


def with_own_hooks(plain):
    return held(with_disk_checks(with_seeds(plain, [Seed("/data", "/srv/data")], location()), ["/srv"]), MOVING, "two")


ROWS = {
    "a host name that is the container's name": (by_hand("lxc.uts.name = a"), {}),
    "another host name": raw("lxc.uts.name = www"),
    "a static address": (by_hand(STATIC), {"network": {"eth0": {**ETH0, "ipv4": "10.0.3.20/24"}}}),
    "running with it": (
        by_hand(f"{STATIC} 10.0.3.255", make=running, addresses=("10.0.3.20",)),
        {"state": "started", "network": {"eth0": {**ETH0, "ipv4": "10.0.3.20/24"}}},
    ),
    "an include is named, and not copied": raw("lxc.include = /share/data.conf"),
    "a mount": (by_hand(MOUNT), {"mounts": {"/data": {"source": "/srv/data"}}}),
    "a mount with more options": raw("lxc.mount.entry = /srv/data data none bind,noexec 0 0"),
    "a mount without its source": raw("lxc.mount.entry = /srv/new data none bind 0 0"),
    "a mount's policy": (
        by_hand(MOUNT, record=Record(mounts_not_in_backup=("/data",))),
        {"mounts": {"/data": {"source": "/srv/data", "backup": False}}},
    ),
    "a device": (by_hand(TUN), {"devices": {"/dev/net/tun": {}}}),
    "a device that the option would add a rule for": raw(TUN, "lxc.cgroup2.devices.deny = a"),
    "limits": (
        by_hand("lxc.cgroup2.memory.max = 536870912", "lxc.cgroup2.cpu.max = 50000 100000"),
        {"limits": {"memory": "512M", "cpus": 0.5}},
    ),
    "a limit that the option would respell": raw("lxc.cgroup2.cpu.max = 25000 50000"),
    "the shared ids": (by_hand(*SHARED), {"unprivileged": ..., "idmap": "shared"}),
    "other ids": (by_hand(*CUSTOM), {"unprivileged": True, "idmap": None, "container_config": list(CUSTOM)}),
    "autostart": (by_hand("lxc.start.auto = 1"), {"autostart": True}),
    "autostart that the option would give a boot group": raw("lxc.start.auto = 1", "lxc.group = db"),
    "the last line of a key": (by_hand("lxc.tty.max = 1", "lxc.tty.max = 2"), raw("lxc.tty.max = 2")[1]),
    "a reset": (
        by_hand("lxc.cap.drop = mknod", "lxc.cap.drop =", "lxc.cap.drop = sys_time"),
        raw("lxc.cap.drop =", "lxc.cap.drop = sys_time")[1],
    ),
    "a padded value": raw('lxc.init.cmd = " init "'),
    "the collection's hooks": (
        by_hand(config=with_own_hooks(config("lxc.hook.pre-start = /bin/true"))),
        raw("lxc.hook.pre-start = /bin/true")[1],
    ),
    "what the record has": (
        by_hand(
            record=Record(protected=True, policy=POLICY),
            unit=Unit(unit_text(location(), POLICY, user=False, unified=True), enabled=True),
        ),
        {"protected": True, "autostart": True, "restart_policy": {"name": "always", "retries": 3}, "stop_timeout": 5},
    ),
    "a later generation": (by_hand(record=Record(generation=3)), {"generation": 3}),
    "a rootfs elsewhere": (by_hand("lxc.rootfs.path = /srv/a"), {"backing_store": "dir", "directory": "/srv/a"}),
    "another lxc_path": (
        replace(by_hand("lxc.rootfs.path = /srv/lxc/a/rootfs"), location=Location("a", "/srv/lxc", "/srv/lxc")),
        {"lxc_path": "/srv/lxc"},
    ),
}


@pytest.mark.parametrize(("actual", "options"), ROWS.values(), ids=ROWS)
def test_definition(actual, options):
    entry, notes = defined(actual)
    assert entry == {key: value for key, value in {**USUAL, **options}.items() if value is not ...}
    assert [note for note in notes if note.startswith("left out")] == []


@pytest.mark.parametrize(
    ("actual", "note"),
    [
        (by_hand("lxc.cgroup.pids.max = 5"), "left out lxc.cgroup.pids.max: lxc.cgroup.pids.max has no effect"),
        (by_hand("lxc.hook.start = /caf\udce9"), "left out lxc.hook.start: a value is not UTF-8"),
        (by_hand("lxc.environment = A=\udce9"), "left out lxc.environment: a task could not repeat its value"),
        (by_hand("lxc.net.0.ipv4.address = 10.0.3.20"), "needs a prefix length"),
        (by_hand(STATIC, make=running), "a task would set up the static addresses inside"),
    ],
)
def test_what_is_left_out_has_a_note(actual, note):
    entry, (found,) = defined(actual)
    assert note in found
    assert actual.config.lines[-1].key not in str(entry)


@pytest.mark.parametrize(("actual", "why"), [(half_made(), "incomplete"), (by_hand("lxc.utsname = a"), "LXC 2")])
def test_a_container_without_a_definition(actual, why):
    with pytest.raises(BerthError, match=why):
        defined(actual)


@pytest.mark.parametrize(
    "line",
    [
        "lxc.environment = A=hunter2",
        "lxc.mount.entry = //nas/x x cifs user=a,password=hunter2 0 0",
        "lxc.hook.start = /bin/curl https://a:hunter2@example.org",
    ],
)
def test_a_secret_is_only_in_the_file(line):
    definition = defined(by_hand(line, "lxc.tty.max = 1"))
    containers = [{"definition": definition.entry, "notes": definition.notes}]
    assert line in list_text(containers)
    assert "hunter2" not in list_text(containers, secrets=False)
    assert without_secrets(definition).entry["container_config"] == ["lxc.tty.max = 1"]


def generated(rng):
    """A config as people write them, with duplicates, resets and odd text."""

    def text():
        words = ["x", "{{ 7 * 7 }}", "{% y %}", "{#", "'", '"', ": ", " #", "$HOME", "010", "no", ",", "[", *ODD[5:-2]]
        return "".join(rng.choices(words, k=rng.randint(1, 4)))

    def mount():
        options = rng.choice(["bind", "bind,ro", "bind,create=dir", "rbind,optional", "bind,noexec,create=dir"])
        source = rng.choice(["/srv/a", "/srv/b\\040c", "/srv/new", "/srv/{{x}}"])
        return f"lxc.mount.entry = {source} m{rng.randrange(10**6)} none {options} 0 0"

    groups = [
        lambda: [f"lxc.include = {rng.choice(list(INCLUDES))}"],
        lambda: [mount()],
        lambda: [mount(), "lxc.mount.entry = tmpfs run tmpfs size=1m 0 0"],
        lambda: [TUN, *rng.choice([[], ["lxc.cgroup2.devices.allow = c 10:200 rwm"]])],
        lambda: [f"lxc.environment = V{rng.randrange(3)}={text()}"],
        lambda: [f"lxc.hook.{rng.choice(['pre-start', 'mount', 'stop'])} = /bin/echo {text()}"],
        lambda: [f"lxc.init.cmd = {text()}"],
        lambda: [f"lxc.cap.drop = {rng.choice(['', 'mknod', 'sys_time sys_admin'])}"],
        lambda: [f"lxc.tty.max = {rng.randrange(3)}"],
        lambda: [f"lxc.cgroup2.memory.max = {rng.choice(['512M', '1073741824', 'max'])}"],
        lambda: [f"lxc.cgroup2.cpu.max = {rng.choice(['50000 100000', '10000 20000'])}"],
        lambda: [f"lxc.cgroup2.pids.max = {rng.randint(1, 999)}"],
        lambda: [f"lxc.start.auto = {rng.randrange(2)}", f"lxc.start.order = {rng.randint(1, 9)}"],
        lambda: ["lxc.apparmor.profile = generated", "lxc.apparmor.allow_nesting = 1"],
        lambda: [f"lxc.net.0.ipv4.address = 10.0.3.{rng.randint(2, 250)}/24", "lxc.net.0.ipv4.gateway = 10.0.3.1"],
        lambda: [f"lxc.net.0.mtu = {rng.randint(1200, 1500)}", "lxc.net.0.veth.pair = veth-a"],
    ]
    lines = [line for group in rng.choices(groups, k=rng.randrange(9)) for line in group()]
    return [*lines, *rng.choice([(), SHARED, CUSTOM])]


def meaning(found):
    """What LXC makes of a config, without the spellings that the named options choose."""
    nics = read_nics(found)
    devices = {
        name: {**nics[i], "name": name, "ipv4.address": [*map(with_broadcast, nics[i].get("ipv4.address", ()))]}
        for i, name in interface_names(nics).items()
    }
    mounts = {
        (each.source, each.target, *(option for option in each.options if not option.startswith("create=")))
        for each in all_mounts(found)
    }
    keys = {key for key, _value in found.entries if not key.startswith(("lxc.net", "lxc.mount", "lxc.cgroup2"))}
    rest = {key: set(found.values(key)) for key in keys if found.values(key) not in ((), ("0",))}
    return devices, mounts, configured_limits(found, HOST.cgroups), rest


def test_the_round_trip_of_generated_configs():
    """Through the file, an entry changes nothing, and gives an empty config the meaning of the original."""
    rng = random.Random(22)
    for _number in range(100 * SCALE):
        actual = by_hand(*generated(rng))
        definition = defined(actual)
        text = list_text([{"definition": definition.entry, "notes": definition.notes}])
        (entry,) = DataLoader().load(text)["lxc_container_list"]
        assert entry == definition.entry, text
        assert all("!unsafe" in line for line in text.splitlines() if "{{" in line or "{%" in line), text
        (wanted,) = wanted_of(entry)
        plan = plan_container(wanted, actual, facts_of(wanted, actual))
        assert (plan.steps, plan.warnings, wanted.warnings) == ((), (), ()), text
        assert (definition.notes, [*settings_drift(wanted, actual, (), {})]) == ([], []), text
        ids = "".join(f"{line}\n" for line in SHARED if entry.get("idmap"))
        empty = LxcConfig.parse(f"lxc.rootfs.path = dir:/lxc/a/rootfs\n{ids}", INCLUDES)

        rebuilt = plan_settings(empty, wanted, by_hand(config=empty), facts_of(wanted, actual)).config
        assert meaning(rebuilt) == meaning(actual.config), f"{actual.config.text}\n{text}"


DEBIAN = {"template": "download", "template_options": {"dist": "debian"}}
ADOPTED = by_hand("# Template used to create this container: /usr/share/lxc/templates/lxc-busybox")
SCRIPT = {"script": "true"}
WARNINGS = {
    "defaults for new containers": (
        {"profile": ["debian"], "bootstrap": SCRIPT, "backing_store": "lvm"},
        {},
        ADOPTED,
        [],
    ),
    "the entry's own": ({}, {"profile": "debian", "bootstrap": SCRIPT}, ADOPTED, ["template applies", "the bootstrap"]),
    "an explicit skip": ({}, {"bootstrap": {**SCRIPT, "existing": "skip"}}, ADOPTED, []),
    "privileged against the defaults": ({"idmap": "shared"}, {}, ADOPTED, ["idmap applies"]),
    "privileged by its entry": ({"idmap": "shared"}, {"unprivileged": False}, ADOPTED, []),
    "a clone under a template": ({"profile": ["debian"]}, {"clone_from": "b"}, absent(), []),
    "a clone with options": ({}, {"clone_from": "b", "template_options": "-x"}, absent(), ["template_options has"]),
}


@pytest.mark.parametrize(("defaults", "entry", "actual", "beginnings"), WARNINGS.values(), ids=WARNINGS)
def test_warnings(defaults, entry, actual, beginnings):
    params = {**defaults, "profile_definitions": {"debian": DEBIAN}, "containers": [{"name": "a", **entry}]}
    (wanted,) = parse_containers(merged_options(params), "/lxc")
    warnings = plan_container(wanted, actual, facts_of(wanted, actual)).warnings
    assert len(warnings) == len(beginnings), warnings
    assert all(map(str.startswith, warnings, beginnings)), warnings


def test_the_file_is_private_and_replaces_nothing(tmp_path):
    path = list_path(str(tmp_path), "lxc1")
    create_file(path, "first")
    with pytest.raises(FileExistsError):
        create_file(path, "second")
    (file,) = (tmp_path / "lxc1").iterdir()
    assert (file.read_text(), os.stat(path).st_mode & 0o777) == ("first", 0o600)


@pytest.mark.parametrize(("host", "why"), [("lxc1", "no longer read .*lxc1.yml"), ("../lxc2", "cannot be the name")])
def test_a_refused_path(tmp_path, host, why):
    (tmp_path / "lxc1.yml").touch()
    with pytest.raises(BerthError, match=why):
        list_path(str(tmp_path), host)


@pytest.mark.parametrize(
    ("result", "check_mode", "headline"),
    [
        ({"changed": True, "containers": ["a", "b"]}, True, "would_adopt: a, b"),
        ({"containers": ["a"]}, False, "ok: the file describes the host already"),
        ({"containers": ["a"], "differs": True}, False, "kept: the file exists with another text, and was not"),
        ({"containers": []}, False, "ok: there is no container to adopt"),
        ({"failed": True, "msg": "no"}, False, "failed: see the error above"),
    ],
)
def test_the_summary(result, check_mode, headline):
    found = summarise(result, check_mode=check_mode)
    assert found["lines"][0].startswith(headline)
    assert found["published"]["status"] == headline.partition(":")[0]
