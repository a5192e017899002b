"""The edits inside a guest that make it keep a static address."""

import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.errors import ContainerError
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.guest_files import (
    Guest,
    dns_warnings,
    plan_changes,
    with_leased_dns,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.statics import (
    Resolver,
    StaticNic,
    static_nics,
)
from support.lxc_plans import config

NIC = StaticNic("eth0", "lxcbr0", ("10.0.3.5/24",), (), ("10.0.3.1",))
FOLDER = "/etc/systemd/network/"
OWN, COPY = FOLDER + "eth0.network", FOLDER + "05-berth-eth0.network"
DROP_IN = OWN + ".d/berth.conf"
ROUTE = "[Route]\nDestination=198.51.100.0/24\nGateway=10.0.3.9\n"
RESOLV, INTERFACES, DHCPCD = "/etc/resolv.conf", "/etc/network/interfaces", "/etc/dhcpcd.conf"
RESOLVER = Resolver(("10.0.3.1",), "lxc", knows_containers=True, bridge_addresses=("10.0.3.1", "10.0.4.1"))
BRIDGES_DNS = "nameserver 10.0.3.1\nsearch lxc\n"


def after(files, programs=("networkctl",), nics=(NIC,), foreign=(RESOLV,), services=(), **fields):
    guest = Guest(files, frozenset(programs), frozenset(foreign), frozenset(services), **fields)
    changes = plan_changes(guest, nics, {"eth0": "00:16:3e:00:00:0a"}, RESOLVER)
    return {path: text for path, text in {**files, **{p: new for p, (_old, new) in changes.items()}}.items() if text}


@pytest.mark.parametrize(
    ("files", "written", "has", "lacks"),
    [
        ({}, COPY, "Name=eth0\n[Network]\nDHCP=no", ROUTE),
        ({OWN: "[Match]\nName=eth1\n" + ROUTE}, COPY, "Domains=lxc", ROUTE),
        ({OWN: "[Match]\nName=!eth0\n" + ROUTE}, COPY, "DNS=10.0.3.1", ROUTE),
        (
            {OWN: "\ufeff[Match]\r\n Name = eth0\r\n[Network]\r\nDHCP=yes\r\nDNS=9.9.9.9"},
            DROP_IN,
            "DNS=10.0.3.1",
            "9.9",
        ),
        ({OWN: "[Match]\nName=eth0\n[Network]\nDNS=9.9.9.9\n"}, DROP_IN, "Address=10.0.3.5/24", "DNS="),
        ({OWN: "[Match]\nName=eth*\n" + ROUTE}, COPY, ROUTE, "eth*"),
        ({OWN: "[Match]\nMACAddress=00:16:3E:00:00:0A\n" + ROUTE}, COPY, ROUTE, "MACAddress"),
        ({OWN: "[Match]\nName=eth0\n[Network]\nAddress=10.0.3.7/24\nAddress=fd00::7/64\n"}, COPY, "fd00::7", "3.7"),
        ({OWN: "[Match]\nName=eth0\n[Route]\nGateway=10.0.3.2\n" + ROUTE}, COPY, ROUTE, "3.2"),
        ({OWN: "[Match]\nName=eth0\n", OWN + ".d/z.conf": "[Network]\nDHCP=yes\n" + ROUTE}, COPY, ROUTE, "z.conf"),
        ({FOLDER + "01-all.network": "[Match]\nType=ether\n"}, FOLDER + "00-berth-eth0.network", "01-all", "Type"),
        (
            {"/etc/netplan/10-lxc.yaml": "network:\n  ethernets:\n    eth0:\n      dhcp4: true\n"},
            FOLDER + "10-netplan-eth0.network.d/berth.conf",
            "DHCP=no",
            "[Match]",
        ),
    ],
)
def test_networkd(files, written, has, lacks):
    edited = after(files)
    assert edited == {**files, written: edited.get(written)}
    assert (has in edited[written], lacks in edited[written]) == (True, False)
    assert (after(edited), after(edited, nics=())) == (edited, files)


@pytest.mark.parametrize(
    ("path", "text", "edited"),
    [
        ("/etc/init.d/rcS", "a\n/bin/udhcpc\nb\n", "a\n#berth:/bin/udhcpc\n:\nb\n"),
        (
            "/etc/network/interfaces",
            "\tiface eth0 inet dhcp",
            "#berth:\tiface eth0 inet dhcp\n\tiface eth0 inet manual",
        ),
        (
            "/etc/network/interfaces.d/a",
            "iface eth0 inet dhcp\r\n",
            "#berth:iface eth0 inet dhcp\r\niface eth0 inet manual\r\n",
        ),
    ],
)
def test_a_line_is_replaced_and_put_back(path, text, edited):
    assert after({path: text}, ["connmand"]) == after({path: edited}, ["connmand"]) == {path: edited}
    assert after({path: edited}, (), nics=()) == {path: text}


@pytest.mark.parametrize(
    ("text", "added"),
    [
        ("", "nameserver 10.0.3.1\nsearch lxc\n"),
        ("search own", "\nnameserver 10.0.3.1\n"),
        ("nameserver 10.0.3.1\n", "search lxc\n"),
        ("nameserver 9.9.9.9\n", ""),
    ],
)
def test_what_dhcp_would_have_said_of_dns(text, added):
    assert after({RESOLV: text}, (), foreign=()) == {RESOLV: text + added}


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("nameserver 9.9.9.9\nsearch build\n", {"new": True}, "# nameserver 9.9.9.9\n# search build\n" + BRIDGES_DNS),
        ("nameserver 10.0.3.1\nsearch .\n", {"new": True}, "nameserver 10.0.3.1\nsearch .\nsearch lxc\n"),
        ("search own\n", {"new": True}, "search own\nnameserver 10.0.3.1\nsearch lxc own\n"),
        ("nameserver 10.0.4.1\n", {}, "# nameserver 10.0.4.1\n" + BRIDGES_DNS),
        ("nameserver 127.0.0.53\n", {}, "# nameserver 127.0.0.53\n" + BRIDGES_DNS),
        (
            "nameserver 127.0.0.53\n",
            {"services": ["systemd-resolved", "systemd-networkd"]},
            "nameserver 127.0.0.53\nsearch lxc\n",
        ),
        ("", {"foreign": [RESOLV], "links_to_resolved": True, "new": True}, BRIDGES_DNS),
        ("", {"foreign": [RESOLV], "links_to_resolved": True}, None),
    ],
)
def test_name_servers_that_nobody_chose_for_the_guest(text, fields, expected):
    assert after({RESOLV: text}, (), **{"foreign": (), **fields}).get(RESOLV) == expected


@pytest.mark.parametrize(
    ("guest", "warning"),
    [
        (Guest({RESOLV: "nameserver 9.9.9.9"}, frozenset()), "keeps the name server 9.9.9.9"),
        (Guest({}, frozenset(), links_to_resolved=True), "not enabled"),
        (Guest({RESOLV: "nameserver 127.0.0.1"}, frozenset()), ""),
        (Guest({RESOLV: BRIDGES_DNS}, frozenset()), ""),
    ],
)
def test_a_warning_for_names_that_will_not_resolve(guest, warning):
    assert [warning in each for each in dns_warnings(guest, {}, RESOLVER)] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("files", "services", "written"),
    [
        ({}, ["systemd-resolved"], "[Resolve]\nDNS=10.0.3.1\nDomains=lxc\n"),
        ({}, ["systemd-resolved", "systemd-networkd"], None),
        ({"/etc/systemd/resolved.conf": "[Resolve]\nDNS=9.9.9.9\n"}, ["systemd-resolved"], None),
        ({}, [], None),
    ],
)
def test_resolved_without_networkd(files, services, written):
    assert after(files, (), services=services).get("/etc/systemd/resolved.conf.d/90-berth.conf") == written


def test_resolved_asks_for_plain_names_on_a_bridge_without_a_domain():
    guest = Guest({}, frozenset(), frozenset([RESOLV]), frozenset(["systemd-resolved", "systemd-networkd"]))
    changes = plan_changes(guest, [NIC], {}, RESOLVER._replace(domain=""))
    assert [*changes.values()] == [(None, "[Resolve]\nResolveUnicastSingleLabel=yes\n")]


STANZA = "iface eth0 inet static\n address 10.0.3.50/24\n gateway 10.0.3.2\n mtu 1400\n"
STANZA6 = "iface eth0 inet6 static\n address fd00::50/64\n"
OTHER = "auto eth1\niface eth1 inet static\n address 10.0.4.50/24\n"
MANUAL = "iface eth0 inet manual\n mtu 1400\n"


@pytest.mark.parametrize(
    ("nic", "in_force"),
    [
        (NIC, MANUAL + STANZA6),
        (
            NIC._replace(gateways=()),
            "iface eth0 inet manual\n    up ip route replace default via 10.0.3.2 dev eth0\n mtu 1400\n" + STANZA6,
        ),
        (NIC._replace(ipv4=("10.0.9.5/24",), gateways=()), MANUAL + STANZA6),
        (NIC._replace(ipv4=(), ipv6=("fd00::5/64",), gateways=()), STANZA + "iface eth0 inet6 manual\n"),
    ],
)
def test_a_static_stanza_of_ifupdown(nic, in_force):
    files = {INTERFACES: STANZA + STANZA6 + OTHER}
    edited = after(files, (), nics=[nic])
    assert "".join(line for line in edited[INTERFACES].splitlines(True) if line[0] != "#") == in_force + OTHER
    assert (after(edited, (), nics=[nic]), after(edited, (), nics=())) == (edited, files)


@pytest.mark.parametrize(
    ("programs", "services", "denied"),
    [
        (["systemctl", "networkctl", "dhcpcd"], ["dhcpcd"], True),
        (["systemctl", "networkctl", "dhcpcd"], [], False),
        (["systemctl"], ["dhcpcd"], False),
        (["systemctl", "connmand"], [], False),
        (["dhcpcd"], [], True),
    ],
)
def test_dhcpcd(programs, services, denied):
    files = {DHCPCD: "interface eth1\n"}
    edited = after(files, programs, services=services)
    assert edited[DHCPCD] == "#berth+\ndenyinterfaces eth0\n" * denied + files[DHCPCD]
    assert after(edited, programs, services=services, nics=()) == files


@pytest.mark.parametrize(
    ("program", "service", "foreign", "message"),
    [
        ("connmand", "connman", [], "connmand manages"),
        ("dhcpcd", "dhcpcd@eth0", [], "disable that unit"),
        ("dhcpcd", "dhcpcd", [DHCPCD], "not the container's own"),
    ],
)
def test_an_enabled_manager_that_cannot_be_configured(program, service, foreign, message):
    with pytest.raises(ContainerError, match=message):
        after({}, ["systemctl", "networkctl", program], services=[service], foreign=foreign)


def test_a_folder_of_the_host_is_not_written_to():
    assert after({}, ["networkctl", "NetworkManager"], foreign=[RESOLV, FOLDER[:-1]]).keys() == {
        "/etc/NetworkManager/conf.d/90-berth-eth0.conf"
    }


def test_a_manager_that_cannot_be_told():
    with pytest.raises(ContainerError, match="netifd manages"):
        after({}, ["netifd"])


def test_zeros_are_no_static_address():
    assert static_nics(config("lxc.net.0.ipv4.address = 0.0.0.0/24", "lxc.net.0.ipv6.address = ::/0")) == []


@pytest.mark.parametrize(
    ("text", "fields", "is_clone", "expected"),
    [
        ("", {}, False, BRIDGES_DNS),
        ("nameserver 192.0.2.53\n", {}, False, f"# nameserver 192.0.2.53\n{BRIDGES_DNS}"),
        ("nameserver 192.0.2.53\n", {}, True, None),
        ("nameserver 10.0.4.1\n", {}, True, f"# nameserver 10.0.4.1\n{BRIDGES_DNS}"),
        (BRIDGES_DNS, {}, False, None),
        ("", {"foreign": {RESOLV}, "links_to_resolved": True}, False, BRIDGES_DNS),
        ("", {"foreign": {RESOLV}}, False, None),
        ("", {"services": {"systemd-networkd", "systemd-resolved"}}, False, None),
        ("", {"services": {"networking"}}, False, None),
    ],
)
def test_a_new_guest_that_would_ignore_the_leases_dns(text, fields, is_clone, expected):
    guest = Guest({RESOLV: text}, frozenset(), **{"services": {"systemd-networkd"}, "new": True, **fields})
    assert with_leased_dns(guest, RESOLVER, is_clone=is_clone) == expected
