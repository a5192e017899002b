"""What `provision` must not do to a host, and hosts on which it must work."""

import json

import lab
import pytest
from network_host import DEAD_SOURCE, OUTSIDE, WEB, NetworkHost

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
