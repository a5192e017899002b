"""Only published ports are reached from outside, and an isolated bridge leaks nothing."""

import lab
import pytest
from lab.guest import CODE, PACKAGE
from support import released
from support.network_host import FROM_OUTSIDE, HOST, OUTSIDE, WEB, NetworkHost

matrix = pytest.mark.matrix
SETTINGS = "/etc/lxc/berth-network.json"
NETWORKS = {"back": {"subnet": "10.0.4.0/24", "nat": False}, "dmz": {"subnet": "10.0.5.0/24"}}
CONTAINERS = [
    {"name": name, "network": {"eth0": {"link": link, "ipv4": f"10.0.{net}.5/24", "gateway": f"10.0.{net}.1"}}}
    for name, link, net in (("web", "lxcbr0", 3), ("db", "back", 4), ("proxy", "dmz", 5))
]
FLUSH = "nft flush ruleset 2>/dev/null || for table in filter mangle nat; do iptables -t $table -F; done"
# Each prints a line once it is ready. The sender keeps one port, so the kernel sees a single flow.
SEND = """import contextlib, socket, sys, time
client = socket.socket(type=socket.SOCK_DGRAM)
print("ready", flush=True)
while True:
    for address in sys.argv[2:]:
        with contextlib.suppress(OSError):
            client.sendto(b"leak", (address, int(sys.argv[1])))
    time.sleep(0.001)
"""
RECEIVE = """import socket, sys
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind((sys.argv[1], int(sys.argv[2])))
print("ready", flush=True)
while True:
    data, client = server.recvfrom(99)
    print(data.decode(), flush=True)
    server.sendto(data, client)
"""
HOLD = """import socket, sys, time
held = socket.create_connection((sys.argv[1], 80))
print("ready", flush=True)
time.sleep(600)
"""
IMAGES = ["lxc-bookworm", *(pytest.param(f"lxc-{each}", marks=matrix) for each in ("bookworm without nft", "forky"))]


@pytest.fixture(scope="module", params=IMAGES)
def host(request):
    with lab.running("closed", request.param.split()[0]) as guest:
        host = NetworkHost(guest)
        if request.param.endswith("without nft"):
            host.sh("systemctl stop lxc-net; dpkg --purge nftables; iptables -P FORWARD DROP; systemctl start lxc-net")
        assert [text for text in host.set_up(networks=NETWORKS)["warnings"] if "on the outer host" not in text] == []
        host.apply(containers=CONTAINERS, **WEB)
        host.apply(containers=[{"name": "web", "ports": ["8080:80"]}, {"name": "db", "ports": ["127.0.0.1:8081:80"]}])
        host.sh(f"ip -n outside route add 10.0.0.0/16 via {HOST}")
        yield host


@pytest.fixture
def spawn(host):
    """Starts a program in the network of a container or a place, and gives the file of its output."""
    pids = []

    def start(where, program, *arguments):
        prefix = {"host": "", "outside": FROM_OUTSIDE}.get(where)
        prefix = f"nsenter -t {host.pid(where)} -n" if prefix is None else prefix
        path = f"/root/spawned-{len(pids)}"
        host.write(f"{path}.py", program)
        words = " ".join(map(str, arguments))
        pids.append(host.sh(f": > {path}; {prefix} python3 {path}.py {words} </dev/null >>{path} 2>&1 & echo $!"))
        host.wait_for(f"grep ready {path}")
        return path

    yield start
    host.run(f"kill {' '.join(pids)}")


def disturb(host):
    """Takes the rules away in each way, and ends with a working service."""
    host.sh(FLUSH)
    host.reach("outside", f"{HOST}:8080")
    host.sh("! command -v nft || systemctl restart nftables")
    host.sh(f"cp {SETTINGS} /root/settings; echo damaged > {SETTINGS}; {FLUSH}; iptables -P FORWARD ACCEPT")
    host.sh("systemctl reset-failed; systemctl restart berth-network berth-bridge-back; systemctl stop berth-network")
    host.sh(f"{FLUSH}; sysctl -q net.ipv4.ip_forward=0 net.ipv4.ip_forward=1; sleep 0.5")
    host.sh(f"cp /root/settings {SETTINGS}; systemctl start berth-network")


def test_a_neighbour_with_a_route_reaches_only_published_ports(host):
    assert host.reach("outside", f"{HOST}:8080") == ["web", OUTSIDE]
    assert [host.reach(name, OUTSIDE)[1] for name in ("web", "proxy")] == [HOST, HOST]
    assert [host.reach(client, "10.0.3.5")[0] for client in ("proxy", "host")] == ["web", "web"]
    assert host.ask("outside", "10.0.3.5", 1) == host.ask("outside", "10.0.5.5", 1) == []


def test_a_flush_does_not_open_a_bridge_with_nat(host, spawn):
    logs = [spawn(name, RECEIVE, "0.0.0.0", 7003) for name in ("web", "proxy")]
    spawn("outside", SEND, 7003, "10.0.3.5", "10.0.5.5")
    disturb(host)
    host.sh(f"systemctl stop berth-network; {FLUSH}")
    assert host.ask("outside", "10.0.3.5", 1) == []
    assert [host.ask("host", "10.0.3.5")[0], host.ask("web", "10.0.3.1:9000")[0]] == ["web", "guest"]
    host.sh("systemctl reset-failed; systemctl start berth-network")
    assert [host.read(log) for log in logs] == ["ready\n"] * len(logs)
    assert [host.ask("outside", f"{HOST}:8080")[0], host.ask("web", OUTSIDE)[0]] == ["web", "guest"]


@matrix
@pytest.mark.parametrize("filtered", [0, 1])
def test_a_closed_bridge_passes_the_hosts_own_traffic(host, filtered):
    host.sh(f"sysctl -q net.bridge.bridge-nf-call-iptables={filtered}; systemctl reset-failed")
    host.sh("systemctl restart berth-network")
    assert [host.reach(client, f"{HOST}:8080")[0] for client in ("web", "proxy")] == ["web", "web"]
    assert host.ask("web", f"{HOST}:9000")[0] == "guest"


@matrix
def test_the_hosts_own_marks_cut_off_no_container(host):
    attached = "tc filter show dev lxcbr0 egress | grep -q 0xbf01"
    resetting = "POSTROUTING -t mangle -j MARK --set-mark 0"
    host.sh(f"{attached}; iptables -A {resetting}")
    assert host.reach("web", OUTSIDE) == ["guest", HOST]
    host.sh(f"iptables -D {resetting}")
    host.wait_for(attached)


def test_an_isolated_bridge_leaks_no_packet(host, spawn):
    places = [("outside", OUTSIDE), ("web", "10.0.3.5"), ("host", "10.0.3.1"), ("db", "10.0.4.5")]
    logs = [spawn(where, RECEIVE, address, 7000) for where, address in places]
    allowed = spawn("host", RECEIVE, "10.0.4.1", 7000)
    spawn("db", SEND, 7000, OUTSIDE, "10.0.3.5", "10.0.3.1", "10.0.4.1")
    spawn("outside", SEND, 7000, "10.0.4.5")
    disturb(host)
    assert [host.read(log) for log in logs] == ["ready\n"] * len(logs)
    assert host.succeeds(f"grep -q leak {allowed}")
    assert host.reach("host", "127.0.0.1:8081")[0] == "db"


@matrix
def test_a_bridge_is_isolated_from_its_creation_without_the_service(host):
    host.set_up(networks={"spare": {"subnet": "10.0.6.0/24", "nat": False}})
    host.apply(name="new", **WEB, network={"eth0": {"link": "spare", "ipv4": "10.0.6.5/24", "gateway": "10.0.6.1"}})
    host.sh(f"lxc-stop -k -n new; cp {SETTINGS} /root/settings; echo damaged > {SETTINGS}")
    host.sh("systemctl stop berth-bridge-spare; ip link delete spare; systemctl start berth-bridge-spare")
    host.sh("lxc-start -n new")
    host.sh(f"{FLUSH}; iptables -P FORWARD ACCEPT")
    assert host.reach("new", "10.0.6.1:9000")
    assert host.ask("new", OUTSIDE, 1) == []
    host.sh(f"cp /root/settings {SETTINGS}")
    host.set_up(networks={"spare": {"nat": True}})
    assert host.reach("new", OUTSIDE) == ["guest", HOST]
    host.set_up(networks={"spare": {"nat": False}})
    assert host.ask("new", OUTSIDE, 1) == []
    host.apply(name="new", state="absent", stop_timeout=0)
    host.set_up(networks={"spare": None})


@pytest.mark.parametrize("filtered", [1, pytest.param(0, marks=matrix)])
def test_a_flush_does_not_expose_the_hosts_loopback(host, spawn, filtered):
    host.sh(f"sysctl -q net.bridge.bridge-nf-call-iptables={filtered}")
    assert host.reach("host", "127.0.0.1:8080")[0] == "web"
    inside = f"nsenter -t {host.pid('web')} -n"
    host.sh(f"{inside} sysctl -q net.ipv4.conf.eth0.route_localnet=1; {inside} ip address flush lo")
    host.sh(f"{inside} ip route replace 127.0.0.1 via 10.0.3.1")
    log = spawn("host", RECEIVE, "127.0.0.1", 7001)
    spawn("web", SEND, 7001, "127.0.0.1")
    # The service is held still, which stretches the moment between the flush and the repair.
    host.sh(f"flock /run/berth-network/lock sh -c '{FLUSH}; sleep 0.5'")
    assert host.reach("host", "127.0.0.1:8080")[0] == "web"
    assert host.read(log) == "ready\n"
    assert "dropped 0," not in host.sh("tc -s qdisc show dev lxcbr0 | grep -A1 clsact")


@pytest.mark.parametrize(
    "ports", [[], pytest.param([{"port": "7002:7002/udp", "allow_from": ["198.51.100.0/24"]}], marks=matrix)]
)
def test_a_udp_flow_ends_with_its_port(host, spawn, ports):
    log = spawn("proxy", RECEIVE, "0.0.0.0", 7002)
    host.apply(name="proxy", ports=["7002:7002/udp"])
    spawn("outside", SEND, 7002, HOST)
    host.wait_for(f"grep -q leak {log}")
    host.apply(name="proxy", ports=ports)
    before, after = host.sh(f"sleep 0.5; wc -l < {log}; sleep 1; wc -l < {log}").split()
    assert before == after


@matrix
def test_routed_lets_the_neighbour_in(host):
    host.sh("iptables -P FORWARD DROP")
    host.wait_for("iptables -S FORWARD | grep dmz")
    host.set_up(routed=True)
    assert host.reach("outside", "10.0.3.5") == ["web", OUTSIDE]
    assert host.ask("outside", "10.0.5.5", 1) == []
    host.set_up(routed=False, networks={"dmz": {"routed": True}})
    assert host.reach("outside", "10.0.5.5") == ["proxy", OUTSIDE]
    assert host.ask("outside", "10.0.3.5", 1) == []
    host.set_up(networks={"dmz": {"routed": False}})
    host.sh("iptables -P FORWARD ACCEPT")


@matrix
@pytest.mark.parametrize("loss", [f"echo damaged > {SETTINGS}", f"rm {SETTINGS}"], ids=["damaged", "deleted"])
def test_lost_settings_open_no_bridge(host, loss):
    host.sh(f"cp {SETTINGS} /root/settings; {loss}; {FLUSH}")
    host.wait_for("{ nft list ruleset; iptables-save; } 2>&- | grep -E 'oifname .lxcbr0. drop|-o lxcbr0 .* DROP'")
    answer = host.ask("outside", "10.0.3.5", 1)
    host.sh(f"cp /root/settings {SETTINGS}; systemctl restart berth-network")
    assert answer == []


@matrix
def test_ipv6_is_closed_too(host):
    host.sh(f"""sysctl -q net.ipv6.conf.all.forwarding=1
        ip address add 2001:db8:1::1/64 dev uplink nodad; ip address add 2001:db8:3::1/64 dev lxcbr0 nodad
        ip -n outside address add 2001:db8:1::2/64 dev eth0 nodad; ip -n outside route add ::/0 via 2001:db8:1::1
        nsenter -t {host.pid("web")} -n sh -ec 'ip address add 2001:db8:3::5/64 dev eth0 nodad
            ip route add 2001:db8:1::/64 via 2001:db8:3::1'""")
    ping = f"{FROM_OUTSIDE} busybox ping -c1 -W1 2001:db8:3::5"
    host.wait_for(f"nsenter -t {host.pid('web')} -n busybox ping -c1 -W1 2001:db8:1::2")
    assert not host.succeeds(ping)
    host.sh(f"systemctl stop berth-network; {FLUSH}; ip6tables -t mangle -F")
    assert not host.succeeds(ping)
    host.sh("systemctl reset-failed; systemctl start berth-network")
    host.set_up(routed=True)
    host.wait_for(ping)
    host.set_up(routed=False)


def test_the_first_closing_is_announced_and_cuts_no_connection(host, spawn):
    host.module("lxc_host_settings", {"routed": True})
    # The kernel remembers the UDP flows of earlier tests for a while, and they would count as open.
    forget = f"from {PACKAGE}.module_utils._network.conntrack import *; delete_flows(read_flows())"
    host.sh(f"PYTHONPATH={CODE} python3 -", stdin=forget)
    host.sh(f"""python3 -c 'import json; s = json.load(open("{SETTINGS}")); del s["routed"]
json.dump(s, open("{SETTINGS}", "w"))'""")
    host.reach("outside", "10.0.3.5")
    spawn("outside", HOLD, "10.0.3.5")
    before = host.read(SETTINGS)
    for check in (True, False):
        result = host.module("lxc_host_settings", check=check)
        assert f"({OUTSIDE} to 10.0.3.5 port 80/tcp); set routed to true" in result["msg"]
    assert host.read(SETTINGS) == before
    closing = "close lxcbr0 to all but its published ports"
    assert closing in host.module("lxc_host_settings", {"routed": False}, check=True)["actions"]
    host.sh(f"kill $({FROM_OUTSIDE} ss -Htnp dst 10.0.3.5 | grep -oP 'pid=\\K\\d+')")
    result = host.set_up()
    assert closing in result["actions"]
    assert "only the published ports of lxcbr0" in " ".join(result["warnings"])
    assert host.ask("outside", "10.0.3.5", 1) == []


@matrix
def test_a_host_of_the_last_release_is_closed_without_a_restart():
    with lab.running("closed-upgrade", "lxc-bookworm") as guest:
        host, release = NetworkHost(guest), released.ReleasedGuest(guest, "0.2.0")
        containers = [{**CONTAINERS[0], "ports": ["8080:80"]}, {**CONTAINERS[1], "ports": ["127.0.0.1:8081:80"]}]
        assert not release.module("lxc_host_settings", {"networks": NETWORKS}).get("failed")
        assert not release.module("lxc_container_ext", {"containers": containers, **WEB}).get("failed")
        host.sh(f"ip -n outside route add 10.0.0.0/16 via {HOST}")
        host.reach("outside", "10.0.3.5")
        processes = "pgrep dnsmasq; lxc-info -pH -n web; lxc-info -pH -n db"
        before = host.sh(processes)
        assert "close lxcbr0 to all but its published ports" in host.set_up()["actions"]
        assert host.sh(processes) == before
        assert [host.ask("outside", f"{HOST}:8080")[0], host.ask("host", "127.0.0.1:8081")[0]] == ["web", "db"]
        assert host.ask("outside", "10.0.3.5", 1) == []
        host.sh(f"systemctl stop berth-network; {FLUSH}")
        assert host.ask("db", "10.0.3.1:9000", 1) == []
