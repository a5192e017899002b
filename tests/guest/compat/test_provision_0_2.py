"""Release 0.2.0 provisions a host, and this code provisions it again from the same variables."""

import re

import lab
import pytest
from support import released
from support.lxc_host import QUICK, SET_UP
from support.unprivileged import root_on_host

pytestmark = pytest.mark.matrix
MOUNT = {"source": "/srv/test/data", "create": True}
ENTRIES = [
    {
        "name": "web",
        "network": {"eth0": {"ipv4": "10.20.0.20/24"}},
        "ports": ["8080:80"],
        "bootstrap": {"script": "false; echo ran >> /ran", "rerun": "when_changed"},
        "restart_policy": {"name": "always"},
        "nesting": True,
    },
    {"name": "mapped", "unprivileged": True, "mounts": {"/roots": {"source": "/srv/test/roots"}}},
    {"name": "db", "mounts": {"/data": MOUNT}},
]
VARIABLES = {
    "lxc_host_subnet": "10.20.0.0/24",
    "lxc_container_defaults": {**QUICK, "stop_timeout": 0, "autostart": True, "on_change": "restart"},
    "lxc_container_list": ENTRIES,
}
STATE = """
cat /var/lib/lxc/*/config /var/lib/lxc/*/berth.json /var/lib/lxc/web/rootfs/ran /etc/subuid /etc/subgid
stat -c %u:%g /var/lib/lxc/*/rootfs /srv/test/*; lxc-ls --fancy --fancy-format=name,state,pid
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    env = {"ANSIBLE_COLLECTIONS_PATH": released.install(tmp_path_factory.mktemp("released"), "0.2.0")}
    with lab.running("provision-0-2", "lxc-bookworm") as guest:
        guest.sh(f"{SET_UP}\nmkdir -p /srv/test/roots")
        run = guest.playbook("berth.containers.provision", "-vv", variables=VARIABLES, env=env)
        assert run.returncode == 0, run.stdout
        assert f"task path: {env['ANSIBLE_COLLECTIONS_PATH']}/" in run.stdout
        yield guest


def provision(guest, *options, **variables):
    run = guest.playbook("berth.containers.provision", *options, variables={**VARIABLES, **variables})
    assert run.returncode == 0, run.stdout
    return run.stdout


def test_no_container_is_restarted_or_converted(guest):
    before = guest.sh(STATE)
    provision(guest)
    assert re.search(r" changed=0 ", provision(guest))
    assert guest.sh(STATE) == before


def test_a_container_is_converted_as_the_manual_says(guest):
    db = {"name": "db", "unprivileged": True, "convert": True, "mounts": {"/data": {**MOUNT, "convert": True}}}
    variables = {"lxc_container_defaults": {"stop_timeout": 0}, "lxc_container_list": [*ENTRIES[:2], db]}
    assert "lxc_container_restart_pending=true" in provision(guest, **variables)
    assert root_on_host(guest, "db") == 0
    provision(guest, "-e", "lxc_container_only=db", "-e", "lxc_container_restart_pending=true", **variables)
    assert (root_on_host(guest, "db"), guest.sh("stat -c %u /srv/test/data")) == (100000, "100000")
