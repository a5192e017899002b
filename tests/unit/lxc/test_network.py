import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.bridges import fallback_bridge
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.devices import plan_nics
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.nics import interface_names
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.raw_config import parse_edits

VETH = {"type": ("veth",), "link": ("br0",)}


def plan(current, network=None, raw=(), *, new=False, bridge="br0", digit="1", chosen=False):
    edits = parse_edits([list(raw)])
    facts = {"new": new, "chosen": chosen, "links": ["br0"], "bridge": bridge}
    return plan_nics(current, network or {}, edits, **facts, random_digit=lambda: digit)


@pytest.mark.parametrize(
    ("bridges", "chosen"),
    [
        (["br0", "lxcbr1", "lxcbr0"], "lxcbr0"),
        (["virbr0", "br0"], "br0"),
        (["virbr0"], "virbr0"),
        (["a", "b"], None),
        ([], None),
    ],
)
def test_the_fallback_bridge(bridges, chosen):
    assert fallback_bridge(bridges) == chosen


def test_with_no_bridge_a_dead_default_becomes_no_network():
    assert plan({0: {**VETH, "link": ("gone",)}}, new=True, bridge=None) == {0: {"type": ("empty",)}}
    with pytest.raises(BerthError, match="eth0 needs a link"):
        plan({}, {"eth0": {}}, bridge=None)


def test_a_config_that_the_task_chose_is_not_overruled():
    assert plan({0: {**VETH, "link": ("gone",)}}, new=True, chosen=True)[0]["link"] == ("gone",)
    assert plan({0: {"type": ("empty",)}}, new=True, chosen=True) == {0: {"type": ("empty",)}}
    assert plan({}, new=True, chosen=True)[0]["link"] == ("br0",)


def test_a_static_address_brings_the_link_up_unless_the_task_has_it_down():
    static = {"ipv4.address": ("10.0.3.5/24",)}
    assert plan({0: VETH}, {"eth0": static})[0]["flags"] == ("up",)
    assert "flags" not in plan({0: VETH}, {"eth0": {**static, "flags": ()}})[0]
    assert "flags" not in plan({0: {**VETH, **static}}, {"eth0": static})[0]
    with pytest.raises(BerthError, match="set flags: up"):
        plan({0: VETH}, {"eth0": {**static, "flags": (), "ipv4.gateway": ("10.0.3.1",)}})


def test_a_shared_network_counts_as_one():
    assert plan({0: {"type": ("none",)}}, new=True) == {0: {"type": ("none",)}}


def test_a_device_that_needs_no_change_gets_no_mac():
    assert plan({0: VETH}, {"eth0": {"link": ("br0",)}}) == {0: VETH}


def test_a_mac_pattern_is_resolved_once():
    raw = ["lxc.net =", "lxc.net.0.link = br0", "lxc.net.0.type = veth", "lxc.net.0.hwaddr = 02:00:00:00:xx:XX"]
    first = plan({}, raw=raw)
    assert first == {0: {**VETH, "hwaddr": ("02:00:00:00:11:11",)}}
    assert plan(first, raw=raw, digit="2") == first


def test_removing_a_device_renames_no_other():
    assert interface_names(plan({0: VETH, 1: VETH}, {"eth0": None})) == {1: "eth1"}


def test_another_type_drops_the_old_types_fields():
    assert "veth.pair" not in plan({0: {**VETH, "veth.pair": ("v",)}}, {"eth0": {"type": ("macvlan",)}})[0]


def test_a_device_without_a_link_is_not_given_one():
    assert "link" not in plan({0: {"type": ("veth",)}}, {"eth0": {"mtu": ("1400",)}})[0]
