"""What a switch leaves as it found it, and what it refuses in time, with real Docker and containerd."""

import json

import lab
import pytest
from guest.runtimes.probes import INFO, SWITCH, container_driver, killed_switch, refusal, starts, switch
from lab import workloads
from lab.workloads import BUSYBOX, CONTAINERD_CONFIG, KUBELET_CONFIG

DAEMON_JSON, UNITS = "/etc/docker/daemon.json", "/run/systemd/system"
DOCKER = {"components": ["docker"], "allow_disruption": True}
STATES = "docker inspect -f '{{.Name}} {{.State.Status}} {{json .HostConfig.RestartPolicy}}' always crashed paused"
matrix = pytest.mark.matrix


@pytest.fixture(scope="module", params=["docker-bookworm", pytest.param("docker-forky", marks=matrix)])
def booted(request):
    with lab.running("harm", request.param) as guest:
        workloads.start_docker(guest)
        guest.sh(f"cp {CONTAINERD_CONFIG} /root/stock.toml")
        yield guest


@pytest.fixture
def host(booted):
    """As the packages leave it."""
    booted.sh(
        "docker ps -aq | xargs -r docker rm -f; systemctl stop kubelet || true\n"
        f"rm -rf {DAEMON_JSON} {UNITS}/*.service.d {UNITS}/kubelet.* /var/lib/kubelet\n"
        f"cp /root/stock.toml {CONTAINERD_CONFIG}\n"
        "systemctl daemon-reload; systemctl reset-failed docker containerd; systemctl restart containerd docker"
    )
    return booted


def containers_in_every_state(host):
    """What must hold afterwards too."""
    run = "docker run -d --network none --name"
    host.sh(
        f"{run} always --restart always {BUSYBOX}; docker stop always\n"
        f"{run} crashed --restart on-failure:7 {BUSYBOX}; docker kill crashed\n"
        f"{run} paused {BUSYBOX}; docker pause paused; {run} job --rm {BUSYBOX}"
    )
    return host.sh(STATES), host.sh("docker inspect -f '{{.State.StartedAt}}' always crashed")


def assert_as_found(host, found):
    assert (host.sh(STATES), host.sh("docker inspect -f '{{.State.StartedAt}}' always crashed")) == found


def fail_under(host, unit, condition):
    host.write(f"{UNITS}/{unit}.service.d/fail.conf", f"[Service]\nExecStartPre=/bin/sh -c '! {condition}'\n")
    host.sh("systemctl daemon-reload")


@pytest.mark.parametrize("live_restore", [False, pytest.param(True, marks=matrix)])
def test_containers_are_given_back_as_they_were_found(host, live_restore):
    host.write(DAEMON_JSON, json.dumps({"live-restore": live_restore}))
    host.sh("systemctl reload docker")
    host.wait_for(f"docker info -f '{{{{.LiveRestoreEnabled}}}}' | grep {json.dumps(live_restore)}")
    survives = live_restore and not host.sh("docker info -f '{{.ServerVersion}}'").startswith("20.")
    found, lost = containers_in_every_state(host), [] if survives else ["job"]
    assert ("removes --rm containers" in refusal(host, "cgroupfs")) == bool(lost)
    for check in (True, False):
        result = switch(host, "cgroupfs", check=check, **DOCKER)
        assert result["lost"] == [each["name"] for each in result["disrupted"] if each.get("lost")] == lost
        assert [each.rpartition(": ")[2] for each in result["warnings"]] == lost
    assert_as_found(host, found)
    assert (container_driver(host, "paused"), host.succeeds("docker inspect job")) == ("cgroupfs", not lost)


@matrix
def test_a_rollback_gives_them_back_too(host):
    found = containers_in_every_state(host)
    fail_under(host, "docker", f"grep -qs cgroupfs {DAEMON_JSON}")
    result = host.module(SWITCH, {"driver": "cgroupfs", **DOCKER})
    assert (result["rolled_back"], result["lost"]) == (True, ["job"])
    assert "removes --rm containers when it stops: job" in result["msg"]
    assert_as_found(host, found)


@matrix
@pytest.mark.parametrize(
    ("step", "driver", "recovered"), [("/pause", "cgroupfs", "finished"), ("remove .*journal", "systemd", "undone")]
)
def test_the_run_after_a_killed_one_gives_them_back(host, step, driver, recovered):
    found = containers_in_every_state(host)
    assert killed_switch(host, "cgroupfs", 1, step, **DOCKER)
    assert switch(host, driver, **DOCKER)["recovered"] == recovered
    assert_as_found(host, found)


def test_a_containerd_that_only_serves_docker_keeps_running(host):
    before = starts(host, "docker", "containerd"), host.read(CONTAINERD_CONFIG)
    result = host.module(SWITCH)
    assert (result["changed"], result["consistent"]) == (False, True)
    assert (starts(host, "docker", "containerd"), host.read(CONTAINERD_CONFIG)) == before
    assert switch(host, "systemd", components=["containerd"])["components"]["containerd"]["live"] == "systemd"


def test_what_cannot_be_written_or_restarted_is_refused_in_check_mode_too(host):
    host.write(DAEMON_JSON, "{}")
    before = starts(host, "docker")
    read_only = "mkdir -p {0}; mount --bind -o ro {0} {0}"
    obstacles = {
        "/etc/docker is on a read-only file system": read_only.format("/etc/docker"),
        "journal.json cannot be written": read_only.format("/var/lib/berth"),
        "is a mount point": f"mount --bind {DAEMON_JSON} {DAEMON_JSON}",
    }
    for said, mount in obstacles.items():
        for check in (True, False):
            prefix = f"unshare -m sh -c '{mount}; exec \"$@\"' -"
            result = host.module(SWITCH, {"driver": "cgroupfs"}, check=check, prefix=prefix)
            assert (result["failed"], result["changed"], said in result["msg"]) == (True, False, True), result
    host.write(f"{UNITS}/docker.service.d/keep.conf", "[Unit]\nRefuseManualStop=yes\n")
    host.sh("systemctl daemon-reload")
    assert "refuses a manual start or stop" in refusal(host, "cgroupfs")
    assert (starts(host, "docker"), host.read(DAEMON_JSON)) == (before, "{}")


def test_enable_cri(host):
    off = 'disabled_plugins = ["cri"]\n'
    host.write(CONTAINERD_CONFIG, off)
    host.sh("systemctl restart containerd")
    assert not switch(host, "systemd")["changed"]
    fail_under(host, "docker", f"grep -qs cgroupfs {DAEMON_JSON}")
    result = host.module(SWITCH, {"driver": "cgroupfs", "enable_cri": True})
    assert (result["rolled_back"], host.read(CONTAINERD_CONFIG)) == (True, off), result
    serves_cri = "ctr plugins ls | grep -E 'grpc.v1 +cri .* ok'"
    assert not host.succeeds(serves_cri)
    result = switch(host, "systemd", enable_cri=True)
    assert (result["restarted"], result["components"]["containerd"]["live"]) == (["containerd"], "systemd")
    assert (host.succeeds(serves_cri), switch(host, "systemd", enable_cri=True)["changed"]) == (True, False)


def test_a_kubelet_that_keeps_exiting_is_a_finding(host):
    """A script stands in for kubelet."""

    def failing():
        return [each["reason"].split()[0] for each in host.module(INFO)["findings"] if each["code"] == "failing"]

    host.write("/srv/kubelet", "#!/bin/sh\nsleep 0.5; exit 1\n", 0o755)
    service = f"ExecStart=/srv/kubelet --config={KUBELET_CONFIG}\nRestart=always\nRestartSec=0.5\n"
    host.write(f"{UNITS}/kubelet.service", f"[Unit]\nStartLimitIntervalSec=0\n[Service]\n{service}")
    host.sh("systemctl daemon-reload; systemctl start kubelet")
    host.wait_for("test $(systemctl show --value -p NRestarts kubelet) -ge 2")
    assert failing() == []  # it waits to join
    host.write(KUBELET_CONFIG, "kind: KubeletConfiguration\n")
    assert failing() == ["kubelet.service"]
    host.sh("systemctl stop kubelet")
    assert failing() == []
