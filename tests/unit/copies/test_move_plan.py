"""What the target of a move refuses."""

from dataclasses import replace
from ipaddress import IPv4Interface

import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.move import plan
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from ansible_collections.berth.containers.plugins.module_utils._network.settings import Bridge
from support.lxc_plans import claim_facts, config, facts_of, location, stopped, wanted_of

BRIDGES = (Bridge("lxcbr0", IPv4Interface("10.0.3.1/24")),)
OTHER = stopped("lxc.net.0.ipv4.address = 10.0.3.5/24", name="b", record=Record(ports=("80:80",)))


def bind(source, options="bind"):
    return f"lxc.mount.entry = {source} mnt none {options} 0 0"


def device(path):
    return [bind(path, "bind,create=file"), f"lxc.cgroup2.devices.allow = {path} rwm"]


def refusals(lines=(), ports=(), machine="x86_64", bridges=BRIDGES):
    carried = plan.moved("/lxc/a", config(*lines), Record(created=True, ports=tuple(ports)), location())
    (wanted,) = wanted_of(carried.options)
    facts = facts_of(wanted, stopped())
    facts = replace(facts, features={**facts.features, "ports": bridges})
    there = {"/srv/data", "/dev/net/tun"}
    target = plan.TargetFacts("x86_64", facts, claim_facts(OTHER, own=("192.0.2.1",), listening=["22:22"]), there)
    return list(plan.refusals(wanted, carried, machine, target))


ROWS = {
    "nothing": ({"lines": [bind("/srv/data")], "ports": ["81:80"]}, ""),
    "another processor": ({"machine": "aarch64"}, "is for aarch64, and the target is x86_64"),
    "a bridge": ({"lines": ["lxc.net.0.link = br9"]}, "br9"),
    "a mount": ({"lines": [bind("/srv/none")]}, "/srv/none, which the container's config names, does not exist"),
    "an optional mount": ({"lines": [bind("/srv/none", "bind,optional")]}, ""),
    "a mount from its folder": ({"lines": [bind("/lxc/a/data")]}, "/lxc/a/data, which the container's config names"),
    "a mount from its rootfs": ({"lines": [bind("/lxc/a/rootfs/data")]}, ""),
    "a hook": ({"lines": ["lxc.hook.stop = /no/hook now"]}, "/no/hook, which"),
    "a hook that comes along": ({"lines": ["lxc.hook.stop = /lxc/a/hook"]}, ""),
    "a device that is there": ({"lines": device("/dev/net/tun")}, ""),
    "a device that is not": ({"lines": device("/dev/ttyUSB0")}, "the device /dev/ttyUSB0 does not exist"),
    "an address": ({"lines": ["lxc.net.0.ipv4.address = 10.0.3.5/24"]}, "10.0.3.5 is in use by the container b"),
    "a container's port": ({"ports": ["80:1"]}, "the port 80:1 is in use by the container b"),
    "the host's port": ({"ports": ["22:22"]}, "in use by a program on the host"),
    "a port on the source's address": ({"ports": ["192.0.2.9:81:80"]}, "an address that this host does not have"),
    "no bridge for a port": ({"ports": ["81:80"], "bridges": ()}, "ports need an interface"),
}


@pytest.mark.parametrize(("parts", "said"), ROWS.values(), ids=ROWS)
def test_refusal(parts, said):
    found = refusals(**parts)
    assert [said in text for text in found] == [True] * bool(said), found


def test_only_a_device_whose_rule_names_it_gets_the_targets_rules():
    numbered = [bind("/dev/fuse", "bind,optional"), "lxc.cgroup2.devices.allow = c 10:1 rwm # /dev/fuse"]
    moving = config(*device("/dev/net/tun"), *numbered, bind("/dev/kvm"))
    carried = plan.moved("/lxc/a", moving, Record(), location())
    assert carried.options == {"devices": {"/dev/net/tun": {}, "/dev/fuse": {}}}
    assert plan.needed_paths(carried, location()) == ["/dev/kvm"]


def test_allow_from_moves_with_the_port():
    record = Record(created=True, ports=("81:80 from 192.0.2.0/24,198.51.100.7/32", "82:80"))
    ports = plan.moved("/lxc/a", config(), record, location()).options["ports"]
    assert ports == [{"port": "81:80", "allow_from": ["192.0.2.0/24", "198.51.100.7/32"]}, "82:80"]
