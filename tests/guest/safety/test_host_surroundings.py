"""lxcfs, a host without IPv6, and a host with another DNS server."""

import lab
import pytest
from lab import debs
from support.lxc_host import DEBIAN, QUICK, LxcHost
from support.network_host import OUTSIDE, WEB, NetworkHost

pytestmark = pytest.mark.matrix
STARTED = "systemctl show --value -p InvocationID lxcfs"


def provision(guest, **variables):
    run = guest.playbook("berth.containers.provision", variables=variables)
    assert run.returncode == 0, run.stdout
    return " ".join(run.stdout.split())


def offer_lxcfs(guest):
    for package in ("lxcfs", "libfuse3-3"):
        debs.offer(guest, package)


def host_findings(host):
    return [each["code"] for each in host.module("lxc_container_info")["host_findings"]]


def assert_the_hooks_disturb_nothing(host, name, **options):
    """The container was started before lxcfs was installed."""
    assert (host.apply(name=name, **options)["changed"], host.info(name)["findings"]) == (False, [])
    result = host.module("lxc_backup", {"containers": [name], "dest": "/srv/test/backups", "verify": "boot"})
    assert (result.get("failed"), result["warnings"]) == (None, []), result
    assert "lxcfs" not in host.sh("for each in $(find /srv/test/backups -name '*.tar.*[tz]'); do tar -tf $each; done")


def test_lxcfs_in_a_container_and_another_dns_server():
    with lab.running("surroundings", "lxc-bookworm") as guest:
        host = LxcHost(guest)
        assert "lxcfs" not in host.module("lxc_host_settings")["missing_packages"]
        host.apply(name="a", **QUICK)
        assert "Not installed: lxcfs." in provision(host, lxc_host_lxcfs=True)
        offer_lxcfs(host)
        assert "Not installed" not in provision(host, lxc_host_lxcfs=True)
        assert host.succeeds("test -e /usr/share/lxc/config/common.conf.d/00-lxcfs.conf")
        assert host.module("lxc_host_settings", {"lxcfs": True})["actions"] == []
        assert_the_hooks_disturb_nothing(host, "a")

        host.wipe()
        host.sh("systemctl stop lxc-net; dnsmasq --conf-file=/dev/null --pid-file=/run/other.pid")
        said = f"dnsmasq (pid {host.sh('cat /run/other.pid')}) listens on port 53 of all addresses"
        for check in (True, False):
            result = host.module("lxc_host_settings", check=check)
            assert (said in result["msg"], result["changed"]) == (True, False), result
        host.sh("kill $(cat /run/other.pid)")
        host.wait_for("! ss -Hlnu sport = :53 | grep .")
        host.sh("dnsmasq --conf-file=/dev/null --pid-file=/run/other.pid --bind-dynamic --except-interface=lxcbr0")
        assert host.module("lxc_host_settings")["actions"] == ["start lxc-net for lxcbr0"]


def test_debian_13_without_ipv6_gets_a_bridge():
    with lab.running("surroundings", "lxc-trixie") as guest:
        host = NetworkHost(guest)
        host.sh("systemctl stop lxc-net; sysctl -q net.ipv6.conf.all.disable_ipv6=1")
        assert not host.succeeds("systemctl start lxc-net")
        host.set_up()
        host.apply(name="a", **WEB)
        assert host.reach("a", OUTSIDE)


@pytest.mark.vm
def test_free_shows_the_limit_and_the_filters_work_on_debians_kernel():
    with lab.running("surroundings", "lxc-bookworm-vm") as guest:
        host = NetworkHost(guest)
        host.module("lxc_host_settings", {"networks": {"back": {"subnet": "10.0.4.0/24", "nat": False}}})
        isolated = {"eth0": {"link": "back", "ipv4": "10.0.4.5/24", "gateway": "10.0.4.1"}}
        host.apply(name="a", **WEB, limits={"memory": "64M"}, network=isolated, ports=["127.0.0.1:8080:80"])
        assert host.reach("host", "127.0.0.1:8080")[0] == "a"
        assert host_findings(host) == ["no_lxcfs"]

        offer_lxcfs(host)
        provision(host)
        started = host.sh(STARTED)
        assert host_findings(host) == []
        assert_the_hooks_disturb_nothing(host, "a", limits={"memory": "64M"})
        host.apply(name="deb", **DEBIAN, limits={"memory": "256M"})
        assert host.inside("deb", "grep MemTotal /proc/meminfo").split()[1] == str(256 * 1024)
        host.sh("cp -L --parents /usr/bin/free /usr/lib/*/libproc2.so.0 /var/lib/lxc/deb/rootfs")  # the image has none
        assert host.inside("deb", "free -m | grep Mem:").split()[1] == "256"
        assert host.module("lxc_host_settings")["actions"] == []
        assert host.sh(STARTED) == started != ""

        host.sh("systemctl stop berth-network; nft flush ruleset; sysctl -q net.ipv4.conf.back.forwarding=1")
        assert host.reach("a", "10.0.4.1:9000")
        assert host.ask("a", "10.0.3.1:9000", 10) == []
