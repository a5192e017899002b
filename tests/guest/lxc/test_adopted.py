"""A container keeps what its config and its guest already say, and so does one made from a config or a clone."""

import pytest
from support.lxc_host import DEBIAN, QUICK

ADDRESS = {"address": True, "timeout": 600}
STATIC = {"eth0": {"ipv4": "10.0.3.20/24", "gateway": "10.0.3.1"}}
NIC = "lxc.net.0.type = veth\nlxc.net.0.link = lxcbr0\n"
ROOTFS = "/var/lib/lxc/a/rootfs"


def adopt(host, config):
    host.write("/srv/test/base.conf", config)
    host.sh("lxc-create -n a -t quick -f /srv/test/base.conf")


def guest_files(host):
    return host.sh(f"cd {ROOTFS}; find etc -type f ! -name resolv.conf -printf '%p %m ' -exec md5sum {{}} ';' | sort")


def diffs_inside(result):
    return {each["after_header"]: each["after"] for each in result["diff"] if each["after_header"].startswith("a:")}


@pytest.mark.matrix
def test_an_address_of_zeros_means_dhcp_and_a_rollback_restores_the_guests_files(host):
    adopt(host, NIC + "lxc.net.0.flags = up\nlxc.net.0.ipv4.address = 0.0.0.0/24\n")
    host.apply(name="a", wait_for=ADDRESS)
    before = guest_files(host)
    entry = host.converge(name="a", network={"eth0": {"mtu": 1400}}, wait_for=ADDRESS)
    assert (entry["actions"], guest_files(host)) == (["configured", "restarted"], before)
    assert host.codes("a") == ["privileged"]

    failed = host.attempt(name="a", network=STATIC, wait_for={"port": 81, "timeout": 2})
    assert failed["lxc_container"]["rolled_back"]
    assert (guest_files(host), diffs_inside(failed)) == (before, {})
    assert host.apply(name="a", wait_for=ADDRESS)["ips"][0] == entry["ips"][0]


def test_a_link_is_brought_up_for_its_gateway_and_the_diff_shows_the_guests_files(host):
    adopt(host, NIC)
    host.refused("needs a prefix length, as in 10.0.3.26/24", name="a", network={"eth0": {"ipv4": "10.0.3.26"}})
    predicted = diffs_inside(host.attempt(name="a", network=STATIC, check=True))
    assert "#berth:/bin/udhcpc\n" in predicted["a:/etc/init.d/rcS"]
    assert diffs_inside(host.attempt(name="a", network=STATIC)) == predicted
    assert {path: host.read(ROOTFS + path[2:]) for path in predicted} == predicted
    assert host.lines("a", "lxc.net.0.flags") == ["up"]
    assert "default via 10.0.3.1" in host.inside("a", "ip route")
    assert not host.apply(name="a", network=STATIC)["changed"]


@pytest.mark.matrix
def test_a_networkd_guest_keeps_its_routes_and_dns(host):
    rest = "DNS=192.0.2.53\nDomains=corp.example\n[Route]\nDestination=198.51.100.0/24\nGateway=10.0.3.9\n"
    host.apply(name="a", **DEBIAN, state="stopped")

    def check(address, written):
        network = {"eth0": {**STATIC["eth0"], "ipv4": f"{address}/24"}}
        predicted = diffs_inside(host.attempt(name="a", network=network, check=True))
        assert diffs_inside(host.attempt(name="a", network=network)) == predicted
        assert f"Address={address}/24" in predicted[f"a:/etc/systemd/network/{written}"]
        host.wait_for("lxc-attach -n a -- ip route | grep '198.51.100.0/24 via 10.0.3.9'")
        links = host.inside("a", "cat /run/systemd/netif/links/*").splitlines()
        assert "DOMAINS=corp.example" in links
        assert [each for each in host.info("a")["ips"] if ":" not in each] == [address]
        return [line for line in links if line.startswith("DNS=1")]

    own = f"{ROOTFS}/etc/systemd/network/eth0.network"
    host.write(own, f"[Match]\nName=eth0\n[Network]\nDHCP=true\n{rest}")
    assert check("10.0.3.20", "eth0.network.d/berth.conf") == ["DNS=192.0.2.53 10.0.3.1"]
    host.write(own, f"[Match]\nName=e*\n[Network]\nAddress=10.0.3.50/24\n{rest}")
    assert check("10.0.3.21", "05-berth-eth0.network") == ["DNS=192.0.2.53"]
    host.apply(name="a", state="stopped", network={"eth0": {"ipv4": None, "gateway": None}})
    assert host.sh(f"ls {ROOTFS}/etc/systemd/network") == "eth0.network"


@pytest.mark.parametrize("through", ["config", "default.conf"])
def test_autostart_in_the_config_that_it_starts_from_is_kept(host, through):
    path = "/srv/test/base.conf" if through == "config" else "/etc/lxc/default.conf"
    host.write(path, NIC + "lxc.start.auto = 1\nlxc.start.order = 7\n")
    host.converge(name="a", **QUICK, state="stopped", **({"config": path} if through == "config" else {}))
    host.apply(name="b", clone_from="a", state="stopped")
    assert host.sh("lxc-autostart -L -g onboot,") == "a 0"
    assert (host.info("a")["autostart"], host.info("a")["start_order"]) == (True, 7)


@pytest.mark.matrix
def test_a_group_does_not_end_its_autostart(host):
    group = {"container_config": {"lxc.group": "web"}, "state": "stopped"}
    host.apply(name="a", **QUICK, autostart=True, state="stopped")
    host.converge(name="a", **group)
    host.converge(name="b", **QUICK, autostart=True, **group)
    assert host.sh("lxc-autostart -L -g onboot,").split() == ["a", "0", "b", "0"]
    assert host.sh("lxc-ls -g web").split() == ["a", "b"]
    host.sh("sed -i /onboot/d /var/lib/lxc/a/config")
    assert not host.info("a")["autostart"]


def test_a_bridge_of_a_config_or_a_clone_gets_no_stand_in(host):
    host.write("/srv/test/two.conf", NIC + "lxc.net.1.type = veth\nlxc.net.1.link = brdmz\n")
    host.refused("bridge 'brdmz' of eth1 does not exist", name="proxy", **QUICK, config="/srv/test/two.conf")
    host.sh("lxc-create -n a -t quick -f /srv/test/two.conf")
    host.refused("bridge 'brdmz' of eth1 does not exist", name="b", clone_from="a")
    host.write("/srv/test/off.conf", "lxc.net.0.type = empty\n")
    assert host.apply(name="c", **QUICK, config="/srv/test/off.conf")["interfaces"] == ["lo"]


def test_an_address_that_comes_with_a_config_is_checked(host):
    host.write("/srv/test/fixed.conf", NIC + "lxc.net.0.ipv4.address = 10.0.3.7/24\n")
    task = {**QUICK, "config": "/srv/test/fixed.conf"}
    host.refused("10.0.3.7 is given twice", containers=[{"name": "one"}, {"name": "two"}], **task)
    assert host.converge(name="one", **task)["ips"][0] == "10.0.3.7"
    host.refused("10.0.3.7 is in use by the container one", name="two", **task)


@pytest.mark.matrix
def test_a_failed_bootstrap_and_a_dead_autostart_container_are_findings(host):
    task = {"name": "a", **QUICK, "autostart": True, "wait_for": {"address": False}}
    assert host.attempt(**task, bootstrap={"script": "exit 3"})["failed"]
    assert host.codes("a") == ["bootstrap_unfinished"]
    done = host.attempt(**task, bootstrap={"script": "true", "nameservers": ["192.0.2.53"]})
    assert diffs_inside(done) == {"a:": "# bootstrap: name server: 192.0.2.53\n# bootstrap: the script runs\n"}
    assert host.codes("a") == []
    host.sh(f"kill -9 {host.pid('a')}; lxc-wait -n a -s STOPPED -t 60")
    assert host.codes("a") == ["autostart_down"]
    host.apply(name="a", autostart=False, state="stopped")
    assert host.codes("a") == []
