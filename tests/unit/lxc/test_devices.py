"""What `devices` and `nesting` make of a config."""

from dataclasses import replace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.devices import DEVICES
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.nesting import NESTING
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from support.lxc_plans import HOST, facts_of, stopped, wanted_of

V1 = {"host": {"cgroups": replace(HOST.cgroups, unified=False)}}
DENY, DENY_V1 = "lxc.cgroup2.devices.deny = a", "lxc.cgroup.devices.deny = a"
ALLOW = "lxc.cgroup2.devices.allow = "
MAPPED = "lxc.idmap = u 0 100000 65536"
BIND = "lxc.mount.entry = /dev/net/tun dev/net/tun none bind,create=file 0 0"
OPTIONAL = BIND.replace("file", "file,optional")
RULE, NUMBERS = ALLOW + "/dev/net/tun rwm", ALLOW + "c 10:200 rwm # /dev/net/tun"
GONE = OPTIONAL.replace("net/tun", "gone")
GENERATED, NESTS = "lxc.apparmor.profile = generated", "lxc.apparmor.allow_nesting = 1"
HIDDEN = "lxc.mount.entry = /dev/null sys/module/apparmor/parameters/enabled none bind,optional 0 0"
UNCOVERED = [
    "lxc.mount.entry = proc dev/.lxc/proc proc create=dir,optional 0 0",
    "lxc.mount.entry = sys dev/.lxc/sys sysfs create=dir,optional 0 0",
]
STATIC = "lxc.apparmor.profile = lxc-container-default-with-nesting"


def tun(**fields):
    return {"devices": {"/dev/net/tun": fields}}


def plan(task, lines, **facts):
    (wanted,), actual = wanted_of(task), stopped(*lines)
    return plan_container(wanted, actual, facts_of(wanted, actual, **facts))


def lines_after(task, lines, **facts):
    return plan(task, lines, **facts).settings.config.text.splitlines()[len(stopped().config.lines) :]


NO_TUN = {"devices": {"/dev/net/tun": None}}
# The task, the lines before, the lines after, and the facts.
EDITS = {
    "a first rule would deny all else": (tun(), [], [BIND], {}),
    "rules that are cleared": (tun(), [DENY, DENY[:-2]], [DENY, DENY[:-2], BIND], {}),
    "a rule where there are rules": (tun(), [DENY], [DENY, BIND, RULE], {}),
    "on v2 any rule denies the rest": (tun(), [ALLOW + "c 1:3 rwm"], [ALLOW + "c 1:3 rwm", BIND, RULE], {}),
    "v1 has both": (tun(), [DENY_V1, DENY], [DENY_V1, DENY, BIND, RULE.replace("p2", "p"), RULE], V1),
    "v2 has no rule of v1": (tun(), [DENY_V1], [DENY_V1, BIND], {}),
    "a rule by hand will do": (tun(), [DENY, ALLOW + "c 10:* rw", BIND], [DENY, ALLOW + "c 10:* rw", BIND], {}),
    "not for mknod alone": (tun(), [ALLOW + "c *:* m", BIND], [ALLOW + "c *:* m", BIND, RULE], {}),
    "optional goes by numbers": (tun(optional=True), [DENY, BIND, RULE], [DENY, OPTIONAL, NUMBERS], {}),
    "which are kept up to date": (tun(), [DENY, OPTIONAL, NUMBERS.replace("200", "9")], [DENY, OPTIONAL, NUMBERS], {}),
    "and back": (tun(optional=False), [DENY, OPTIONAL, NUMBERS], [DENY, BIND, RULE], {}),
    "one that is missing": ({"devices": {"/dev/gone": {"optional": True}}}, [DENY], [DENY, GONE], {}),
    "another path": (tun(path="/dev/t"), [BIND], [BIND.replace(" dev/net/tun", " dev/t")], {}),
    "null": (NO_TUN, [DENY, BIND, RULE, NUMBERS, ALLOW + "c 10:200 rwm"], [DENY], {}),
    "null leaves a rule with no node": (NO_TUN, [DENY, ALLOW + "c 10:200 rwm"], [DENY, ALLOW + "c 10:200 rwm"], {}),
    "a mapped group": (
        {"devices": {"/dev/kvm": {}}},
        [MAPPED, "lxc.idmap = g 104 104 1"],
        [MAPPED, "lxc.idmap = g 104 104 1", BIND.replace("net/tun", "kvm")],
        {},
    ),
    "nesting": ({"nesting": True}, [], [GENERATED, NESTS, HIDDEN], {}),
    "nesting, unprivileged": ({"nesting": True}, [MAPPED], [MAPPED, GENERATED, NESTS], {}),
    "nesting without AppArmor": ({"nesting": True}, [], UNCOVERED, {"apparmor": False}),
    "a user's nesting": ({"nesting": True}, [MAPPED], [MAPPED, STATIC, *UNCOVERED, HIDDEN], {"host": {"uid": 7}}),
    "no nesting": ({"nesting": False}, [GENERATED, NESTS, HIDDEN], [GENERATED, NESTS.replace("1", "0")], {}),
    "nor the old way": ({"nesting": False}, [STATIC, *UNCOVERED], [], {}),
}


@pytest.mark.parametrize(("task", "before", "after", "facts"), EDITS.values(), ids=list(EDITS))
def test_the_edit_and_that_it_is_made_once(task, before, after, facts):
    assert lines_after(task, before, **facts) == after
    assert plan(task, after, **facts).actions == ["started"]


@pytest.mark.parametrize(
    ("task", "lines", "said"),
    [
        ({"devices": {"/srv/x": {}}}, [], "not below /dev"),
        ({"devices": {"/dev/a b": {}}}, [], "no space"),
        ({"devices": {"/dev/fuse": True}}, [], "must be a mapping"),
        (tun(path="/dev/"), [], "must name a device node"),
        (tun(optinal=True), [], "optional"),
        ({"devices": {"/dev/dri": {}}}, [], "not a device node"),
        ({"devices": {"/dev/kvm": {}}}, [MAPPED], r"could not open /dev/kvm \(owner 0:104, mode 660\)"),
        ({"devices": {"/dev/fuse": {"path": "/dev/net/tun"}}}, [BIND], "would both be at /dev/net/tun"),
        ({**tun(), "mounts": {"/dev/net/tun": None}}, [], "devices and mounts"),
        ({**tun(), "container_config": {"lxc.mount.entry": None}}, [], "replaces every lxc.mount.entry"),
        ({**NO_TUN, "container_config": [BIND]}, [], "container_config"),
        ({"nesting": True}, ["lxc.apparmor.profile = mine"], "container's own AppArmor profile, mine"),
        ({"nesting": True, "container_config": [NESTS]}, [], "both set"),
        ({"nesting": True, "container_config": [STATIC]}, [], "nesting contradict each other"),
        ({"nesting": False, "container_config": [STATIC]}, [], "nesting contradict each other"),
    ],
)
def test_a_refusal(task, lines, said):
    with pytest.raises(BerthError, match=said):
        plan(task, lines)


def test_a_missing_device():
    assert "/dev/gone does not exist" in plan({"devices": {"/dev/gone": {}}}, []).missing[0]
    assert "run this task again" in plan({"devices": {"/dev/gone": {"optional": True}}}, [DENY]).warnings[0]


def test_what_is_described():
    actual = stopped(OPTIONAL, HIDDEN, NESTS, "lxc.mount.entry = /dev/shm dev/shm none bind,create=dir 0 0")
    assert DEVICES.describe(actual, HOST) == {"devices": {"/dev/net/tun": {"path": "/dev/net/tun", "optional": True}}}
    assert [NESTING.describe(each, HOST)["nesting"] for each in (actual, stopped())] == [True, False]
