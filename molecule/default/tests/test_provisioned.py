import time

import pytest

CONTAINERS = ["web", "worker", "dns", "probe"]
STATIC = {"web": "10.0.3.20", "dns": "10.0.3.21"}


def addresses(host, name):
    return host.check_output("lxc-info -iH -n %s", name).split()


def seconds_up(host, name):
    return int(host.check_output("ps -o etimes= -p $(lxc-info -pH -n %s)", name))


@pytest.mark.parametrize("name", CONTAINERS)
def test_it_reaches_the_bridge_and_the_others(host, name):
    for target in ["10.0.3.1", *(addresses(host, other)[0] for other in CONTAINERS)]:
        assert host.run("lxc-attach -n %s -- ping -c1 -W10 %s", name, target).rc == 0, target


@pytest.mark.parametrize("name", ["worker", "probe"])
def test_dhcp_leaves_room_for_static_addresses(host, name):
    (address,) = addresses(host, name)
    assert int(address.removeprefix("10.0.3.")) >= 64


def test_the_host_has_nat_quick_dhcp_and_ids(host):
    assert "masquerade" in host.check_output("nft list ruleset")
    assert "--no-ping" in host.check_output("ps -ww -o args= -C dnsmasq")
    assert host.file("/etc/subuid").contains("^root:[0-9]*:65536$")
    assert host.service("lxc").is_enabled


@pytest.mark.parametrize("name", ["web", "worker"])
def test_two_runs_bootstrapped_it_once(host, name):
    assert len(host.file(f"/var/lib/lxc/{name}/rootfs/root/bootstrapped").content_string.splitlines()) == 1


def test_static_addresses_hold_a_minute_after_boot_and_after_a_restart(host):
    def watch_for_a_minute():
        while True:
            assert {name: addresses(host, name) for name in STATIC} == {name: [ip] for name, ip in STATIC.items()}
            if min(seconds_up(host, name) for name in STATIC) > 60:
                return
            time.sleep(3)

    watch_for_a_minute()
    for name in STATIC:
        host.check_output("lxc-stop -n %s && lxc-start -n %s", name, name)
    watch_for_a_minute()
    for name in STATIC:
        assert "default via 10.0.3.1" in host.check_output("lxc-attach -n %s -- ip route", name)
        assert host.file(f"/var/lib/lxc/{name}/rootfs/etc/resolv.conf").contains("nameserver 10.0.3.1")
