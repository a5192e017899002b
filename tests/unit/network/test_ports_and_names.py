"""How a port is read and where it leads, who gets which name, and the program that does it on the host."""

import subprocess
import sys
from ipaddress import IPv4Interface

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.network_service.install import pack_program
from ansible_collections.berth.containers.plugins.module_utils._network.conntrack import Flow
from ansible_collections.berth.containers.plugins.module_utils._network.exposure import Gate
from ansible_collections.berth.containers.plugins.module_utils._network.flows import is_stale
from ansible_collections.berth.containers.plugins.module_utils._network.members import Member
from ansible_collections.berth.containers.plugins.module_utils._network.names import served_on, with_names
from ansible_collections.berth.containers.plugins.module_utils._network.ports import parse_port
from ansible_collections.berth.containers.plugins.module_utils._network.rules import publications
from ansible_collections.berth.containers.plugins.module_utils._network.settings import Bridge, parse_settings
from ansible_collections.berth.containers.plugins.module_utils._network.spans import of_networks
from hypothesis import given
from hypothesis import strategies as st

MAIN = Bridge("lxcbr0", IPv4Interface("10.0.3.1/24"), "lxc", of_lxc_net=True)
BACK = Bridge("back", IPv4Interface("10.0.4.1/24"), "lxc", nat=False)
MEMBERS = [
    Member("web", ("127.0.0.1", "10.0.4.9", "10.0.3.9")),
    Member("db.1", ("10.0.4.5",)),
    Member("a b", ("10.0.3.7",)),
]
WEB_LINE = "10.0.3.9 web.lxc # berth.containers, format 1"


@pytest.mark.parametrize(
    ("given_text", "text"),
    [
        (" 8080:80/TCP", "8080:80"),
        ("0.0.0.0:53:53/udp", "53:53/udp"),
        ("127.0.0.1:8000-8010:9000-9010", "127.0.0.1:8000-8010:9000-9010"),
        ("1-65535:1-65535", "1-65535:1-65535"),
    ],
)
def test_a_port_has_one_spelling(given_text, text):
    assert str(parse_port(given_text)) == text


@pytest.mark.parametrize(
    ("value", "said"),
    [
        (133342, "YAML reads"),
        ("80", "malformed"),
        ("80:80/sctp", "malformed"),
        ("[::1]:80:80", "only IPv4"),
        ("0:80", "from 1 to 65535"),
        ("80:65536", "from 1 to 65535"),
        ("90-80:90-80", "ascending"),
        ("80-81:80", "the same length"),
        ("1-2000:2-2001", "must be the same"),
        ("10.0.0.256:80:80", "not an IPv4 address"),
    ],
)
def test_a_bad_port(value, said):
    with pytest.raises(BerthError, match=said):
        parse_port(value)


@given(st.text("0123456789.:-/udp\n", max_size=24))
def test_any_text_is_refused_or_read_back_the_same(text):
    try:
        port = parse_port(text)
    except BerthError:
        return
    assert parse_port(str(port)) == port


@pytest.mark.parametrize(
    ("first", "second", "clash"),
    [
        ("80:1", "80:2", True),
        ("80:1", "80:1/udp", False),
        ("80-89:80-89", "127.0.0.1:89:1", True),
        ("80-89:80-89", "90:1", False),
        ("192.0.2.1:80:1", "127.0.0.1:80:1", False),
    ],
)
def test_overlap(first, second, clash):
    assert parse_port(first).overlaps(parse_port(second)) == parse_port(second).overlaps(parse_port(first)) == clash


@pytest.mark.parametrize(
    ("addresses", "led"),
    [
        (("10.0.4.9", "10.0.3.9"), [("80:80", "10.0.3.9"), ("127.0.0.1:81:80", "10.0.3.9")]),
        (("10.0.4.9",), [("127.0.0.1:81:80", "10.0.4.9")]),
        (("10.0.3.1", "192.0.2.9"), []),
    ],
    ids=["a bridge with NAT comes first", "an isolated one serves the host", "never the host or another network"],
)
def test_where_ports_lead(addresses, led):
    member = Member("web", addresses, (parse_port("80:80"), parse_port("127.0.0.1:81:80")))
    assert [(str(each.port), each.address) for each in publications([BACK, MAIN], [member])] == led


@pytest.mark.parametrize(
    ("asked", "served", "stale"),
    [
        (("192.0.2.1", 54), ("10.0.3.9", 64), False),
        (("192.0.2.1", 54), ("192.0.2.1", 54), True),
        (("192.0.2.1", 54), ("10.0.3.8", 64), True),
        (("192.0.2.1", 55), ("192.0.2.1", 55), False),
        (("192.0.2.2", 53), ("192.0.2.2", 53), False),
        (("192.0.2.1", 55), ("10.0.3.9", 65), True),
        (("192.0.2.1", 55), ("172.17.0.2", 65), False),
        (("10.0.3.9", 55), ("10.0.3.9", 55), False),
    ],
    ids=[
        "in order",
        "from before the port",
        "to an old address",
        "another port",
        "to another host",
        "its port is gone",
        "to a container of Docker",
        "without NAT",
    ],
)
def test_the_udp_flows_that_are_forgotten(asked, served, stale):
    published = list(publications([MAIN], [Member("dns", ("10.0.3.9",), (parse_port("53-54:63-64/udp"),))]))
    flow = Flow("udp", ("192.0.2.9", 999), asked, served, ("192.0.2.9", 999))
    assert is_stale(flow, [MAIN], published, ["192.0.2.1"]) == stale
    assert not is_stale(flow._replace(protocol="tcp"), [MAIN], published, ["192.0.2.1"])


@pytest.mark.parametrize(
    ("client", "gate", "stale"),
    [
        ("192.0.2.9", Gate(of_networks(["192.0.2.0/24"])), False),
        ("198.51.100.9", Gate(of_networks(["192.0.2.0/24"])), True),
        ("192.0.2.9", Gate(link="eth1"), True),
        ("192.0.2.9", Gate(address="192.0.2.7"), True),
        ("192.0.2.1", Gate(link="eth1"), False),
    ],
)
def test_the_udp_flows_of_a_narrowed_port(client, gate, stale):
    (port,) = publications([MAIN], [Member("dns", ("10.0.3.9",), (parse_port("53:53/udp"),))])
    flow = Flow("udp", (client, 999), ("192.0.2.1", 53), ("10.0.3.9", 53), (client, 999))
    assert is_stale(flow, [MAIN], [port._replace(gates=(gate,))], ["192.0.2.1"]) == stale


def test_each_bridge_serves_the_address_that_its_members_can_use():
    assert served_on(MAIN, [MAIN, BACK], MEMBERS) == "10.0.3.9 web.lxc web\n10.0.4.5 db.1.lxc\n"
    assert served_on(BACK, [MAIN, BACK], MEMBERS) == "10.0.4.9 web.lxc web\n10.0.4.5 db.1.lxc\n"
    assert served_on(BACK, [MAIN, BACK], [Member("other", ("10.0.3.8",))]) == ""


@pytest.mark.parametrize("hosts", ["", "127.0.0.1 localhost\n", "127.0.0.1 localhost\r\n", "127.0.0.1 localhost"])
def test_the_hosts_own_lines_stay(hosts):
    added = with_names(hosts, [MAIN], MEMBERS)
    assert added.startswith(hosts)
    assert WEB_LINE in added.splitlines()
    edited = f"{added}192.0.2.9 later\n"
    assert with_names(edited, [MAIN], MEMBERS) == edited
    assert with_names(edited, [], MEMBERS).split() == [*hosts.split(), "192.0.2.9", "later"]


OLD_LINE = WEB_LINE.replace("3.9", "3.8")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{OLD_LINE}\n10.0.3.5 mine.lxc\n{OLD_LINE}\n", f"{WEB_LINE}\n10.0.3.5 mine.lxc\n"),
        (f"::1 localhost\r\n{OLD_LINE}\r\n", f"::1 localhost\r\n{WEB_LINE}\r\n"),
        (OLD_LINE.replace(" web.lxc ", "\tweb.lxc   "), f"{WEB_LINE}\n"),
        (f"#{OLD_LINE}\n", f"#{OLD_LINE}\n{WEB_LINE}\n"),
    ],
    ids=["the owner's among ours", "CRLF", "aligned, with no last line end", "commented out"],
)
def test_a_hosts_file_that_was_edited_by_hand(before, after):
    assert with_names(before, [MAIN], MEMBERS) == with_names(after, [MAIN], MEMBERS) == after


def test_names_of_a_later_release_are_left_alone():
    with pytest.raises(BerthError, match="upgrade the collection"):
        with_names(WEB_LINE.replace("format 1", "format 2"), [MAIN], MEMBERS)


def test_stored_settings_keep_unknown_keys_and_refuse_the_rest():
    assert '"later": 1' in parse_settings('{"format": 1, "later": 1}').text
    with pytest.raises(BerthError, match="upgrade the collection"):
        parse_settings('{"format": 2}')
    with pytest.raises(BerthError, match="is damaged"):
        parse_settings('{"format": 1, "networks": {"back": {}}}')
    with pytest.raises(BerthError, match="must be true or false"):
        parse_settings('{"format": 1, "networks": {"back": {"subnet": "10.0.4.1/24", "nat": "false"}}}')


def test_the_program_holds_all_that_it_imports(tmp_path):
    (tmp_path / "network.pyz").write_bytes(pack_program())
    argv = [sys.executable, "-I", "-S", tmp_path / "network.pyz", "--help"]
    assert subprocess.run(argv, capture_output=True, text=True, check=False).stderr.startswith("usage:")
