import pytest
from support.lxc_host import DEBIAN, QUICK

ADDRESS = {"address": True, "timeout": 600}


def static(address, **fields):
    return {"eth0": {"ipv4": address and f"{address}/24", **fields}}


@pytest.mark.parametrize(
    "defaults", ["", "lxc.net.0.type = empty\n", "lxc.net.0.type = veth\nlxc.net.0.link = gone0\n"]
)
def test_a_container_profile_alone_gives_a_network(host, defaults):
    host.write("/etc/lxc/default.conf", defaults)
    entry = host.converge(name="a", profile="p", profile_definitions={"p": QUICK}, wait_for=ADDRESS)
    assert entry["ips"][0] in host.sh("lxc-info -iH -n a")
    assert "1 packets received" in host.inside("a", "ping -c1 -W10 10.0.3.1")


def test_an_existing_config_stays_byte_for_byte(host):
    host.write("/etc/lxc/default.conf", "lxc.net.0.type = empty\n#  odd \t\n")
    host.sh("lxc-create -n a -t quick")
    before = host.config("a")
    host.converge(name="a", profile="p", profile_definitions={"p": QUICK})
    assert host.config("a") == before
    assert host.sh("ls /var/lib/lxc/a").split() == ["berth.log", "config", "rootfs"]


@pytest.mark.parametrize("source", [QUICK, DEBIAN], ids=["busybox", "systemd"])
def test_from_dhcp_to_static_and_back(host, source):
    def addresses():
        return [address for address in host.sh("lxc-info -iH -n a").split() if ":" not in address]

    host.apply(name="a", **source, wait_for=ADDRESS)
    leased, mac = addresses(), host.lines("a", "lxc.net.0.hwaddr")
    for address in ("10.0.3.20", "10.0.3.21"):
        host.converge(name="a", network=static(address), wait_for=ADDRESS)
        assert addresses() == [address]
        assert "default" not in host.inside("a", "ip route")
    assert "udhcpc" not in host.inside("a", "cat /proc/[0-9]*/comm || true")
    host.converge(name="a", network=static(None), wait_for=ADDRESS)
    assert (addresses(), host.lines("a", "lxc.net.0.hwaddr")) == (leased, mac)


def test_a_profile_with_overrides_and_a_second_interface(host):
    profiles = {"lan": {"eth0": {"link": "lxcbr0", "mtu": 1400, "gateway": "auto"}, "back": {"link": "lxcbr0"}}}
    network = {**static("10.0.3.20", gateway="10.0.3.1"), "back": {"mac": "02:00:00:xx:xx:01", "ipv6": "fd00::5/64"}}
    task = {"name": "a", "network_profile": "lan", "network_profile_definitions": profiles, **QUICK}
    entry = host.converge(**task, network=network)
    assert entry["interfaces"] == ["back", "eth0", "lo"]
    assert {"10.0.3.20", "fd00::5"} <= set(entry["ips"])
    assert host.lines("a", "lxc.net.0.ipv4.gateway") == ["10.0.3.1"]
    assert "mtu 1400" in host.inside("a", "ip link show eth0")
    assert "02:00:00:" in host.inside("a", "ip link show back")
    assert host.converge(name="a", network={"back": {"disable": True}})["interfaces"] == ["eth0", "lo"]


def test_static_ipv6_survives_busyboxs_dhcp(host):
    entry = host.apply(name="a", **QUICK, network={"eth0": {"ipv6": "fd00::5/64"}}, wait_for=ADDRESS)
    assert entry["ips"][0].startswith("10.0.3.")
    assert "fd00::5" in host.inside("a", "ip -6 addr")


def test_an_address_of_an_unlisted_container_is_refused(host):
    leased = host.apply(name="a", **QUICK, wait_for=ADDRESS)["ips"][0]
    host.apply(name="b", **QUICK, state="stopped", network=static("10.0.3.20"))
    host.refused("in use by the container a", name="c", **QUICK, network=static(leased))
    host.refused("in use by the container b", name="c", **QUICK, network=static("10.0.3.20"))


def test_ifupdown_is_told_and_an_unknown_manager_is_refused(host):
    interfaces = "auto eth0\niface eth0 inet dhcp\niface eth01 inet dhcp\n"
    host.apply(containers=[{"name": "a"}, {"name": "b"}], state="stopped", **QUICK)
    host.write("/var/lib/lxc/a/rootfs/etc/network/interfaces", interfaces)
    host.sh("cd /var/lib/lxc/a/rootfs/etc; chown -R --reference=. network")
    host.apply(name="a", state="stopped", network=static("10.0.3.20"))
    told = interfaces.replace("iface eth0 inet dhcp", "#berth:iface eth0 inet dhcp\niface eth0 inet manual")
    assert host.read("/var/lib/lxc/a/rootfs/etc/network/interfaces") == told
    host.apply(name="a", state="stopped", network=static(None))
    assert host.read("/var/lib/lxc/a/rootfs/etc/network/interfaces") == interfaces

    host.write("/var/lib/lxc/b/rootfs/sbin/netifd", "", 0o755)
    host.sh("sed -i /udhcpc/d /var/lib/lxc/b/rootfs/etc/init.d/rcS")
    before = host.config("b"), host.read("/var/lib/lxc/b/rootfs/etc/init.d/rcS")
    assert "netifd manages" in host.attempt(name="b", network=static("10.0.3.21"))["msg"]
    assert (host.config("b"), host.read("/var/lib/lxc/b/rootfs/etc/init.d/rcS")) == before


def test_a_lost_static_address_is_reported_and_a_restart_cures_it(host):
    task = {"name": "a", "network": static("10.0.3.20"), **QUICK}
    host.apply(**task)
    host.inside("a", "ip addr flush dev eth0")
    host.refused("without its static address 10.0.3.20", **task)
    assert host.apply(**task, state="restarted")["ips"][0] == "10.0.3.20"


def test_a_new_address_that_fails_the_wait_is_undone_in_the_guest_too(host):
    host.apply(name="a", **QUICK)
    result = host.attempt(name="a", network=static("10.0.3.20"), wait_for={"port": 81, "timeout": 2})
    assert result["lxc_container"]["rolled_back"]
    assert host.apply(name="a", wait_for=ADDRESS)["ips"][0] != "10.0.3.20"


def test_the_host_reaches_a_new_container_at_the_address_of_a_deleted_one(host):
    host.apply(name="keeps-the-bridge-up", **QUICK)
    for _round in range(2):
        host.apply(name="a", **QUICK, network=static("10.0.3.40"))
        host.sh("busybox ping -c 1 -W 10 10.0.3.40")
        host.apply(name="a", state="absent", stop_timeout=0)


def test_an_address_is_not_free_until_its_holder_has_restarted(host):
    host.apply(name="a", **QUICK, network=static("10.0.3.30"))
    swap = [{"name": "b", "network": static("10.0.3.30")}, {"name": "a", "network": static("10.0.3.31")}]
    host.refused("in use by the container a", containers=swap, **QUICK, on_change="defer")
    assert [entry["ips"][0] for entry in host.apply(containers=swap, **QUICK)["containers"]] == [
        "10.0.3.30",
        "10.0.3.31",
    ]
    (mac,) = host.lines("a", "lxc.net.0.hwaddr")
    host.refused("in use by the container a", name="c", **QUICK, network={"eth0": {"mac": mac.upper()}})


@pytest.mark.matrix
def test_static_ipv6_leaves_a_guests_own_ipv4_alone(host):
    host.apply(name="a", **DEBIAN, state="stopped")
    own = "[Match]\nName=eth0\n[Network]\nAddress=10.0.3.50/24\n"
    host.write("/var/lib/lxc/a/rootfs/etc/systemd/network/eth0.network", own)
    assert host.apply(name="a", network={"eth0": {"ipv6": "fd00::5/64"}}, wait_for=ADDRESS)["ips"][0] == "10.0.3.50"
    assert "fd00::5" in host.inside("a", "ip -6 addr")
