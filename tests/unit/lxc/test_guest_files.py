"""The edits inside a guest that make it keep a static address."""

import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.errors import ContainerError
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.guest_files import (
    Guest,
    plan_changes,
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
RESOLV = "/etc/resolv.conf"


def after(files, programs=("networkctl",), nics=(NIC,), foreign=(RESOLV,)):
    guest = Guest(files, frozenset(programs), frozenset(foreign))
    changes = plan_changes(guest, nics, {"eth0": "00:16:3e:00:00:0a"}, Resolver(("10.0.3.1",), "lxc"))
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
    assert after({path: text}, ["dhcpcd"]) == after({path: edited}, ["dhcpcd"]) == {path: edited}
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


def test_a_folder_of_the_host_is_not_written_to():
    assert after({}, ["networkctl", "NetworkManager"], foreign=[RESOLV, FOLDER[:-1]]).keys() == {
        "/etc/NetworkManager/conf.d/90-berth-eth0.conf"
    }


def test_a_manager_that_cannot_be_told():
    with pytest.raises(ContainerError, match="netifd manages"):
        after({}, ["netifd"])


def test_zeros_are_no_static_address():
    assert static_nics(config("lxc.net.0.ipv4.address = 0.0.0.0/24", "lxc.net.0.ipv6.address = ::/0")) == []
