"""Published ports, on a host that the role has never seen."""

import json

import lab
import pytest
from lab.system import poll
from support.network_host import FROM_OUTSIDE, HOST, OUTSIDE, WEB, NetworkHost

PORTS = ["8080:80", "127.0.0.1:8081:80", f"{HOST}:8090-8091:79-80", "5000-5001:5000-5001/udp"]
ECHO = """import socket
with socket.socket(type=socket.SOCK_DGRAM) as server:
    server.bind(("", 5001)); server.settimeout(120)
    client = server.recvfrom(9)[1]
    server.sendto(client[0].encode(), client)
"""
# It keeps one port and never pauses, so the kernel sees a single flow.
SHOUT = f"""import socket
with socket.socket(type=socket.SOCK_DGRAM) as client:
    client.settimeout(0.5)
    for _attempt in range(240):
        client.sendto(b"?", ("{HOST}", 5001))
        try:
            print(client.recv(99).decode())
            break
        except socket.timeout:
            print("unanswered", flush=True)
"""
IMAGES = ["lxc-bookworm", pytest.param("lxc-bookworm iptables", marks=pytest.mark.matrix)]


@pytest.fixture(scope="module", params=IMAGES)
def host(request, tmp_path_factory):
    with lab.running("ports", request.param.split()[0]) as guest:
        host = NetworkHost(guest)
        if request.param.endswith("iptables"):
            host.sh("systemctl stop lxc-net; dpkg --purge nftables; systemctl start lxc-net")
        host.apply(containers=[{"name": "web"}, {"name": "other"}], **WEB)
        pid = host.pid("web")
        play = tmp_path_factory.mktemp("ports") / "play.json"
        task = {"berth.containers.lxc_container_ext": {"name": "web", "ports": PORTS}}
        play.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))
        for options, installed in ((["--check"], False), ([], True)):
            run = host.playbook(play, *options)
            assert " changed=1 " in run.stdout, run.stdout
            assert host.succeeds("systemctl is-active berth-network") == installed
        assert host.pid("web") == pid
        yield host


def test_from_outside_with_the_clients_own_address(host):
    assert host.reach("outside", f"{HOST}:8080") == ["web", OUTSIDE]
    assert host.reach("outside", f"{HOST}:8091") == ["web", OUTSIDE]
    assert host.info("web")["ports"] == PORTS


@pytest.mark.matrix
def test_udp_even_for_a_client_that_began_while_it_was_stopped(host):
    host.write("/root/echo.py", ECHO)
    host.write("/root/shout.py", SHOUT)
    host.apply(name="web", state="stopped")
    host.sh(f"{FROM_OUTSIDE} python3 /root/shout.py </dev/null >/root/heard 2>&1 &")
    host.wait_for("grep unanswered /root/heard")
    host.sh("lxc-start -n web")
    host.sh(f"nsenter -t {host.pid('web')} -n python3 /root/echo.py </dev/null >/dev/null 2>&1 &")
    host.wait_for(f"grep -x {OUTSIDE} /root/heard", 60)


@pytest.mark.parametrize("filtered", [1, 0])
def test_from_the_host_a_sibling_and_itself(host, filtered):
    host.run(f"sysctl net.bridge.bridge-nf-call-iptables={filtered}")
    for client, address in [
        ("host", HOST),
        ("host", "127.0.0.1"),
        ("other", HOST),
        ("other", "10.0.3.1"),
        ("web", HOST),
    ]:
        assert host.reach(client, f"{address}:8080")[0] == "web"


def test_the_loopback_is_the_hosts_alone(host):
    assert host.reach("host", "127.0.0.1:8081")[0] == "web"
    assert host.ask("outside", f"{HOST}:8081") == host.ask("other", "10.0.3.1:8081") == []
    # A container that sends 127.0.0.1 to the host reaches neither the port nor what listens there.
    host.sh("busybox httpd -p 127.0.0.1:9001 -h /srv/www")
    inside = f"nsenter -t {host.pid('other')} -n"
    host.sh(f"{inside} sysctl -q net.ipv4.conf.eth0.route_localnet=1; {inside} ip address flush lo")
    host.sh(f"{inside} ip route add 127.0.0.1 via 10.0.3.1")
    assert host.ask("other", "127.0.0.1:9001", 1) == host.ask("other", "127.0.0.1:8081", 1) == []
    host.renew("other")


def test_a_restart_with_a_new_lease_and_a_flush_need_no_run(host):
    old = host.address("web")
    host.sh("lxc-stop -k -n web; echo lxc.net.0.hwaddr = 00:16:3e:12:34:56 >> /var/lib/lxc/web/config")
    host.sh("lxc-start -n web")
    assert host.address("web") != old
    assert host.reach("outside", f"{HOST}:8080") == ["web", OUTSIDE]
    host.sh("nft flush ruleset || iptables -t nat -F")
    assert host.reach("outside", f"{HOST}:8080") == ["web", OUTSIDE]


@pytest.mark.matrix
def test_an_address_that_changes_while_it_runs_is_followed(host):
    host.inside("web", "ip address flush eth0; ip address add 10.0.3.33/24 dev eth0; ip route add default via 10.0.3.1")
    assert poll(lambda: host.ask("outside", f"{HOST}:8080", 1), "the port to follow", 20) == ["web", OUTSIDE]


@pytest.mark.matrix
def test_the_loopback_is_not_routed_while_its_guard_cannot_be_kept(host):
    routed = "grep -x {} /proc/sys/net/ipv4/conf/lxcbr0/route_localnet"
    host.wait_for(routed.format(1))
    host.sh("echo damaged > /etc/lxc/berth-network.json; nft flush ruleset || iptables -t mangle -F")
    host.wait_for(routed.format(0), 60)
    host.sh("rm /etc/lxc/berth-network.json; ip link set uplink alias look-again")
    assert host.reach("host", "127.0.0.1:8081")[0] == "web"


def test_a_damaged_record_is_reported_and_costs_no_port(host):
    record = "/var/lib/lxc/web/berth.json"
    text = host.read(record)
    host.sh(f"echo damaged > {record}")
    try:
        host.apply(name="other", ports=["7072:80"])
        host.wait_for("systemctl status berth-network | grep 'Status.*web keeps its published ports.*is damaged'")
        assert [host.reach("outside", f"{HOST}:{port}")[0] for port in (8080, 7072)] == ["web", "other"]
    finally:
        host.write(record, text, mode=0o600)
        host.apply(name="other", ports=[])


@pytest.mark.matrix
def test_a_port_goes_while_the_service_is_stopped(host):
    host.apply(name="other", ports=["7071:80"])
    assert host.reach("outside", f"{HOST}:7071")[0] == "other"
    host.sh("systemctl stop berth-network")
    host.apply(name="other", ports=[])
    assert host.ask("outside", f"{HOST}:7071") == []
    assert host.read("/proc/sys/net/ipv4/conf/lxcbr0/route_localnet") == "0\n"
    host.sh("systemctl start berth-network")


@pytest.mark.matrix
def test_a_port_is_handed_over_only_once_its_holder_has_let_go(host):
    host.apply(containers=[{"name": "giver", "ports": ["7072:80"]}, {"name": "other", "ports": ["7073:80"]}], **WEB)
    host.converge(containers=[{"name": "giver", "ports": ["7073:80"]}, {"name": "other", "ports": ["7072:80"]}])
    giver, taker = {"name": "giver", "ports": []}, {"name": "other", "ports": ["7073:80"]}
    broken = {**giver, "container_config": {"lxc.hook.pre-start": "/bin/false"}}
    assert host.attempt(containers=[taker, broken])["failed"]
    assert [host.info(name)["ports"] for name in ("giver", "other")] == [["7073:80"], ["7072:80"]]
    host.converge(containers=[taker, giver])
    assert host.reach("outside", f"{HOST}:7073")[0] == "other"


@pytest.mark.matrix
def test_a_clone_gets_no_port(host):
    host.apply(name="gold", **WEB, ports=["7074:80"])
    host.apply(name="gold", state="stopped")
    host.apply(name="copy", clone_from="gold", state="stopped")
    assert [host.info(name)["ports"] for name in ("gold", "copy")] == [["7074:80"], []]
    host.refused("the container has the ports 7074:80", name="gold", network={"eth0": {"ipv4": "192.168.9.9/24"}})


def test_bad_ports_change_nothing(host):
    host.refused("in use by the container web", name="other", ports=["8080:81"])
    host.refused("in use by a program on the host, on 0.0.0.0:22", name="other", ports=["22:22"])
    host.refused("in use by a program on the host, on 10.0.3.1:53", name="other", ports=["53:53/udp"])
    host.refused("is not a string", name="other", ports=[133342])
    host.refused("is not a string", containers=[{"name": "other", "ports": [133342]}])


def test_ports_go_with_the_list_and_with_the_container(host):
    rules = "! { nft list ruleset; iptables-save; } 2>/dev/null | grep -w 7070"
    job = {"name": "job", **WEB, "restart_policy": {"name": "always"}}
    host.apply(**job, ports=["7070:80"])
    assert host.ask("outside", f"{HOST}:7070", 60) == ["job", OUTSIDE]
    host.converge(**job, ports=[])
    assert host.succeeds(rules)
    host.apply(**job, ports=["7070:80"])
    host.apply(name="job", state="absent")
    assert host.succeeds(rules)
    host.apply(name="other", ports=["7070:80"])
    host.sh("lxc-destroy -f -n other")
    host.wait_for(rules)
