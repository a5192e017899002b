"""The network service that 0.2.0 installed, and a record of format 2, which a port with allow_from has."""

import lab
import pytest
from support import released
from support.network_host import HOST, OUTSIDE, WEB, NetworkHost

RECORD = "/var/lib/lxc/web/berth.json"
FILES = "/usr/local/lib/berth/network.pyz /etc/systemd/system/berth-network.service"
RESTORE = "systemctl stop berth-network; tar -xPf /root/released.tar; systemctl daemon-reload"
STARTED = "systemctl show --value -p InvocationID berth-network"
VARIABLES = {"lxc_container_list": [{"name": "web", "ports": ["8080:80"], **WEB}]}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return {"ANSIBLE_COLLECTIONS_PATH": released.install(tmp_path_factory.mktemp("released"), "0.2.0")}


@pytest.fixture(scope="module")
def set_up(release):
    with lab.running("service-upgrade", "lxc-bookworm") as guest:
        host = NetworkHost(guest)
        run = host.playbook("berth.containers.provision", "-vv", variables=VARIABLES, env=release)
        assert run.returncode == 0, run.stdout
        assert f"task path: {release['ANSIBLE_COLLECTIONS_PATH']}/" in run.stdout
        host.sh(f"tar -cPf /root/released.tar {FILES} {RECORD}")
        yield host


@pytest.fixture
def host(set_up):
    """The service and the record are those of the release."""
    set_up.sh(f"{RESTORE}; systemctl reset-failed; systemctl enable --now berth-network")
    set_up.reach("outside", f"{HOST}:8080")
    return set_up


def write_record(host):
    host.apply(name="web", ports=[{"port": "8080:80", "allow_from": [OUTSIDE]}])
    assert '"format": 2' in host.read(RECORD)


def is_published(host):
    """After the running service has read the record again, which it does to replace its deleted rules."""
    host.sh("nft delete table ip berth")
    host.wait_for("nft list table ip berth")
    return host.ask("outside", f"{HOST}:8080", 20)[:1] == ["web"]


def test_the_released_service_drops_the_ports_of_a_newer_record(host):
    host.sh(f"""sed -i 's/"format": 1/"format": 2/' {RECORD}""")
    assert not is_published(host)


def test_a_task_updates_the_service_before_it_writes_a_record(host):
    before = host.sh(STARTED)
    assert not host.apply(name="web")["changed"]
    assert host.apply(name="web", protected=True, check=True)["changed"]
    assert host.sh(STARTED) == before
    write_record(host)
    assert is_published(host)
    updated = host.sh(STARTED)
    host.apply(name="web", protected=True)
    assert host.sh(STARTED) == updated != before


def test_the_released_service_never_publishes_a_port_with_allow_from(host):
    write_record(host)
    host.sh(f"cp {RECORD} /root/record; {RESTORE}; cp /root/record {RECORD}; systemctl start berth-network")
    assert not is_published(host)


def test_a_port_of_the_release_is_narrowed_by_the_first_task_that_names_it(host):
    host.sh("iptables -A INPUT -p tcp --dport 8080 -j DROP")
    try:
        assert host.findings() == ["port_too_wide"]
        assert host.attempt(name="web", ports=["8080:80"])["changed"]
        assert host.ask("outside", f"{HOST}:8080") == []
        assert host.findings() == ["port_blocked"]
    finally:
        host.sh("iptables -F INPUT")


def test_restoring_a_snapshot_updates_the_service(host):
    for state in ("present", "restored"):
        result = host.module("lxc_snapshot", {"containers": ["web"], "name": "first", "state": state})
        assert not result.get("failed"), result["msg"]
    assert "format 2" in host.read("/etc/systemd/system/berth-network.service")
    host.reach("outside", f"{HOST}:8080")
    assert is_published(host)


def test_a_stopped_service_is_updated_and_stays_stopped(host):
    host.sh("systemctl disable --now berth-network")
    host.apply(name="web", protected=True)
    assert "format 2" in host.read("/etc/systemd/system/berth-network.service")
    assert not host.succeeds("systemctl is-active berth-network || systemctl is-enabled berth-network")
    host.sh("systemctl start berth-network")
    assert is_published(host)


def test_an_update_that_was_killed_before_the_restart_is_finished(host):
    write_record(host)
    host.sh(f"tar -cPf /root/updated.tar {FILES}; {RESTORE}; systemctl start berth-network")
    host.sh("tar -xPf /root/updated.tar")
    write_record(host)
    assert is_published(host)


def test_no_record_is_written_if_the_update_fails(host):
    host.sh("mount --bind -o ro /usr/local/lib/berth /usr/local/lib/berth")
    try:
        host.refused("could not update berth-network.service.*Read-only", name="web", protected=True)
    finally:
        host.sh("umount /usr/local/lib/berth")


def test_the_release_does_not_put_its_service_back(host, release):
    write_record(host)
    run = host.playbook("berth.containers.provision", variables=VARIABLES, env=release)
    assert "berth-network.service has format 2" in " ".join(run.stdout.split()), run.stdout
    assert is_published(host)
