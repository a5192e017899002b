"""A container's own backup policy, from the inventory to the options of its backup."""

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError, describe, invalid
from ansible_collections.berth.containers.plugins.module_utils._lxc.backups.policy import (
    named_as_policy,
    overridden,
    parse_policy,
)
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.entries import (
    listed_containers,
    module_defaults,
    module_entries,
    module_profiles,
)

PROFILES = {"db": {"backup": {"verify": "boot", "keep_daily": 3, "keep_last": 1}}, "bare": None}


@pytest.mark.parametrize(
    ("entry", "defaults", "policy"),
    [
        ({}, {}, None),
        ({"backup": None}, {"backup": {"enabled": False}}, {"enabled": False}),
        ({"backup": {"enabled": True}}, {"backup": {"enabled": False}}, {"enabled": True}),
        ({"profile": "db"}, {}, {"verify": "boot", "keep_daily": 3, "keep_last": 1}),
        (
            {"profile": ["db", "bare"], "backup": {"keep_daily": 14, "verify": None}},
            {"backup": {"keep_daily": 7, "keep_last": 2}},
            {"verify": "boot", "keep_daily": 14, "keep_last": 2},
        ),
        ({"backup": {"dest": "/b"}}, {"backup": {"repository": "/r", "password": "p"}}, {"dest": "/b"}),
    ],
)
def test_an_entry_overrides_the_defaults_which_override_a_profile(entry, defaults, policy):
    (listed,) = listed_containers([{"name": "a", **entry}], defaults, PROFILES)
    assert listed.get("backup") == policy


@pytest.mark.parametrize(
    ("task", "policy", "options"),
    [
        ({"dest": "/b", "keep_last": 2}, {"keep_last": 0}, {"dest": "/b", "keep_last": 0}),
        ({"dest": "/b"}, {"repository": "/r"}, {"repository": "/r"}),
        ({"repository": "/r", "password_file": "/k", "init": True}, {"dest": "/b"}, {"dest": "/b"}),
        ({"repository": "/r", "password_file": "/k"}, {"password": "p"}, {"repository": "/r", "password": "p"}),
        ({"verify": "boot", "verify_command": "true"}, {"verify": "read"}, {"verify": "read"}),
    ],
)
def test_a_policy_overrides_the_task(task, policy, options):
    assert {name: value for name, value in overridden(task, policy).items() if value is not None} == options


def test_values_get_their_types():
    assert parse_policy({"enabled": "no", "keep_daily": "7", "verify": None}) == {"enabled": False, "keep_daily": 7}


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"keep_dayly": 1}, "unknown key of backup 'keep_dayly'. Did you mean 'keep_daily'"),
        ({"containers": "*"}, "unknown key of backup 'containers'"),
        ({"verify": "yes"}, "backup.verify: value of verify must be one of: read, boot"),
        ({"verify_command": True}, "backup.verify_command was read by YAML as a boolean"),
    ],
)
def test_a_bad_policy_is_refused(policy, message):
    with pytest.raises(BerthError, match=message):
        parse_policy(policy)


def test_a_message_names_the_key_of_the_policy():
    with pytest.raises(BerthError) as caught, named_as_policy({"dest": "b"}):
        raise invalid("dest", "is relative")
    assert describe(caught.value) == "backup.dest is relative"


@pytest.mark.parametrize(
    "read",
    [lambda layer: module_entries([layer])[0], module_defaults, lambda layer: module_profiles({"p": layer})["p"]],
    ids=["entry", "defaults", "profile"],
)
def test_the_role_checks_the_policy_and_keeps_it_from_the_module(read):
    assert read({"on_change": "defer", "backup": {"enabled": False}}) == {"on_change": "defer"}
    with pytest.raises(BerthError, match="Did you mean 'enabled'"):
        read({"backup": {"enable": False}})
    with pytest.raises(BerthError, match="backup must be a mapping"):
        read({"backup": False})
