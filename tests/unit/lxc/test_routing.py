"""A container's gateway and broadcast address, and the addresses that cannot work on a bridge."""

from dataclasses import replace
from ipaddress import IPv4Interface, ip_network

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.carrying import carry
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.bridges import (
    HostBridge,
    HostBridges,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.nics import read_nics
from ansible_collections.berth.containers.plugins.module_utils._lxc.model import Copying, How
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.settings import plan_settings
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import CONFIGURING, Record
from support.lxc_plans import absent, facts_of, stopped, wanted_of


def bridge(address, *others, nat=True):
    return HostBridge(IPv4Interface(address), (IPv4Interface(address).network, *map(ip_network, others)), nat)


BRIDGES = HostBridges(
    {
        "lxcbr0": bridge("10.0.3.1/24", "198.51.100.0/24"),
        "six": bridge("10.0.6.1/24", "fd06::/64"),
        "closed": bridge("10.0.4.1/24", nat=False),
    }
)
LINKS = (*BRIDGES.by_name, "br0")
FIVE = {"ipv4": "10.0.3.5/24"}
ADDRESS, GATEWAY = "lxc.net.0.ipv4.address = 10.0.3.5/24", "lxc.net.0.ipv4.gateway = 10.0.3.1"


def new(*lines):
    return stopped(*lines, record=Record(created=True, phase=CONFIGURING))


def planned(actual, network=None, bridges=BRIDGES, **task):
    (wanted,) = wanted_of({**task, "network": network or {}})
    facts = facts_of(wanted, actual, host={"links": LINKS, "bridges": LINKS})
    return plan_settings(actual.config, wanted, actual, replace(facts, features={**facts.features, "network": bridges}))


@pytest.mark.parametrize(
    ("actual", "network", "gateways", "warning"),
    [
        (new(), {"eth0": FIVE}, {0: "10.0.3.1"}, ""),
        (new(ADDRESS), {}, {0: "10.0.3.1"}, ""),
        (new(), {"eth0": {"ipv4": "10.0.3.5/32"}}, {0: "10.0.3.1"}, ""),
        (new(), {"eth0": {**FIVE, "gateway": None}}, {}, ""),
        (new(), {"eth0": {**FIVE, "gateway": "auto"}}, {0: "auto"}, ""),
        (new(), {"eth0": {**FIVE, "gateway": "10.0.3.7"}}, {0: "10.0.3.7"}, "is not the bridge's address"),
        (new(), {"eth0": {**FIVE, "flags": "down"}}, {}, ""),
        (new(), {"eth0": {**FIVE, "link": "br0"}}, {}, ""),
        (new(), {"eth0": {"ipv4": "169.254.7.9/16"}}, {}, ""),
        (new(), {"eth0": {"ipv4": "10.0.4.5/24", "link": "closed"}}, {}, ""),
        (new(), {"eth0": {"link": "br0"}, "eth1": FIVE}, {}, ""),
        (new(), {"eth0": FIVE, "eth1": {"link": "br0"}}, {}, "eth1 may get a default route"),
        (new(), {"eth0": FIVE, "eth1": {"link": "closed"}}, {0: "10.0.3.1"}, ""),
        (new(), {"eth0": FIVE, "eth1": {"link": "six", "ipv4": "10.0.6.5/24"}}, {0: "10.0.3.1"}, ""),
        (new(), {"eth0": FIVE, "eth1": {"link": "br0", "ipv4": "192.0.2.5/24", "gateway": "auto"}}, {1: "auto"}, ""),
        (stopped(ADDRESS), {"eth0": {**FIVE, "mtu": 1400}}, {}, ""),
        (stopped(ADDRESS), {"eth0": {"ipv4": "10.0.3.6/24"}}, {}, ""),
        (stopped(), {"eth0": FIVE}, {}, "reaches no other network"),
        (stopped(ADDRESS, GATEWAY), {"eth0": {"ipv4": None}}, {}, ""),
        (stopped(ADDRESS, GATEWAY), {"eth0": {"ipv4": "10.0.3.6/24"}}, {0: "10.0.3.1"}, ""),
        (stopped(ADDRESS, GATEWAY), {"eth0": {"ipv4": "10.0.6.5/24", "link": "six"}}, {0: "10.0.6.1"}, ""),
        (stopped(ADDRESS, GATEWAY), {"eth0": {"ipv4": "192.0.2.5/24", "link": "br0"}}, {}, ""),
    ],
)
def test_the_gateway(actual, network, gateways, warning):
    settings = planned(actual, network)
    nics = read_nics(settings.config)
    assert {index: nic["ipv4.gateway"][0] for index, nic in nics.items() if "ipv4.gateway" in nic} == gateways
    assert [warning in each for each in settings.warnings] == ([True] if warning else [])
    assert settings.missing == ()
    again = planned(stopped(config=settings.config), network)
    assert (again.config.text, again.warnings) == (settings.config.text, ())


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"ipv4": "10.0.30.9/24", "gateway": "10.0.3.1"}, "outside 10.0.3.0/24"),
        ({"ipv4": "10.0.30.9/24"}, "outside 10.0.3.0/24"),
        ({"ipv4": "10.0.3.9/24", "link": "closed"}, "outside 10.0.4.0/24"),
        ({"ipv4": "169.254.7.9/16", "gateway": "auto"}, "outside 10.0.3.0/24"),
        ({"ipv4": "10.0.3.255/16"}, "network or broadcast address"),
        ({**FIVE, "gateway": "10.0.30.1"}, "set gateway: 10.0.3.1"),
        ({**FIVE, "gateway": "dev"}, "set gateway: 10.0.3.1"),
        ({**FIVE, "gateway": "10.0.3.5", "link": "br0"}, "own address"),
        ({"ipv6": "fd00::5/64", "gateway6": "fd00::1"}, "no IPv6 subnet"),
        ({"ipv6": "fd00::5/64", "gateway6": "auto", "link": "six"}, "outside fd06::/64"),
        ({"ipv6": "fd06::5/64", "gateway6": "fd00::1", "link": "six"}, "set gateway6: auto"),
        ({"ipv6": "fd06::5/64", "gateway6": "fe80::1", "link": "six"}, ""),
        ({"ipv6": "fd00::5/64"}, ""),
        ({"ipv4": "10.0.3.9/32", "gateway": "auto"}, ""),
        ({"ipv4": "10.0.30.9/24", "gateway": None}, ""),
        ({"ipv4": "10.0.30.9/24", "veth.vlan.id": 30}, ""),
        ({"ipv4": "198.51.100.9/24"}, ""),
        ({"ipv4": ["10.0.3.9/24", "10.0.30.9/24"]}, ""),
        ({"ipv4": "192.0.2.9/32", "gateway": "203.0.113.1", "link": "br0"}, ""),
    ],
)
@pytest.mark.parametrize("actual", [new(), stopped()], ids=["new", "existing"])
def test_what_cannot_work(actual, fields, problem):
    assert [problem in each for each in planned(actual, {"eth0": fields}).missing] == ([True] if problem else [])


def test_two_gateways():
    second = {"eth1": {"link": "six", "ipv4": "10.0.6.5/24", "gateway": "auto"}}
    assert "both have a gateway" in planned(stopped(ADDRESS, GATEWAY), second).missing[0]


def test_an_address_that_a_container_has_already_is_not_refused():
    odd = "lxc.net.0.ipv4.address = 10.0.30.9/24"
    assert planned(stopped(odd), {"eth0": {"ipv4": "10.0.30.9/24", "mtu": 1400}}).missing == ()
    restored = planned(new(odd), restore_from="/backups/a")
    assert (restored.missing, ["is outside" in each for each in restored.warnings]) == ((), [True])
    assert planned(new(ADDRESS), restore_from="/backups/a").config.lines == new(ADDRESS).config.lines


def test_damaged_settings_of_the_host_fail_only_a_new_address():
    damaged = HostBridges(error="damaged")
    assert planned(new(), {"eth0": FIVE}, damaged).missing == ("damaged",)
    assert planned(stopped(ADDRESS), {"eth0": {**FIVE, "mtu": 1400}}, damaged).missing == ()


@pytest.mark.parametrize(
    ("actual", "task", "written"),
    [
        (new(), {"network": {"eth0": FIVE}}, "10.0.3.5/24 10.0.3.255"),
        (new(ADDRESS), {}, "10.0.3.5/24 10.0.3.255"),
        (new(), {"network": {"eth0": {"ipv4": "10.0.3.5/32"}}}, "10.0.3.5/32 0.0.0.0"),
        (new(), {"network": {"eth0": {"ipv4": ["10.0.3.5/24 10.0.3.127"]}}}, "10.0.3.5/24 10.0.3.127"),
        (new("lxc.net.0.ipv4.address = 0.0.0.0/24"), {}, "0.0.0.0/24"),
        (new(), {"container_config": [ADDRESS]}, "10.0.3.5/24 10.0.3.255"),
        (new(), {"container_config": [ADDRESS], "network": {"eth0": FIVE}}, "10.0.3.5/24 10.0.3.255"),
        (
            new(),
            {"container_config": ["lxc.net =", "lxc.net.0.type = veth", "lxc.net.0.link = lxcbr0", ADDRESS]},
            "10.0.3.5/24 10.0.3.255",
        ),
        (stopped(ADDRESS), {"network": {"eth0": FIVE}}, "10.0.3.5/24"),
        (stopped(ADDRESS), {"container_config": [ADDRESS]}, "10.0.3.5/24"),
        (stopped(ADDRESS), {"container_config": [f"{ADDRESS} 10.0.3.255"]}, "10.0.3.5/24 10.0.3.255"),
        (stopped(ADDRESS), {"network": {"eth0": {"mtu": 1400}}}, "10.0.3.5/24 10.0.3.255"),
    ],
)
def test_the_broadcast_address(actual, task, written):
    config = planned(actual, **task).config
    assert config.values("lxc.net.0.ipv4.address") == (written,)
    again = planned(stopped(config=config), **task)
    assert (again.config.text, again.warnings) == (config.text, ())


@pytest.mark.parametrize(("how", "kept"), [(How.CLONE, False), (How.RESTORE_AS, False), (How.MOVE, True)])
def test_a_copy_and_the_identity_in_an_included_file(how, kept):
    device = {"type": "veth", "link": "lxcbr0"}
    whole = {**device, "hwaddr": "00:16:3e:00:00:aa", "veth.pair": "veth-a", "ipv4.address": "10.0.3.5/24"}
    included = [*((f"lxc.net.0.{field}", value) for field, value in whole.items()), ("lxc.start.auto", "1")]
    source = LxcConfig.parse("lxc.include = /net.conf\n", {"/net.conf": included})
    config = carry(Copying(how, "/lxc/a", source, Record(), absent("b"))).config
    assert read_nics(config) == {0: {field: (value,) for field, value in (whole if kept else device).items()}}
    assert config.get("lxc.start.auto") == ("1" if kept else "")
