"""A port or an address that is somebody else's, and one container's trouble with its ports."""

import lab
import pytest
from lab.system import poll
from support.network_host import HOST, WEB, NetworkHost

matrix = pytest.mark.matrix
NAT = "nft -f - <<'E'\ntable inet other {{\nchain in {{ type nat hook prerouting priority -100; {}; }}\n}}\nE"
# As Incus and Docker write them.
NAT_RULES = {
    "Incus": NAT.format(f"ip daddr {HOST} tcp dport 7000 dnat ip to 10.9.9.9:80"),
    "Docker": "iptables -t nat -N DOCKER; iptables -t nat -A PREROUTING -m addrtype --dst-type LOCAL -j DOCKER;"
    "iptables -t nat -A DOCKER ! -i docker0 -p tcp --dport 7000 -j DNAT --to-destination 172.17.0.2:80",
    "a map": NAT.format("dnat ip to tcp dport map { 7000 : 10.9.9.9 }"),
    "a redirect": NAT.format("tcp dport 6990-7000 redirect to :22"),
}
FOREIGN = """
unshare --net sleep 600 </dev/null >/dev/null 2>&1 &
until [ "$(readlink /proc/$!/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.1; done
ip link add foreign master lxcbr0 up type veth peer name eth0 netns $!
nsenter -t $! -n ip address add 10.0.3.44/24 dev eth0
echo $!
"""
# An nft that cannot load the rules of one port.
FAILING_NFT = """#!/bin/sh
[ "$1" = --file ] || exec /usr/sbin/nft "$@"
sed 's/dport 7666 /dport no-such-port /' | /usr/sbin/nft "$@"
"""


@pytest.fixture(scope="module")
def host():
    with lab.running("port-conflicts", "lxc-bookworm") as guest:
        host = NetworkHost(guest)
        host.set_up(domain="lxc", resolve_names=True)
        containers = [{"name": "web", "ports": ["8080:80"]}, {"name": "other"}]
        host.apply(containers=containers, **WEB, wait_for={"address": True})
        yield host


@matrix
@pytest.mark.parametrize("script", NAT_RULES.values(), ids=NAT_RULES)
def test_another_programs_nat_rule_has_the_port(host, script):
    host.sh(f"nft flush ruleset; {script}")
    host.refused("7000:80 is in use by a NAT rule of another program", name="other", ports=["7000:80"])
    host.apply(name="other", ports=["7001:80", "7000:80/udp"], check=True)
    host.sh("nft flush ruleset")


def test_another_managers_container_has_the_address(host):
    pid = host.sh(FOREIGN).strip()
    task = {"name": "new", **WEB, "network": {"eth0": {"ipv4": "10.0.3.44/24"}}}
    host.refused(f"10.0.3.44 on lxcbr0 is in use by a container of another program, whose process {pid} ", **task)
    host.sh(f"kill {pid}")
    host.apply(**task, check=True)


@matrix
def test_a_container_that_runs_with_a_config_from_elsewhere_has_the_address(host):
    """Incus starts its containers that way."""
    host.sh("mkdir -p /srv/manager")
    host.apply(name="theirs", lxc_path="/srv/manager", **WEB, wait_for={"address": True})
    address = host.sh("lxc-info -iH -P /srv/manager -n theirs").split()[0]
    host.sh("mv /srv/manager/theirs/config /srv/lxc.conf; rm /srv/manager/theirs/berth.json")
    try:
        network = {"eth0": {"ipv4": f"{address}/24"}}
        host.refused("is in use by a container of another program", name="new", **WEB, network=network)
    finally:
        host.sh("mv /srv/lxc.conf /srv/manager/theirs/config; lxc-stop -k -P /srv/manager -n theirs")


def test_a_daemon_that_listens_later_is_reported(host):
    pid = host.sh("busybox httpd -f -p 8080 </dev/null >/dev/null 2>&1 & echo $!").strip()
    host.wait_for("grep :1F90 /proc/net/tcp /proc/net/tcp6")
    warnings, findings = host.attempt(name="web", ports=["8080:80"])["warnings"], host.findings()
    host.sh(f"kill {pid}")
    assert ["8080:80 is in use by a program on the host" in each for each in warnings] == [True]
    assert findings == ["port_conflict"]
    assert host.findings() == []


@matrix
def test_a_container_whose_rules_cannot_be_loaded_fails_alone(host):
    host.write("/usr/local/sbin/nft", FAILING_NFT, mode=0o755)
    task = [{"name": "other", "ports": ["7666:80"]}, {"name": "web", "ports": ["8080:80", "8081:80"]}]
    try:
        for _run in range(2):
            result = host.attempt(containers=task)
            assert [bool(each.get("failed")) for each in result["containers"]] == [True, False]
            assert "the rules cannot be loaded" in result["msg"]
        host.sh("nft flush ruleset")
        assert host.reach("outside", f"{HOST}:8081")[0] == "web"
        assert host.findings() == ["ports_unpublished"]
        host.apply(name="other", ports=[])
        assert host.findings() == []
    finally:
        host.sh("rm /usr/local/sbin/nft")


@matrix
def test_the_most_ports_that_a_container_may_have(host):
    ports = [f"{number}:80" for number in range(20000, 30000)]
    host.refused("10000 entries, and a container may have 1000", name="other", ports=ports)
    many = [{"name": f"new{index}", "ports": ports[index::10]} for index in range(10)]
    assert len(host.apply(containers=many, **WEB, check=True)["containers"]) == 10


@matrix
@pytest.mark.parametrize("policy", ["never", "always"])
def test_a_rename_to_a_long_directory_keeps_the_ports(host, policy):
    place, name = {"lxc_path": f"/srv/{'deep' * 15}"}, "long" * 12
    host.sh(f"mkdir -p {place['lxc_path']}")
    host.apply(name="short", **place, **WEB, ports=["7100:80"], restart_policy={"name": policy})
    host.apply(name=name, **place, renamed_from="short", ports=["7100:80"])
    assert host.succeeds("grep '@lxc/[0-9a-f]*/command' /proc/net/unix")
    assert host.reach("outside", f"{HOST}:7100")
    host.wait_for(f"grep {name}.lxc /etc/hosts")
    host.apply(name=name, **place, state="absent", stop_timeout=0)


@pytest.mark.parametrize("network", [{}, pytest.param({"eth0": {"ipv4": "10.0.3.250/24"}}, marks=matrix)])
def test_a_second_lower_address_takes_neither_ports_nor_name(host, network):
    host.apply(name="web", network=network, wait_for={"address": True})
    address = host.address("web")
    lower = "10.0.3.3" if address == "10.0.3.2" else "10.0.3.2"
    # The given address becomes the younger of the two.
    readd = f"ip address flush eth0; ip address add {lower}/24 dev eth0; ip address add {address}/24 dev eth0"
    host.inside("web", readd)
    host.sh("python3 -I /usr/local/lib/berth/network.pyz --once")
    assert f"dnat to {address}:80" in host.sh("nft list table ip berth")
    assert poll(lambda: host.sh("getent hosts web.lxc"), "the name", 20).split()[0] == address
    host.renew("web")
