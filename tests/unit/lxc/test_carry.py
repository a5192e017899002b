"""What each kind of copy keeps of its source's config and record."""

from dataclasses import fields

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.carrying import carry
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.registry import FEATURES
from ansible_collections.berth.containers.plugins.module_utils._lxc.model import Copying, How
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Policy, Record
from support.lxc_plans import absent, config, stopped


def test_exactly_one_feature_decides_each_field_of_the_record():
    decided = [name for feature in FEATURES for name in feature.carried_fields]
    assert sorted(decided) == sorted(each.name for each in fields(Record))


SOURCE = Record(
    created=True,
    phase="configuring",
    storage="/srv/old",
    cloned_from="base",
    bootstrap="old",
    bootstrap_due=True,
    generation=3,
    protected=True,
    policy=Policy("always"),
    guest_network="old",
    stale_instance="old",
    loaded_config="old",
    ports=("80:80",),
    id="old",
    ancestor="first",
    origins=("h:/lxc/z", "h:/lxc/a"),
    origin_without_id="h:/lxc/z",
    unknown={"later": 1},
)
HISTORY = {"created", "bootstrap", "bootstrap_due", "generation", "cloned_from", "guest_network", "unknown"}
IDENTITY = {"id", "ancestor", "origins", "origin_without_id"}
FROM_THE_SOURCE = {
    How.CLONE: set(),
    How.RESTORE_AS: {"created", "bootstrap", "generation", "ancestor"},
    How.REVERT: HISTORY,
    How.MOVE: {*HISTORY, *IDENTITY, "protected", "policy"},
    How.RESTORE: {*HISTORY, *IDENTITY, "protected", "policy", "ports"},
}


@pytest.mark.parametrize("how", How)
def test_the_fields_that_come_from_the_source(how):
    today = Record(storage="/srv/new", bootstrap="new", policy=Policy("on-failure"), ports=("81:80",))
    today = today if how is How.REVERT else Record(storage="/srv/new")
    record = carry(Copying(how, "/lxc/a", config(), SOURCE, stopped(record=today))).record
    expected = {**vars(today), **{name: getattr(SOURCE, name) for name in FROM_THE_SOURCE[how]}}
    assert vars(record) == {**expected, **({"origins": ("h:/lxc/z",)} if how is How.RESTORE else {})}


@pytest.mark.parametrize("how", How)
@pytest.mark.parametrize(
    ("line", "kept_by"),
    [
        ("lxc.tty.max = 1", set(How)),
        ("lxc.net.0.ipv4.address = 10.0.3.5/24", {How.RESTORE, How.MOVE}),
        ("lxc.mount.entry = /srv/x x none bind 0 0", set(How) - {How.REVERT}),
        ("lxc.cgroup2.devices.allow = c 10:200 rwm", set(How) - {How.REVERT}),
        ("lxc.apparmor.profile = unconfined", set(How) - {How.REVERT}),
        ("lxc.log.file = /var/log/a", {How.RESTORE, How.REVERT, How.MOVE}),
        ("lxc.start.auto = 1", {How.RESTORE, How.MOVE}),
        ("lxc.ephemeral = 1", {How.RESTORE, How.MOVE}),
        ("lxc.rootfs.options = ro", set(How) - {How.REVERT}),
        ("lxc.rootfs.managed = 0", set()),
    ],
)
def test_the_keys_that_come_from_the_source(how, line, kept_by):
    destination = stopped() if how is How.REVERT else absent()
    assert (line in carry(Copying(how, "/lxc/a", config(line), Record(), destination)).config.text) == (how in kept_by)


@pytest.mark.parametrize(
    ("then", "now", "key", "values"),
    [
        (["lxc.tty.max = 1"], ["lxc.tty.max = 2"], "lxc.tty.max", ["1"]),
        (["lxc.start.auto = 1"], [], "lxc.start.auto", []),
        (["lxc.group = web"], ["lxc.group = db"], "lxc.group", ["web"]),
        (["lxc.group = web"], ["lxc.start.auto = 1"], "lxc.group", []),
        (["lxc.hook.stop = /lxc/z/hook"], [], "lxc.hook.stop", ["/lxc/a/hook"]),
        (["lxc.tty.max = 1"], ["lxc.net.0.link = br9", "lxc.tty.max = 2"], "lxc.net.0.link", ["br9"]),
        (["lxc.tty.max = 1"], ["lxc.net.0.link = br9", "lxc.tty.max = 2"], "lxc.tty.max", ["1"]),
        ([], ["lxc.net.0.link = br9", "lxc.tty.max = 2"], "lxc.tty.max", []),
        ([], [], "lxc.rootfs.path", ["dir:/lxc/a/rootfs"]),
    ],
)
def test_the_config_goes_back_but_for_its_name_storage_and_start_at_boot(then, now, key, values):
    assert (
        list(carry(Copying(How.REVERT, "/lxc/z", config(*then, name="z"), Record(), stopped(*now))).config.values(key))
        == values
    )


def test_an_upper_layer_is_not_put_on_other_lower_ones():
    then, now = (LxcConfig.parse(f"lxc.rootfs.path = overlay:/lxc/{base}/rootfs:/lxc/a/delta") for base in "bc")
    with pytest.raises(BerthError, match="lower layers"):
        carry(Copying(How.REVERT, "/lxc/a", then, Record(), stopped(config=now)))
