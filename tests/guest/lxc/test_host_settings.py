import pytest
from support.lxc_host import QUICK

SETTINGS = "/etc/default/lxc-net"


@pytest.fixture
def host(host):
    yield host
    host.run("ip link del br0")
    host.wipe()
    host.wait_for("! ls /sys/class/net/*/brif/*")
    result = host.module("lxc_host_settings", {"bridge": "lxcbr0", "subnet": "10.0.3.0/24", "domain": ""})
    assert not result.get("failed"), result["msg"]


def settle(host, **options):
    before = host.read(SETTINGS)
    predicted = host.module("lxc_host_settings", options, check=True)
    assert host.read(SETTINGS) == before
    result = host.module("lxc_host_settings", options)
    assert result.get("actions") == predicted["actions"] != [], result
    assert not host.module("lxc_host_settings", options)["changed"]
    return result


def test_another_bridge_subnet_and_domain(host):
    settle(host, bridge="lxcbr7", subnet="10.9.0.0/22", dhcp_range="10.9.2.1-10.9.2.9", domain="lab")
    assert not host.module("lxc_host_settings")["changed"]
    assert not host.succeeds("ip link show lxcbr0")
    assert host.read(SETTINGS).startswith('USE_LXC_BRIDGE="true"')
    assert host.apply(name="a", **QUICK, wait_for={"address": True})["ips"][0].startswith("10.9.2.")
    assert "search lab" in host.inside("a", "until grep search /etc/resolv.conf; do sleep 0.1; done")


@pytest.mark.matrix
def test_changes_in_quick_succession_do_not_hit_the_start_limit(host):
    drop_in = "/run/systemd/system/lxc-net.service.d/limit.conf"
    host.write(drop_in, "[Unit]\nStartLimitIntervalSec=1h\nStartLimitBurst=1\n")
    host.sh("systemctl daemon-reload")
    results = [host.module("lxc_host_settings", {"domain": domain}) for domain in ("one", "two", "three")]
    host.sh(f"rm {drop_in}; systemctl daemon-reload")
    assert [result["actions"] for result in results] == [["restart lxc-net for lxcbr0"]] * 3, results
    assert "-s three" in host.sh("ps -ww -o args= -C dnsmasq")


@pytest.mark.matrix
def test_on_a_full_disk_the_bridge_comes_back_with_its_old_settings(host):
    before = host.read(SETTINGS)
    host.sh("cp -a /etc/default /run/default; mount -t tmpfs -o size=256k none /etc/default")
    host.run("mv /run/default/* /etc/default; rm -r /run/default; cat /dev/zero > /etc/default/filler")
    result, after = host.module("lxc_host_settings", {"domain": "lab"}), host.read(SETTINGS)
    host.sh("umount /etc/default")
    assert f"has its old settings again: {SETTINGS}: No space left on device" in result["msg"]
    assert after == before
    assert host.succeeds("ip link show lxcbr0 && pgrep dnsmasq")
    assert settle(host, domain="lab")["actions"] == ["restart lxc-net for lxcbr0"]


def test_a_running_container_is_never_cut_off(host):
    first = host.apply(name="a", **QUICK, wait_for={"address": True})["init_pid"]
    before, dnsmasq = host.read(SETTINGS), host.read("/run/lxc/dnsmasq.pid")
    for change in ({"subnet": "10.9.0.0/24"}, {"bridge": "lxcbr7"}):
        assert "would disconnect the 1 running" in host.module("lxc_host_settings", change)["msg"]
    assert host.read(SETTINGS) == before
    assert "wait for a reboot" in settle(host, domain="lab")["warnings"][0]
    assert (host.pid("a"), host.read("/run/lxc/dnsmasq.pid")) == (first, dnsmasq)
    assert "1 packets received" in host.inside("a", "ping -c1 -W10 10.0.3.1")
    host.apply(name="a", state="stopped")
    assert settle(host)["actions"] == ["restart lxc-net for lxcbr0"]
    assert "a still use the old" in host.module("lxc_host_settings", {"bridge": "lxcbr7"}, check=True)["warnings"][0]
    assert "-s lab" in host.sh("ps -ww -o args= -C dnsmasq")


def test_someone_elses_bridge_is_used_as_it_is(host):
    host.sh("ip link add br0 type bridge; ip addr add 10.7.0.1/24 dev br0; ip link set br0 up")
    assert settle(host, bridge="br0")["actions"] == ["write /etc/lxc/default.conf"]
    host.apply(name="a", **QUICK, network={"eth0": {"ipv4": "10.7.0.2/24"}})
    assert "1 packets received" in host.inside("a", "ping -c1 -W10 10.7.0.1")
    for options, said in [
        ({"bridge": "br0", "subnet": "10.8.0.0/24"}, "not managed by lxc-net"),
        ({"subnet": "10.7.0.0/16"}, "overlaps the host's route"),
        ({"bridge": "lo"}, "not a bridge"),
        ({"unprivileged_users": ["nobody-here"]}, "no user 'nobody-here'"),
    ]:
        result = host.module("lxc_host_settings", options)
        assert (said in result["msg"], result["changed"]) == (True, False)


def test_kernel_limits_are_raised_or_written_with_a_warning(host):
    host.sh("rm /etc/sysctl.d/60-berth-lxc.conf")
    warnings = " ".join(host.module("lxc_host_settings")["warnings"])
    assert host.module("lxc_host_settings")["warnings"] == []
    assert "kernel.keys.maxkeys = 4000" in host.read("/etc/sysctl.d/60-berth-lxc.conf")
    writable = host.succeeds("test -w /proc/sys/kernel/keys/maxkeys")
    assert (host.sh("sysctl -n kernel.keys.maxkeys") == "4000") == writable
    assert ("kernel.keys.maxkeys" in warnings) != writable


@pytest.mark.matrix
def test_twenty_containers_get_addresses_at_once(host):
    entries = [{"name": f"c{number}"} for number in range(20)]
    result = host.apply(containers=entries, **QUICK, parallel=20, wait_for={"address": True, "timeout": 600})
    assert len({entry["ips"][0] for entry in result["containers"]}) == 20
