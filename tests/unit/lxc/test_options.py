import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.layers import merged_options
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.secrets import secrets_in
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.wanted import parse_containers


def parse(**params):
    return parse_containers(merged_options({"name": "a", **params}), "/lxc")[0]


def test_profiles_then_the_task_then_the_entry():
    wanted = parse(
        profile_definitions={
            "one": {"template": "x", "options": {"dist": "d", "release": 1}, "limits": {"pids": 1, "cpus": 1}},
            "two": {"template_options": {"release": 2, "flush-cache": True, "no": False}, "limits": {"pids": 2}},
        },
        profile=["one", "two"],
        template=None,
        limits={"pids": None, "cpus": 3, "memory": "1G"},
        containers=[{"name": "b", "limits": {"memory": "2G"}}],
    )
    assert (wanted.name, wanted.state, wanted.source.template) == ("b", "started", "x")
    assert wanted.source.template_options == ("--dist", "d", "--release", "2", "--flush-cache")
    assert wanted.features["limits"] == {"pids": 2, "cpus": 3, "memory": 2**31}


def test_a_higher_source_replaces_a_lower_one():
    source = parse(profile_definitions={"p": {"template": "x"}}, profile=["p"], clone_from="b").source
    assert (source.template, source.clone_from) == ("", "b")


def test_a_network_merges_field_by_field_under_any_spelling():
    profile = {"eth0": {"link": "br0", "mac": "02:00:00:00:00:01", "ipv4.gateway": "auto", "mtu": 1400}}
    network = {"eth0": {"hwaddr": "02:00:00:00:00:02", "gateway": "10.0.0.1", "mtu": None, "flags": "down"}}
    assert parse(network_profile_definitions={"p": profile}, network_profile="p", network=network).features[
        "network"
    ] == {
        "eth0": {
            "link": ("br0",),
            "hwaddr": ("02:00:00:00:00:02",),
            "ipv4.gateway": ("10.0.0.1",),
            "mtu": (),
            "flags": (),
        }
    }


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"name": None}, "has no name"),
        ({"name": ".hidden"}, "no leading dot"),
        ({"name": "a b"}, "only letters"),
        ({"state": "runing"}, "state must be one of"),
        ({"memory": 512}, "Salt's option; use limits.memory"),
        ({"size": "1G", "fs_size": "2G"}, "given twice"),
        ({"template": "x", "image": "/y"}, "one source"),
        ({"template_options": "'open"}, "cannot be split"),
        ({"template_options": {"dist": "a\nlxc.x = 1"}}, "line break"),
        ({"lxc_path": "lxc"}, "absolute path"),
        ({"network_profile": "nope"}, "unknown network profile 'nope'"),
        ({"network": {"ipv4": "10.0.0.2/24"}}, "must be a mapping of settings"),
        ({"network": {"eth0": {"ip": "10.0.0.2/24"}}}, "unknown key of network.eth0 'ip'"),
        ({"network": {"eth0": {"ipv4": "10.0.0.2"}}}, "needs a prefix length"),
        ({"network": {"eth0": {"ipv4": "fd00::2/64"}}}, "malformed"),
        ({"network": {"eth0": {"ipv4": "10.0.0.255/24"}}}, "broadcast"),
        ({"network": {"eth0": {"ipv6": ["fd00::2/64", "FD00:0::2/48"]}}}, "twice"),
        ({"network": {"eth0": {"gateway": "10.0.0.1/24"}}}, "malformed"),
        ({"network": {"eth0": {"mac": 7923433495}}}, "in quotes"),
        ({"network": {"eth0": {"mac": "01:00:00:00:00:01"}}}, "unicast"),
        ({"network": {"eth0": {"mtu": "abc"}}}, "whole number"),
        ({"network": {"é" * 8: {}}}, "over 15 bytes"),
        ({"container_config": ["lxc.net.0.veth.pair = " + "v" * 16]}, "over 15 bytes"),
        ({"container_config": ["lxc.tty.max"]}, "key = value"),
        ({"container_config": {"LXC.tty.max": 1}}, "unknown LXC key"),
        ({"container_config": {"lxc.start.auto": 1}, "autostart": True}, "set only one"),
        ({"limits": {"memory": 512}}, "did you mean 512M"),
        ({"limits": {"cpuset": "3-1"}}, "must list CPUs"),
        ({"limits": {"disk": "1G"}}, "unknown key of limits"),
        ({"restart_policy": {"retries": 1}}, "needs a name"),
        ({"restart_policy": {"name": "always", "delay": "5m"}}, "never give up"),
        ({"mounts": {"data": {"source": "/x"}}}, "absolute path"),
        ({"bootstrap": {"script": "#!/bin/sh\r\ntrue\r\n"}}, "Windows line endings"),
        ({"bootstrap": {"password_hash": "plain password"}}, "not a crypt hash"),
        ({"bootstrap": {"environment": {"A-B": 1}}}, "not a variable name"),
        ({"network": {"eth0": None}}, "disable: true"),
        ({"bootstrap": {"authorized_keys": "/root/.ssh/id.pub"}}, "not a public key"),
        ({"state": "clone"}, "needs clone_name"),
        ({"archive": True}, "needs archive_path"),
    ],
)
def test_bad_input_is_named(entry, said):
    with pytest.raises(BerthError, match=said):
        parse(name=None, containers=[{"name": "a", **entry}])


def test_secrets_are_found_anywhere_and_stay_out_of_the_digest():
    params = {
        "x": [{"secret_environment": {"A": "first line\nsecond line", "B": "short"}}],
        "script": "long and public",
    }
    assert set(secrets_in(params)) == {"first line\nsecond line", "first line", "second line"}
    one, other = (
        parse(bootstrap={"script": "x", "secret_environment": {"A": c * 8}}).features["bootstrap"] for c in "yz"
    )
    assert one.digest == other.digest != parse(bootstrap={"script": "x"}).features["bootstrap"].digest
    assert "yyyy" not in repr(one)


@pytest.mark.parametrize(
    ("task", "entry", "option", "merged"),
    [
        ({}, {"bootstrap": None}, "bootstrap", None),
        ({}, {"options": None}, "template_options", None),
        ({}, {"bootstrap": {"script": None}}, "bootstrap", {"timeout": 5}),
        ({}, {"profile": None}, "bootstrap", None),
        ({"container_config": {"lxc.b": "2"}}, {"container_config": None}, "container_config", []),
        ({}, {"container_config": {"lxc.a": None}}, "container_config", [{"lxc.a": "1"}, {"lxc.a": None}]),
        ({"bootstrap": None}, {}, "bootstrap", {"script": "true", "timeout": 5}),  # as Ansible fills it in
        ({"nulls": [("bootstrap",)]}, {}, "bootstrap", None),
        ({"nulls": [("bootstrap",)]}, {"bootstrap": {"script": "id"}}, "bootstrap", {"script": "id"}),
    ],
)
def test_null_clears_what_a_lower_layer_gave(task, entry, option, merged):
    profile = {"bootstrap": {"script": "true", "timeout": 5}, "options": "-x", "container_config": {"lxc.a": "1"}}
    params = {"profile_definitions": {"p": profile}, "profile": ["p"], "containers": [{"name": "a", **entry}], **task}
    assert merged_options(params)[0].get(option) == merged
