"""Release 0.1.0 sets a host up, and this code takes it over."""

import json
import re

import lab
import pytest
from support import released
from support.lxc_host import PRIVILEGED, SET_UP

VARIABLES = {
    "berth_backup_dest": "/srv/test/backups",
    "lxc_host_subnet": "10.20.0.0/22",
    "lxc_host_dhcp_range": "10.20.2.1,10.20.2.99",
    "lxc_container_profiles": {"small": {"template": "quick", "stop_timeout": "20s"}},
    "lxc_container_network_profiles": {"lan": {"eth0": {"type": "veth", "link": "lxcbr0", "flags": "up"}}},
    "lxc_container_defaults": {"profile": "small"},
    "lxc_container_list": [
        {
            "name": "web",
            "network_profile": "lan",
            "network": {"eth0": {"ipv4": "10.20.0.20/22", "gateway": "10.20.0.1", "ipv6": "fd00::20/64", "mtu": 1400}},
            "mounts": {
                "/data": {"source": "/srv/test/web data", "create": True},
                "/ro": {"source": "/usr/share/lxc", "read_only": True},
            },
            "bootstrap": {
                "script": "echo $GREETING >> /ran",
                "environment": {"GREETING": "grüß"},
                "secret_environment": {"TOKEN": "not-a-real-secret"},
                "search_domains": ["example.org"],
                "rerun": "when_changed",
            },
            "restart_policy": {"name": "on-failure", "retries": 3, "window": "5m", "delay": 0.5},
            "autostart": True,
            "protected": True,
        },
        {
            "name": "db",
            "directory": "/srv/test/db",
            "autostart": True,
            "container_config": {"lxc.environment": ["A=1", "B=2"], "lxc.signal.halt": "SIGUSR1"},
            "wait_for": {"address": True},
        },
        {"name": "base", "state": "stopped", "container_config": ["lxc.group = golden"]},
        {"name": "copy", "clone_from": "base", "snapshot": True},
        {"name": "elsewhere", "lxc_path": "/srv/test/lxc", "autostart": True},
    ],
}
STATE = """
cat /var/lib/lxc/*/config /var/lib/lxc/*/berth.json /srv/test/lxc/*/config /etc/systemd/system/berth-lxc-* \
    /etc/lxc/default.conf /etc/lxc/berth-dnsmasq.conf /var/lib/lxc/web/rootfs/ran /run/lxc/dnsmasq.pid
lxc-ls --fancy --fancy-format=name,state,pid
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    env = {"ANSIBLE_COLLECTIONS_PATH": released.install(tmp_path_factory.mktemp("released"), "0.1.0")}
    with lab.running("upgrade", "lxc-bookworm") as guest:
        guest.sh(f"{SET_UP}\nmkdir -p /srv/test/lxc")
        run = guest.playbook("berth.containers.provision", "-vv", variables=VARIABLES, env=env)
        assert run.returncode == 0, run.stdout
        assert f"task path: {env['ANSIBLE_COLLECTIONS_PATH']}/" in run.stdout
        yield guest


def published(guest, playbook, *options):
    """Runs a playbook, and gives its output and what it published of the guest."""
    options = (f"berth.containers.{playbook}", "-e", "berth_hosts=all", *options)
    run = guest.playbook(*options, variables=VARIABLES, env=released.SHOW_STATS)
    assert run.returncode == 0, run.stdout
    return run.stdout, json.loads(run.stdout.partition("\tRUN: ")[2])[f"berth_{playbook}"][guest.name]


def test_provision_adds_the_network_service_and_then_finds_nothing_to_change(guest):
    before, lxc_net = guest.sh(STATE), guest.read("/etc/default/lxc-net")
    assert "systemctl restart lxc-net" in " ".join(published(guest, "provision")[0].split())
    assert guest.read("/etc/default/lxc-net") == lxc_net.replace("berth-dnsmasq.conf", "berth-dnsmasq-names.conf")
    guest.sh("systemctl is-active berth-network")
    output, stats = published(guest, "provision", "--diff")
    assert re.search(r" changed=0 ", output), output
    assert (stats["status"], stats["restart_required"], released.lost_stats("provision", stats)) == ("ok", [], set())
    assert guest.sh(STATE) == before


def test_what_the_release_stored_is_in_force(guest):
    assert "protected" in guest.module("lxc_container_ext", {"name": "web", "state": "absent"})["msg"]
    (web,) = guest.module("lxc_container_info", {"name": "web"})["containers"]
    assert (web["state"], web["autostart"], [each["code"] for each in web["findings"]]) == ("running", True, PRIVILEGED)


@pytest.mark.parametrize("playbook", ["audit", "backup", "cleanup", "switch_cgroup_driver", "switch_cgroup_mode"])
def test_a_playbook_publishes_what_it_did_in_the_release(guest, playbook):
    assert released.lost_stats(playbook, published(guest, playbook, "--check")[1]) == set()
