"""Which address gets a container's ports, who else is on a bridge, and which container is behind a hashed socket."""

import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.network_service.members import ranked_addresses
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.namespaces import attached_addresses
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.sockets import locations_named_by

MAC = "00:16:3e:00:00:01"
ETH0 = {"ifindex": 2, "address": MAC, "addr_info": [{"family": "inet", "local": f"10.0.3.{n}"} for n in (7, 2, 9)]}
ON_HOST = [{"ifindex": 3, "ifname": "eth0"}, {"ifindex": 8, "link_index": 2, "master": "lxcbr0"}]


@pytest.mark.parametrize(
    ("configured", "leases", "first"),
    [
        pytest.param(["10.0.3.9"], f"1 {MAC} 10.0.3.2 web *", "10.0.3.9", id="the config"),
        pytest.param(["10.0.3.50"], f"1 {MAC} 10.0.3.9 web *", "10.0.3.9", id="the lease"),
        pytest.param([], "1 00:16:3e:00:00:02 10.0.3.2 db *", "10.0.3.7", id="the oldest, not another's lease"),
    ],
)
def test_the_address_that_counts(configured, leases, first):
    assert ranked_addresses([ETH0], configured, leases)[0] == first


@pytest.mark.parametrize(
    ("fields", "links"),
    [
        pytest.param({"link_index": 8}, {"lxcbr0"}, id="a veth on the bridge"),
        pytest.param({"link_index": 8, "ifindex": 5}, set(), id="the peer is in a third namespace"),
        pytest.param({"link_index": 3, "linkinfo": {"info_kind": "macvlan"}}, {"eth0"}, id="a macvlan"),
        pytest.param({}, set(), id="no peer"),
    ],
)
def test_the_link_of_a_foreign_interface(fields, links):
    assert {link for link, _address in attached_addresses([{**ETH0, **fields}], ON_HOST)} == links


@pytest.mark.parametrize(
    "argv",
    [
        ["[lxc monitor] /srv/my lxc web"],
        ["lxc-start", "-F", "-P", "/srv/my lxc", "-n", "web"],
        ["lxc-start", "--lxcpath=/srv/my lxc", "-nweb"],
    ],
)
def test_a_monitor_names_its_container(argv):
    assert Location("web", "/srv/my lxc") in locations_named_by(argv, "/var/lib/lxc")
