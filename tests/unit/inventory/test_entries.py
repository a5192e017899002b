import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.entries import (
    declared_containers,
    module_defaults,
    module_entries,
)
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.route import (
    container_variables,
    route_through,
)
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.selection import parse_patterns

ENTRIES = [{"name": "web1", "groups": ["web"], "vars": {"a": 1}}, {"name": "web2"}, {"name": 7, "on_change": "defer"}]
PROFILES = {"low": {"lxc_path": "/low"}, "high": {"lxc_path": "/high"}, "empty": None}


@pytest.mark.parametrize(
    ("only", "names"),
    [
        (None, ["web1", "web2", 7]),
        ("web*", ["web1", "web2"]),
        ("web2, 7", ["web2", 7]),
        ('["web1"]', ["web1"]),
        ("web1\r\nweb2\r\n", ["web1", "web2"]),
        (7, [7]),
        ("web", []),
    ],
)
def test_only_chooses_entries(only, names):
    assert [entry["name"] for entry in module_entries(ENTRIES, parse_patterns(only, "only"))] == names


def test_the_module_gets_no_groups_or_vars_and_restart_pending_beats_an_entry():
    assert module_entries(ENTRIES, ["web1"]) == [{"name": "web1"}]
    assert {entry["on_change"] for entry in module_entries(ENTRIES, restart_pending=True)} == {"restart"}


@pytest.mark.parametrize(
    ("entry", "defaults", "path"),
    [
        ({}, {}, ""),
        ({"profile": ["low", "high", "empty"]}, {}, "/high"),
        ({"profile": "high, low"}, {}, "/low"),
        ({}, {"profile": "low"}, "/low"),
        ({"profile": "high"}, {"profile": "low"}, "/high"),
        ({"profile": "high"}, {"lxc_path": "/task"}, "/task"),
        ({"profile": "high", "lxc_path": None}, {"lxc_path": "/task"}, ""),
        ({"profile": None}, {"profile": "low"}, ""),
        ({"lxc_path": "/own"}, {"lxc_path": "/task"}, "/own"),
    ],
)
def test_the_folder_stacks_as_in_the_module(entry, defaults, path):
    (found,) = declared_containers([{"name": "a", **entry}], defaults, PROFILES)
    assert found.lxc_path == path


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("web", "the entry must be a mapping"),
        ({}, "the entry has no name"),
        ({"name": "../a"}, "is a path"),
        ({"name": 1.10}, "quote it"),
        ({"name": "a", "groups": [{"b": 1}]}, "groups must be text"),
        ({"name": "a", "vars": ["b"]}, "vars must be a mapping"),
        ({"name": "a", "vars": {"b-c": 1}}, "'b-c' cannot be the name"),
        ({"name": "a", "vars": {"groups": 1}}, "'groups' cannot be the name"),
    ],
)
def test_a_bad_entry_is_refused_by_its_position(entry, message):
    with pytest.raises(BerthError, match=f"entry 2 of lxc_container_list: .*{message}"):
        declared_containers([{"name": "good"}, entry])


def test_the_route_has_the_login_and_no_password():
    given = {"ansible_user": "a", "ansible_ssh_user": "b", "ansible_port": 22, "ansible_password": "secret"}
    route = route_through("h", given, lambda value: value, "root")
    assert (route["ansible_host"], route["ansible_user"], route["ansible_port"]) == ("h", "b", 22)
    assert "secret" not in route.values()


def test_another_connection_never_gets_the_address_of_the_host():
    route = route_through("h", {"ansible_host": "192.0.2.1", "ansible_port": 22}, lambda value: value, "root")
    assert container_variables("a", "", route, {"ansible_connection": "ssh"}) == {
        "lxc_container_host": "h",
        "ansible_lxc_name": "a",
        "ansible_connection": "ssh",
        "ansible_shell_type": "berth.containers.lxc_guard",
        "ansible_lxc_host_route": {"ansible_host": "192.0.2.1", "ansible_port": 22, "ansible_lxc_host_local": False},
    }


def test_an_entry_that_is_no_mapping_is_refused():
    with pytest.raises(BerthError, match="entry 2 of lxc_container_list must be a mapping, such as"):
        module_entries([{"name": "db"}, "web"])


def test_the_role_defers_restarts_unless_its_defaults_say_otherwise():
    assert module_defaults({"template": "busybox"}) == {"on_change": "defer", "template": "busybox"}
    assert module_defaults({"on_change": "restart"}) == {"on_change": "restart"}
    with pytest.raises(BerthError, match="lxc_container_defaults must be a mapping"):
        module_defaults(["template"])


def test_a_null_on_change_restarts_nothing():
    assert module_entries([{"name": "a", "on_change": None}]) == [{"name": "a", "on_change": "defer"}]
    assert module_defaults({"on_change": None}) == {"on_change": "defer"}
