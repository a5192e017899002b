"""What `provision` must not do to a host, and hosts on which it must work."""

import json

import lab
import pytest
from support.network_host import DEAD_SOURCE, FROM_OUTSIDE, HOST, OUTSIDE, WEB, NetworkHost

pytestmark = pytest.mark.matrix
ONE = {"lxc_container_list": [{"name": "a", **WEB, "autostart": True}]}


def provision(guest, **variables):
    run = guest.playbook("berth.containers.provision", variables=variables)
    assert run.returncode == 0, run.stdout
    return run.stdout


def audit(guest, tmp_path):
    run = guest.playbook("berth.containers.audit", "-e", f"berth_audit_report_dir={tmp_path}")
    assert run.returncode == 0, run.stdout
    return json.loads((tmp_path / "audit.json").read_text())["hosts"][0]


@pytest.fixture(scope="module")
def host():
    with lab.running("harm", "firewalls-bookworm") as guest:
        yield NetworkHost(guest)


def test_a_flushed_nat_and_a_disabled_lxc_service_are_reported_and_repaired(host, tmp_path):
    host.apply(**ONE["lxc_container_list"][0])
    host.sh("systemctl start nftables; systemctl disable lxc")
    report = audit(host, tmp_path)
    assert report["status"] == "critical"
    assert {finding["code"] for finding in report["findings"] if finding["cure"]} >= {"no_nat", "autostart_off"}
    provision(host, **ONE)
    assert host.reach("a", OUTSIDE)
    assert host.succeeds("systemctl is-enabled lxc")
    assert audit(host, tmp_path)["status"] == "ok"


def test_an_offline_host_with_a_working_lxc_is_provisioned(host):
    host.sh(f"dpkg --purge wget; cp /etc/apt/sources.list /root; {DEAD_SOURCE}")
    offline = provision(host, **ONE)
    host.sh("cp /root/sources.list /etc/apt")
    assert "Not installed: wget." in offline
    assert host.reach("a", OUTSIDE)
    forbidden = provision(host, **ONE, lxc_host_install=False)
    assert "Not installed: wget." in forbidden
    assert " changed=0 " in forbidden
    assert not host.succeeds("test -e /usr/bin/wget")


def test_no_second_packet_filter_is_installed(host):
    host.sh("systemctl stop berth-network lxc-net || :; nft flush ruleset; dpkg --purge nftables")
    host.sh("systemctl start lxc-net")
    provision(host, **ONE)
    assert not host.succeeds("command -v nft")
    assert host.reach("a", OUTSIDE)


def test_no_bridge_takes_the_address_of_a_client_or_of_the_gateway(host):
    def attempt(subnet):
        return host.module("lxc_host_settings", {"networks": {"more": {"subnet": subnet}}}, check=True)

    host.sh("ip -n outside address add 10.0.8.50/32 dev eth0; ip route add default dev uplink")
    assert not attempt("10.0.8.0/24").get("failed")
    client = f"import socket, time; s = socket.create_connection(('{HOST}', 22), 9, ('10.0.8.50', 0)); time.sleep(100)"
    pid = host.sh(f'{FROM_OUTSIDE} python3 -c "{client}" </dev/null >/dev/null 2>&1 & echo $!')
    host.wait_for("ss -Htn state established | grep 10.0.8.50")
    assert "disconnect the host from 10.0.8.50, with which it has a connection" in attempt("10.0.8.0/24")["msg"]
    host.sh(f"kill {pid}; ip route replace default via 10.0.9.1 dev uplink onlink")
    assert "disconnect the host from 10.0.9.1, its gateway" in attempt("10.0.9.0/24")["msg"]
    host.sh("ip route del default")
