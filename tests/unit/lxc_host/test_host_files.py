import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc_host import lxc_net
from ansible_collections.berth.containers.plugins.module_utils._lxc_host.kernel import limits_file
from ansible_collections.berth.containers.plugins.module_utils._lxc_host.users import with_ranges


def variables(current=None, **asked):
    return lxc_net.plan_variables(lxc_net.BridgeRequest(**asked), lxc_net.STOCK if current is None else current)


def test_dhcp_leaves_a_quarter_free_and_later_runs_keep_what_was_asked():
    assert variables()["LXC_DHCP_RANGE"] == "10.0.3.64,10.0.3.254"
    first = variables(subnet="10.8.0.9/22", domain="lab")
    assert (first["LXC_ADDR"], first["LXC_DHCP_RANGE"]) == ("10.8.0.9", "10.8.1.0,10.8.3.254")
    assert variables(first) == variables(first, subnet="10.8.0.0/22") == first


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"subnet": "10.0.0.0"}, "not an IPv4 network"),
        ({"dhcp_range": "10.0.4.2,10.0.4.9"}, "inside the subnet"),
        ({"dhcp_range": "10.0.3.2"}, "not two addresses"),
        ({"domain": "a; reboot"}, "not a DNS domain"),
        ({"bridge": "$(x)"}, "not an interface name"),
    ],
)
def test_bad_network_settings(asked, said):
    with pytest.raises(BerthError, match=said):
        variables(**asked)


def test_the_block_replaces_itself_and_stays_last():
    text = lxc_net.with_block(lxc_net.with_block("A=1", {"B": "2"}) + "C=3\n", {"B": "x y"})
    assert [line for line in text.splitlines() if not line.startswith("#")] == ["A=1", "C=3", "B='x y'"]


def test_kernel_limits_are_never_lowered():
    text = limits_file("", {"kernel.keys.maxkeys": 200, "kernel.pty.max": 99999})
    assert text.splitlines()[1:] == ["kernel.keys.maxkeys = 4000"]
    assert limits_file(text, {"kernel.keys.maxkeys": 4000}) == text
    assert limits_file(text, {"kernel.keys.maxkeys": 5000}).endswith("maxkeys = 5000\n")


def test_new_id_ranges_overlap_none():
    text = with_ranges("ann:100000:65536\n1001:300000:65536", {"root": 0, "ann": 1000, "bob": 1001})
    assert text == "ann:100000:65536\n1001:300000:65536\nroot:365536:65536\n"
