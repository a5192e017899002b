"""An address, a name, a way out and a published port, beside each firewall."""

import re
from dataclasses import dataclass

import lab
import pytest
from lab.system import poll
from support.lxc_host import QUICK
from support.manual import blocks
from support.network_host import FROM_OUTSIDE, HOST, OUTSIDE, WEB, NetworkHost

matrix = pytest.mark.matrix
NFT_RULES = """flush ruleset
table inet filter {
    chain input { type filter hook input priority 0; policy drop; ct state established,related accept; iif lo accept; }
    chain forward { type filter hook forward priority 0; tcp dport 25 drop; jump refuse; }
    chain refuse { limit rate 1/second log; reject; }
}
"""
IPTABLES_RULES = """*filter
:INPUT DROP
-A INPUT -i lo -j ACCEPT
-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
-A FORWARD -p tcp -m tcp --dport 25 -j DROP
-A FORWARD -j REJECT --reject-with icmp-port-unreachable
COMMIT
*nat
COMMIT
*mangle
COMMIT
"""


@dataclass(frozen=True)
class Firewall:
    packages: tuple[str, ...]
    start: str
    reload: str
    findings: tuple[str, ...] = ("dhcp_blocked", "forwarding_blocked")


FIREWALLS = {
    "none": Firewall((), ":", "systemctl restart lxc-net", ()),
    # Docker drops what is forwarded only if it is the one that turns forwarding on.
    "docker": Firewall(
        ("docker.io",),
        "sysctl -q net.ipv4.ip_forward=0; systemctl enable docker; systemctl restart docker",
        "systemctl restart docker",
        ("forwarding_blocked",),
    ),
    "ufw": Firewall(
        ("ufw",),
        "ufw allow 22/tcp; ufw --force enable; systemctl enable ufw",
        "ufw reload; sed -i s/MANAGE_BUILTINS=no/MANAGE_BUILTINS=yes/ /etc/default/ufw; ufw reload",
    ),
    "firewalld": Firewall(
        ("firewalld",), "systemctl enable --now firewalld; firewall-cmd --state", "firewall-cmd --reload"
    ),
    "nftables": Firewall(
        (),
        f"cat > /etc/nftables.conf <<E\n{NFT_RULES}E\nsystemctl enable --now nftables",
        "nft -f /etc/nftables.conf",
        ("dhcp_blocked", "forwarding_blocked", "no_nat"),
    ),
    "iptables": Firewall(
        (),
        f"cat > /root/rules <<E\n{IPTABLES_RULES}E\niptables-restore /root/rules",
        "iptables-restore /root/rules",
        ("dhcp_blocked", "forwarding_blocked", "no_nat"),
    ),
}
CONTAINERS = [
    {"name": "web", "ports": ["8080:80", "127.0.0.1:8081:80"]},
    {"name": "fixed", "ports": ["8082:80"], "network": {"eth0": {"ipv4": "10.0.3.20/24", "gateway": "10.0.3.1"}}},
]
NO_FIREWALL = """
for unit in docker.socket docker containerd firewalld nftables; do
    ! systemctl -q is-active $unit || systemctl disable --now $unit
done
if grep -qs ENABLED=yes /etc/ufw/ufw.conf; then
    ufw --force reset
    sed -i s/MANAGE_BUILTINS=yes/MANAGE_BUILTINS=no/ /etc/default/ufw
    rm /etc/ufw/*.rules.*
fi
"""
# Installing the firewalls takes longer than testing them, so the tests share a guest.
AS_NEW = f"""
! systemctl -q is-active berth-network || systemctl disable --now berth-network
for name in $(lxc-ls --running); do lxc-stop -k -n $name; done
[ ! -e /root/nft ] || mv /root/nft /usr/sbin
{NO_FIREWALL}
systemctl stop lxc-net
nft flush ruleset
rm -f /etc/lxc/berth-* /etc/systemd/system/berth-* /etc/firewalld/zones/* /etc/firewalld/policies/*
cp /root/lxc-net /etc/default
systemctl reset-failed
systemctl start lxc-net
"""


@pytest.fixture(scope="module")
def used_host():
    with lab.running("firewall", "firewalls-bookworm") as guest:
        host = NetworkHost(guest)
        host.sh("cp /etc/default/lxc-net /root")
        host.apply(name="idle", **QUICK, state="stopped")
        yield host


@pytest.fixture
def host(used_host):
    used_host.sh(AS_NEW)
    return used_host


def start(host, names):
    firewalls = [FIREWALLS[name] for name in names]
    host.install(*(package for firewall in firewalls for package in firewall.packages))
    for firewall in firewalls:
        host.sh(firewall.start)


def provision(host):
    host.set_up(domain="lxc")
    host.apply(containers=CONTAINERS, **WEB, autostart=True, wait_for={"address": True, "timeout": 600})


def assert_it_all_works(host):
    address = host.address("web")
    assert address.startswith("10.0.3.")
    assert host.reach("fixed", "web.lxc") == ["web", "10.0.3.20"]
    assert host.reach("web", "fixed.lxc") == ["fixed", address]
    for name in ("web", "fixed"):
        assert host.reach(name, OUTSIDE) == ["guest", HOST]
    assert host.reach("outside", f"{HOST}:8080") == ["web", OUTSIDE]
    assert host.reach("outside", f"{HOST}:8082") == ["fixed", OUTSIDE]
    assert host.reach("fixed", f"{HOST}:8080")[0] == "web"
    assert host.reach("host", "127.0.0.1:8081")[0] == "web"
    assert host.findings() == []


def assert_no_more_is_open(host, *, hosts_ports=True):
    host.sh(f"ip -n outside route replace 10.0.3.0/24 via {HOST}")
    assert host.reach("host", "10.0.3.1:9000")
    assert not hosts_ports or host.ask("web", "10.0.3.1:9000", 1) == []
    assert host.ask("outside", "10.0.3.20", 1) == []
    host.sh(f"{FROM_OUTSIDE} ip route del 10.0.3.0/24")


def assert_a_reload_is_survived(host, names):
    for name in names:
        host.sh(FIREWALLS[name].reload)
    host.renew("web")
    assert_it_all_works(host)


def assert_further_bridges_are_opened_and_closed(host, listing):
    host.set_up(
        domain="lxc", networks={"dmz": {"subnet": "10.0.5.0/24"}, "backend": {"subnet": "10.0.4.0/24", "nat": False}}
    )
    links = {"proxy": "dmz", "db": "backend", "cache": "backend"}
    host.apply(containers=[{"name": each, "network": {"eth0": {"link": link}}} for each, link in links.items()], **WEB)
    assert host.reach("proxy", OUTSIDE) == ["guest", HOST]
    assert host.reach("db", "cache.lxc")[0] == "cache"
    assert host.ask("proxy", host.address("db")) == []
    host.apply(containers=[{"name": each} for each in links], state="absent")
    host.set_up(networks={"dmz": None, "backend": None})
    poll(lambda: not re.search("dmz|backend", host.sh(listing)), "the openings to go")


def assert_it_works_beside(host, names, order):
    """A firewall that starts after the set-up needs no additional run."""
    if names == ["iptables"]:
        host.sh("systemctl stop lxc-net; mv /usr/sbin/nft /root; systemctl start lxc-net")
    if order == "before":
        start(host, names)
        assert host.findings() == sorted({code for name in names for code in FIREWALLS[name].findings})
    provision(host)
    if order == "after":
        start(host, names)
        host.renew("web")
    assert_it_all_works(host)
    if names == ["iptables"]:  # without nft, lxc-net puts an accept of its own first
        host.sh("iptables -C FORWARD -o lxcbr0 -j ACCEPT")
    assert_no_more_is_open(host, hosts_ports=names not in (["none"], ["docker"]))
    assert_a_reload_is_survived(host, names)
    assert_no_more_is_open(host, hosts_ports=names not in (["none"], ["docker"]))
    assert host.module("lxc_host_settings")["actions"] == []


def test_beside_nftables():
    """This firewall needs no additional package, and so no image of its own."""
    with lab.running("nftables", "lxc-bookworm") as guest:
        host = NetworkHost(guest)
        host.apply(name="idle", **QUICK, state="stopped")
        assert_it_works_beside(host, ["nftables"], "before")


def row(names, order):
    return pytest.param(names.split("+"), order, id=f"{names} {order}")


@matrix
@pytest.mark.parametrize(
    ("names", "order"),
    [
        row("docker+ufw", "before"),
        *(row(names, "before") for names in ("none", "docker", "ufw", "firewalld", "iptables")),
        *(row(names, "after") for names in ("docker+ufw", "docker+firewalld")),
    ],
)
def test_beside_a_firewall(host, names, order):
    assert_it_works_beside(host, names, order)


@matrix
@pytest.mark.parametrize("name", ["docker", "ufw", "firewalld"])
def test_a_routed_bridge_beside_a_firewall(host, name):
    start(host, [name])
    provision(host)
    assert_no_more_is_open(host, hosts_ports=name != "docker")
    warnings = " ".join(host.set_up(routed=True)["warnings"])
    assert ("firewalld still decides" in warnings) == (name == "firewalld")
    if name == "firewalld":
        host.sh(next(block.text for block in blocks("sh") if "--new-policy" in block.text))
    host.sh(f"ip -n outside route replace 10.0.3.0/24 via {HOST}")
    assert host.reach("outside", "10.0.3.20") == ["fixed", OUTSIDE]
    host.set_up(routed=False)
    assert_no_more_is_open(host, hosts_ports=name != "docker")


@matrix
@pytest.mark.parametrize("name", ["ufw", "firewalld"])
def test_lxc_nets_own_iptables_rules_may_be_flushed(host, name):
    host.sh("systemctl stop lxc-net; echo LXC_USE_NFT=false >> /etc/default/lxc-net; systemctl start lxc-net")
    provision(host)
    start(host, [name])
    assert_a_reload_is_survived(host, [name])


@matrix
def test_the_owners_rules_keep_their_order_and_their_say(host):
    start(host, ["nftables"])
    before = host.sh("nft list table inet filter")
    provision(host)
    assert re.sub(r".*berth\.containers.*\n", "", host.sh("nft list table inet filter")) == before
    host.reach("web", OUTSIDE)
    host.sh(f"sed -i 's/tcp dport 25/ip daddr {OUTSIDE}/' /etc/nftables.conf; systemctl reload nftables")
    assert host.reach("web", "fixed.lxc")
    assert host.ask("web", OUTSIDE) == []
    host.sh(f"sed -i 's/ip daddr {OUTSIDE}/tcp dport 25/' /etc/nftables.conf; systemctl reload nftables")
    host.reach("web", OUTSIDE)  # a prediction made before the service has put its rules back would include them
    assert_further_bridges_are_opened_and_closed(host, "nft list ruleset")


@matrix
def test_firewall_none_touches_nothing_and_warns(host):
    start(host, ["ufw"])
    rules = "cat /etc/ufw/user.rules; iptables -S"
    before = host.sh(rules)
    warnings = " ".join(host.set_up(firewall="none", domain="lxc")["warnings"])
    assert "ufw drops DHCP and DNS on lxcbr0" in warnings
    assert "ufw drops traffic from lxcbr0" in warnings
    assert host.sh(rules) == before
    assert "add to ufw: route allow in on lxcbr0" in host.set_up(firewall="auto")["actions"]
    assert_further_bridges_are_opened_and_closed(host, "ufw status")


@matrix
def test_firewalld_is_not_reloaded_while_that_would_lose_a_setting(host):
    start(host, ["firewalld"])
    host.sh("firewall-cmd --add-port=4444/tcp")
    assert "runtime-to-permanent" in host.module("lxc_host_settings")["msg"]
    assert host.succeeds("firewall-cmd --query-port=4444/tcp")
    host.sh("firewall-cmd --runtime-to-permanent")
    assert not host.module("lxc_host_settings").get("failed")
    assert host.sh("firewall-cmd --get-zone-of-interface=lxcbr0") == "berth"
    assert host.succeeds("firewall-cmd --query-port=4444/tcp")
    assert_further_bridges_are_opened_and_closed(host, "firewall-cmd --get-active-zones")


@matrix
@pytest.mark.vm
def test_after_a_reboot():
    with lab.running("firewall", "node-bookworm-vm") as guest:
        host = NetworkHost(guest)
        host.offer_firewalls()
        host.sh("systemctl disable --now kubelet; systemctl disable lxc")
        host.install("ufw")
        host.sh(f"systemctl enable docker; {FIREWALLS['ufw'].start}")
        host.module(
            "lxc_host_settings", {"domain": "lxc", "networks": {"back": {"subnet": "10.0.4.0/24", "nat": False}}}
        )
        isolated = {"name": "db", "network": {"eth0": {"link": "back"}}, "restart_policy": {"name": "always"}}
        host.apply(containers=[*CONTAINERS, isolated], **WEB, autostart=True)
        for running in ("docker ufw", "firewalld"):
            if running == "firewalld":
                host.sh(NO_FIREWALL)
                start(host, ["firewalld"])
                host.wait_for("grep lxcbr0 /etc/firewalld/zones/berth.xml", 600)
            host.reboot()
            assert set(host.sh(f"systemctl is-active {running}").split()) == {"active"}
            assert_it_all_works(host)
            assert_no_more_is_open(host)
            assert host.reach("host", host.address("db")) == ["db", "10.0.4.1"]
            assert host.ask("db", OUTSIDE) == []
