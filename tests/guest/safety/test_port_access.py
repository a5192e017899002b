"""A published port is never wider than allow_from, or than a rule of the host's firewall that names the port."""

import lab
import pytest
from lab.system import poll
from support.network_host import FROM_OUTSIDE, HOST, WEB, NetworkHost

matrix = pytest.mark.matrix
FRIEND, STRANGER = "192.0.2.2", "192.0.2.200"
FRIENDS = "192.0.2.0/25"
BOTH = [FRIEND, STRANGER]
RESTRICTED = {"port": "5432:80", "allow_from": [FRIENDS]}
CONNECT = f"""import socket, sys
for source in {BOTH}:
    try:
        socket.create_connection(("{HOST}", int(sys.argv[1])), 1, (source, 0)).close()
        print(source)
    except OSError:
        pass
"""
CLEAR = """
! grep -qs ENABLED=yes /etc/ufw/ufw.conf || { ufw --force reset; rm /etc/ufw/*.rules.*; }
! systemctl -q is-active firewalld || systemctl disable --now firewalld
[ ! -e /root/nft ] || mv /root/nft /usr/sbin
! grep -qs filter /proc/net/ip_tables_names || iptables-legacy -F
nft flush ruleset
"""


def nft(rules, *, policy="accept", sets="", hook="input"):
    chain = f"type filter hook {hook} priority 0; policy {policy}; ct state established accept; iif lo accept; {rules};"
    return f"nft -f - <<'E'\ntable inet filter {{\n{sets}\nchain {hook} {{ {chain} }}\n}}\nE"


def row(name, script, clients, *packages, marks=matrix):
    return pytest.param(script, clients, packages, id=name, marks=marks)


UFW = "ufw allow 22/tcp; ufw --force enable; ufw"
FIREWALLD = "systemctl start firewalld; firewall-cmd --state; firewall-cmd --zone=public"
RICH = f"{FIREWALLD} --add-rich-rule='rule family=ipv4 source address=%s port port=5432 protocol=tcp %s'"
NO_NFT = "nft flush ruleset; mv /usr/sbin/nft /root"
RULES = [
    row("nft drop", nft("tcp dport 5432 drop"), [], marks=()),
    row(
        "nft subnet", nft(f"ip saddr {FRIENDS} tcp dport {{ 25, 5000-6000 }} accept", policy="drop"), [FRIEND], marks=()
    ),
    row("nft default drop", nft("tcp dport 22 accept; udp dport 5432 drop", policy="drop"), BOTH),
    row("nft other link", nft('iifname "wg0" tcp dport 5432 accept', policy="drop"), []),
    row("nft this link", nft('iifname "uplink" tcp dport 5432 accept; tcp dport 5432 reject'), BOTH),
    row(
        "nft named sets",
        nft(
            "ip saddr != @friends tcp dport @private drop",
            sets=f"set friends {{ type ipv4_addr; flags interval; elements = {{ {FRIENDS} }}; }}\n"
            "set private { type inet_service; flags interval; elements = { 25, 5430-5440 }; }",
        ),
        [FRIEND],
    ),
    row(
        "nft tuples",
        nft(f"ip saddr . tcp dport {{ {FRIEND} . 5432, {STRANGER} . 25 }} accept", policy="drop"),
        [FRIEND],
    ),
    row("nft verdict map", nft("tcp dport vmap { 22 : accept, 5432 : drop }"), []),
    row(
        "nft flags and limits",
        nft(
            "tcp dport 5432 tcp flags & (fin|syn|rst|ack) != syn drop; tcp dport 5432 limit rate over 99/second drop; "
            f"ip saddr {FRIENDS} tcp dport 5432 tcp flags syn ct state new accept",
            policy="drop",
        ),
        [FRIEND],
    ),
    row("nft forward", nft(f"ip saddr {FRIENDS} tcp dport 80 accept", policy="drop", hook="forward"), [FRIEND]),
    row("multiport", "iptables -A INPUT -p tcp -m multiport --dports 25,5000:6000 -j REJECT", []),
    row("iptables alone", f"{NO_NFT}; iptables -A INPUT -s {STRANGER} -p tcp --dport 5432 -j DROP", [FRIEND]),
    row("legacy beside nft", f"iptables-legacy -A INPUT -s {STRANGER} -p tcp --dport 5432 -j DROP", [FRIEND]),
    row("ufw deny", f"{UFW} deny 5432", [], "ufw"),
    row("ufw subnet", f"{UFW} allow from {FRIENDS} to any port 5432", [FRIEND], "ufw"),
    row("ufw limit", f"{UFW} limit from {FRIENDS} to any port 5432", [FRIEND], "ufw"),
    row("ufw allow", f"{UFW} allow 5432/tcp", BOTH, "ufw"),
    row("firewalld port", f"{FIREWALLD} --add-service=postgresql", BOTH, "firewalld"),
    row("firewalld accept", RICH % (FRIENDS, "accept"), [FRIEND], "firewalld"),
    row("firewalld reject", RICH % (STRANGER, "reject"), [FRIEND], "firewalld"),
    row(
        "firewalld zone",
        f"{FIREWALLD} --list-all; firewall-cmd --zone=work --add-source={FRIENDS}; "
        "firewall-cmd --zone=work --add-port=5432/tcp",
        [FRIEND],
        "firewalld",
    ),
]


@pytest.fixture(scope="module")
def used_host():
    with lab.running("port-access", "firewalls-bookworm") as guest:
        host = NetworkHost(guest)
        host.sh(f"ip -n outside address add {STRANGER}/24 dev eth0")
        host.write("/root/connect.py", CONNECT)
        host.apply(name="db", **WEB, ports=["8080:80"], wait_for={"address": True})
        yield host


@pytest.fixture
def host(used_host):
    used_host.sh(CLEAR)
    used_host.apply(name="db", ports=["8080:80"])
    return used_host


def clients(host, port=5432):
    """The outside clients that can connect, once the service has caught up."""
    host.run("python3 -I /usr/local/lib/berth/network.pyz --once")
    return host.sh(f"{FROM_OUTSIDE} python3 /root/connect.py {port}").split()


@pytest.mark.parametrize(("script", "admitted", "packages"), RULES)
def test_a_rule_that_names_the_port_narrows_it(host, script, admitted, packages):
    host.install(*packages)
    host.sh(CLEAR)
    host.apply(name="db", ports=["5432:80", "8080:80"])
    host.sh(script)
    assert clients(host) == admitted
    assert clients(host, 8080) == (admitted if "hook forward" in script else BOTH)
    assert host.reach("host", "127.0.0.1:5432")[0] == "db"
    assert ("port_blocked" in host.findings()) == (not admitted)


def test_a_new_port_is_refused_and_allow_from_is_the_fix(host):
    host.sh(nft("tcp dport 5432 drop"))
    host.refused("firewall names the port 5432:80.*allow_from", name="db", ports=["5432:80"])
    host.converge(name="db", ports=[RESTRICTED])
    assert clients(host) == [FRIEND]
    assert host.info("db")["ports"] == [RESTRICTED]
    assert not host.attempt(name="db", ports=[RESTRICTED]).get("warnings")


def test_a_later_rule_needs_no_run_and_is_reported(host):
    host.apply(name="db", ports=["5430-5432:78-80"])
    host.reach("outside", f"{HOST}:5432")
    host.sh(nft("tcp dport 5432 drop"))
    poll(lambda: not host.ask("outside", f"{HOST}:5432", 1), "the port to close", 20)
    result = host.attempt(name="db", ports=["5430-5432:78-80"])
    assert (result["changed"], ["names the port 5432:80" in each for each in result["warnings"]]) == (False, [True])
    host.sh("nft delete table inet filter")
    host.reach("outside", f"{HOST}:5432")


@matrix
def test_allow_from_survives_a_rename_and_a_restore(host):
    host.apply(name="first", **WEB, ports=[RESTRICTED])
    host.apply(name="second", renamed_from="first", wait_for={"address": True})
    host.reach("outside", f"{HOST}:5432")
    assert clients(host) == [FRIEND]
    backup = host.module("lxc_backup", {"containers": ["second"], "dest": "/srv/backups"})
    assert not backup.get("failed"), backup["msg"]
    host.apply(name="second", state="absent", stop_timeout=0)
    host.apply(name="second", restore_from=host.sh("ls /srv/backups/second-*").strip())
    host.reach("outside", f"{HOST}:5432")
    assert (clients(host), host.info("second")["ports"]) == ([FRIEND], [RESTRICTED])
    host.apply(name="second", state="absent", stop_timeout=0)
