"""Hosts with a router's IPv6 route, with an lxcbr0 that is not lxc-net's, and with no way to get LXC."""

import lab
import pytest
from support.lxc_host import QUICK
from support.network_host import DEAD_SOURCE, FROM_OUTSIDE, OUTSIDE, WEB, NetworkHost

pytestmark = pytest.mark.matrix
ADVERTISE = f"""
ip -n outside address add 2001:db8::1/64 dev eth0
{FROM_OUTSIDE} sysctl -q net.ipv6.conf.all.forwarding=1
{FROM_OUTSIDE} dnsmasq --conf-file=/dev/null --port=0 --pid-file=/run/ra.pid --enable-ra --ra-param=eth0,4,1800 \
    --dhcp-range=2001:db8::,ra-only
"""


def test_the_ipv6_route_that_a_router_advertised_stays():
    with lab.running("harm", "lxc-forky") as guest:
        host = NetworkHost(guest)
        host.sh(f"systemctl stop lxc-net; sysctl -q net.ipv6.conf.all.forwarding=0; {ADVERTISE}")
        route = "ip -6 route show default | grep 'dev uplink proto ra'"
        host.wait_for(route)
        host.set_up(settings_file="auto")
        host.apply(name="a", **WEB, ports=["8080:80"])
        assert host.reach("a", OUTSIDE)
        assert host.reach("outside", "192.0.2.1:8080") == ["a", OUTSIDE]
        host.sh("systemctl restart lxc-net")
        assert host.succeeds(route)
        assert host.module("lxc_host_settings")["actions"] == []
        assert host.findings() == []


def test_an_lxcbr0_that_has_replaced_lxc_net_has_no_findings():
    with lab.running("foreign", "lxc-bookworm") as guest:
        host = NetworkHost(guest)
        host.apply(name="a", **QUICK)
        host.sh("systemctl disable --now lxc-net")
        assert "no_dhcp" in host.findings()
        host.sh("ip address add 192.168.7.1/24 dev lxcbr0; ip link set lxcbr0 up")
        assert host.findings() == []
        host.sh("systemctl enable lxc-net")
        assert "no_dhcp" in host.findings()


def test_a_failed_installation_names_the_packages_and_the_cause():
    with lab.running("harm", "bare-bookworm") as guest:
        guest.sh(DEAD_SOURCE)
        run = guest.playbook("berth.containers.provision")
        output = " ".join(run.stdout.split())
        assert run.returncode
        assert "Could not install lxc, dnsmasq-base, " in output
        assert "/srv/gone" in output
