"""Real Docker and containerd in a container guest."""

from concurrent.futures import ThreadPoolExecutor

import lab
import pytest
from guest.runtimes.probes import (
    INFO,
    JOURNAL,
    OTHER,
    SWITCH,
    container_driver,
    killed_switch,
    new_container_driver,
    refusal,
    starts,
    switch,
)
from lab import workloads

DAEMON_JSON = "/etc/docker/daemon.json"
DROP_INS = "/etc/systemd/system/docker.service.d"
OWNED = '{\r\n\t"log-driver": "json-file",\r\n\t"exec-opts": ["native.cgroupdriver=systemd"]\r\n}'
ONLY_DOCKER = {"components": ["docker"]}


@pytest.fixture(scope="module", params=["docker-bookworm", pytest.param("docker-forky", marks=pytest.mark.matrix)])
def booted(request):
    with lab.running("driver", request.param) as guest:
        workloads.start_docker(guest)
        guest.sh("cp $(systemctl show --value -p FragmentPath docker) /root/docker.service")
        yield guest


@pytest.fixture
def host(booted):
    """Docker on its default, systemd, with no container."""
    booted.sh(
        f"rm -rf {DAEMON_JSON} {DROP_INS} /etc/default/docker /var/lib/berth /etc/containerd/conf.d\n"
        "cp /root/docker.service $(systemctl show --value -p FragmentPath docker)\n"
        "systemctl daemon-reload; systemctl reset-failed; systemctl reset-failed containerd"
    )
    workloads.start_containerd(booted)
    restart_docker(booted)
    booted.sh("docker ps -aq | xargs -r docker rm -f")
    return booted


def restart_docker(guest):
    guest.sh("systemctl daemon-reload; systemctl reset-failed docker || true; systemctl restart docker")


def run_container(guest, name, options=""):
    guest.sh(f"docker run -d --network none --name {name} {options} {workloads.BUSYBOX}")


def test_both_directions_keep_the_owners_file(host):
    host.write("/srv/daemon.json", OWNED, mode=0o640)
    host.sh(f"ln -s /srv/daemon.json {DAEMON_JSON}; chown 0:7 /srv/daemon.json")
    for driver in ("cgroupfs", "systemd"):
        before = starts(host, "docker", "containerd"), host.read(DAEMON_JSON)
        predicted = switch(host, driver, check=True)
        assert (starts(host, "docker", "containerd"), host.read(DAEMON_JSON)) == before
        result = switch(host, driver)
        assert (result["restarted"], result["consistent"]) == (["containerd", "docker"], True)
        assert all(predicted[key] == result[key] for key in ("changed", "diff", "files", "restarted"))
        assert new_container_driver(host) == driver
        assert host.read(DAEMON_JSON) == OWNED.replace("systemd", driver)
        assert host.read(f"{result['backup']}/files/srv/daemon.json") == before[1]
        settled = starts(host, "docker", "containerd")
        assert not switch(host, driver)["changed"]
        assert starts(host, "docker", "containerd") == settled
    assert host.sh(f"readlink {DAEMON_JSON}; stat -c '%a %g' /srv/daemon.json") == "/srv/daemon.json\n640 7"
    assert host.sh("stat -c %a /var/lib/berth/cgroup-driver") == "700"


def test_a_flag_in_the_vendors_unit_is_overridden(host):
    unit = host.sh("systemctl show --value -p FragmentPath docker")
    vendor = host.read(unit).replace("$DOCKER_OPTS", "\\\n  --exec-opt native.cgroupdriver=cgroupfs $DOCKER_OPTS")
    host.write(unit, vendor)
    restart_docker(host)
    for driver in ("systemd", "cgroupfs"):
        result = switch(host, driver, **ONLY_DOCKER)
        assert result["files"] == [f"{DROP_INS}/00-berth-cgroup-driver.conf"]
        assert new_container_driver(host) == driver
    assert host.read(unit) == vendor
    assert not host.succeeds(f"test -e {DAEMON_JSON}")


def test_a_flag_in_an_environment_file_is_edited_there(host):
    text = "# options\r\nDOCKER_OPTS=\"--label 'a=b c' \\\n --exec-opt=native.cgroupdriver='systemd'\"\r\n"
    host.write("/etc/default/docker", text)
    switch(host, "cgroupfs", **ONLY_DOCKER)
    assert host.read("/etc/default/docker") == text.replace("systemd", "cgroupfs")
    assert new_container_driver(host) == "cgroupfs"


def test_a_right_file_that_is_not_in_force_gets_its_restart(host):
    assert switch(host, "cgroupfs", restart_services=False, **ONLY_DOCKER)["restart_required"]
    again = switch(host, "cgroupfs", restart_services=False, **ONLY_DOCKER)
    assert (again["changed"], again["restart_required"]) == (False, True)
    info = host.module(INFO)
    docker = info["components"]["docker"]
    assert (docker["configured"], docker["live"], docker["source"]) == ("cgroupfs", "systemd", DAEMON_JSON)
    assert (info["consistent"], info["cgroup_mode"]) == (False, "v2")
    result = switch(host, "cgroupfs", **ONLY_DOCKER)
    assert (result["files"], result["restarted"]) == ([], ["docker"])
    assert new_container_driver(host) == "cgroupfs"


@pytest.mark.parametrize("daemon_json", ["{}", '{"live-restore": true}'])
def test_running_containers_need_permission_and_come_back(host, daemon_json):
    host.write(DAEMON_JSON, daemon_json)
    restart_docker(host)
    run_container(host, "plain")
    run_container(host, "always", "--restart always")
    assert "container plain, container always" in refusal(host, "cgroupfs")
    assert host.read(DAEMON_JSON) == daemon_json
    result = switch(host, "cgroupfs", allow_disruption=True, **ONLY_DOCKER)
    assert [container_driver(host, name) for name in ("plain", "always")] == ["cgroupfs"] * 2
    assert result["consistent"]


def test_a_stopped_docker_is_edited_and_not_started(host):
    host.sh("systemctl stop docker.service; systemctl is-active docker.socket")
    assert host.module(INFO)["components"]["docker"]["live"] is None
    result = switch(host, "cgroupfs", **ONLY_DOCKER)
    assert (result["files"], result["restarted"]) == ([DAEMON_JSON], [])
    assert not host.succeeds("systemctl is-active docker.service")


def test_a_docker_that_is_stopping_is_not_asked(host):
    host.write(f"{DROP_INS}/slow.conf", "[Service]\nExecStop=/bin/sh -c 'until rm /run/go; do sleep 1; done'\n")
    host.sh("systemctl daemon-reload; systemctl stop --no-block docker.service")
    try:
        assert "docker is being stopped" in refusal(host, "cgroupfs")
    finally:
        host.sh("touch /run/go; systemctl stop docker.service")


def test_a_daemon_that_refuses_is_rolled_back(host):
    host.write(DAEMON_JSON, OWNED)
    guard = f"! grep -q cgroupfs {DAEMON_JSON} || {{ echo no such driver here; exit 1; }}"
    host.write(f"{DROP_INS}/guard.conf", f"[Service]\nExecStartPre=/bin/sh -c '{guard}'\n")
    restart_docker(host)
    run_container(host, "web")
    containerd = host.read(workloads.CONTAINERD_CONFIG)
    result = host.module(SWITCH, {"driver": "cgroupfs", "allow_disruption": True})
    assert (result["failed"], result["rolled_back"], result["consistent"]) == (True, True, True), result
    assert "docker.service did not restart" in result["msg"]
    assert (host.read(DAEMON_JSON), host.read(workloads.CONTAINERD_CONFIG)) == (OWNED, containerd)
    assert result["components"]["containerd"]["live"] == container_driver(host, "web") == "systemd"
    assert not host.succeeds(f"test -e {JOURNAL}")


def test_units_that_were_stopped_along_with_docker_are_started_again_or_named(host):
    chat = f"ExecStart=/usr/bin/docker run --rm --network none --name chat {workloads.BUSYBOX}\n"
    idle = "ExecStart=/bin/sleep infinity\n"
    units = {
        "chat": ("Requires=docker.service", f"{chat}ExecStop=-/usr/bin/docker stop chat\nRestart=always\n"),
        r"bot\x2d1": ("BindsTo=chat.service", idle),
        "once": ("Requires=docker.service", f"ExecStartPre=/bin/mkdir /run/once\n{idle}"),
        "off": ("Requires=docker.service", idle),
    }
    for name, (needs, service) in units.items():
        text = f"[Unit]\n{needs}\nAfter={needs.partition('=')[2]}\n[Service]\n{service}"
        host.write(f"/run/systemd/system/{name}.service", text)
    host.write(f"{DROP_INS}/fail.conf", f"[Service]\nExecStartPre=/bin/sh -c '! grep -qs cgroupfs {DAEMON_JSON}'\n")
    host.sh(r"systemctl daemon-reload; systemctl start 'bot\x2d1' once")
    try:
        host.wait_for("docker exec chat true")
        result = host.module(SWITCH, {"driver": "cgroupfs", "allow_disruption": True, **ONLY_DOCKER})
        assert (result["failed"], result["rolled_back"]) == (True, True), result
        states = host.run(r"systemctl is-active chat 'bot\x2d1' off").stdout.split()
        assert states == ["active", "active", "inactive"]
        assert "were restored, but a unit that was active before the switch is down: once.service" in result["msg"]
        host.wait_for("docker exec chat true")
    finally:
        host.run("systemctl stop chat once; rmdir /run/once; cd /run/systemd/system; rm chat.* bot* once.* off.*")


@pytest.mark.matrix
def test_a_run_killed_at_each_step_is_finished_by_the_next(host):
    host.write(DAEMON_JSON, OWNED)
    run_container(host, "web")
    driver, steps = "cgroupfs", []
    while step := killed_switch(host, driver, len(steps) + 1):
        steps.append(step)
        result = switch(host, driver, allow_disruption=True)
        assert result["consistent"], step
        assert result["components"]["containerd"]["live"] == container_driver(host, "web") == driver, step
        assert host.sh(f"find /etc -name '.berth-*'; test ! -e {JOURNAL}") == ""
        driver = OTHER[driver]
    assert {f"write {DAEMON_JSON}", "restart containerd.service", "restart docker.service"} < set(steps)
    assert steps[-2].endswith("/start?")
    assert steps[-1] == f"remove {JOURNAL}"


@pytest.mark.parametrize(
    ("step", "victims", "refused"),
    [
        ((1, "/start"), "session", False),
        pytest.param((1, "/start"), "run", False, marks=pytest.mark.matrix),
        pytest.param((2, "restart docker"), "run", True, marks=pytest.mark.matrix),
    ],
)
def test_what_a_killed_run_stopped_comes_back_without_another_run(host, step, victims, refused):
    run_container(host, "web")
    if refused:
        host.write(f"{DROP_INS}/fail.conf", f"[Service]\nExecStartPre=/bin/sh -c '! grep -qs cgroupfs {DAEMON_JSON}'\n")
    earlier = int(host.sh("journalctl -q -t berth | wc -l"))
    assert killed_switch(host, "cgroupfs", *step, victims=victims, **ONLY_DOCKER)
    outcome = f"to cgroupfs was {'undone' if refused else 'finished'}"
    host.wait_for(f"journalctl -q -t berth | tail -n +{earlier + 1} | grep '{outcome}'")
    assert container_driver(host, "web") == ("systemd" if refused else "cgroupfs")
    host.wait_for(f"test ! -e {JOURNAL} && ! pgrep -f '^[a-z/]*python3 /tmp/killer'")


def test_a_killed_run_is_undone_by_one_that_wants_the_old_driver(host):
    run_container(host, "web")
    containerd = host.read(workloads.CONTAINERD_CONFIG)
    assert killed_switch(host, "cgroupfs", 1, "/start")
    assert switch(host, "systemd", check=True)["recovered"] == "undone"
    result = switch(host, "systemd")
    assert (result["recovered"], result["restarted"]) == ("undone", ["containerd", "docker"])
    assert not host.succeeds(f"test -e {DAEMON_JSON}")
    assert (host.read(workloads.CONTAINERD_CONFIG), container_driver(host, "web")) == (containerd, "systemd")


@pytest.mark.matrix
def test_two_runs_at_once_restart_each_service_once_and_in_order(host):
    """Docker is bound to containerd, as in some packages. A unit of that name stands in for cri-dockerd."""
    note = "[Service]\nExecStartPre=/bin/sh -c 'echo %N >> /run/started'\n"
    host.write(f"{DROP_INS}/bound.conf", f"[Unit]\nBindsTo=containerd.service\n{note}")
    host.write("/run/systemd/system/containerd.service.d/note.conf", note)
    host.write("/run/systemd/system/cri-docker.service", f"{note}ExecStart=/usr/local/bin/cri-dockerd\n")
    host.write("/usr/local/bin/cri-dockerd", "#!/bin/sh\nsleep infinity\n", mode=0o755)
    host.sh("systemctl daemon-reload; systemctl start cri-docker; rm /run/started")
    try:
        with ThreadPoolExecutor() as pool:
            results = list(pool.map(lambda _run: switch(host, "cgroupfs"), range(2)))
    finally:
        host.sh("systemctl stop cri-docker")
    assert sorted(result["changed"] for result in results) == [False, True]
    assert host.read("/run/started").split() == ["containerd", "docker", "cri-docker"]


def test_refusals_change_nothing(host):
    switch(host, "cgroupfs")
    before = starts(host, "docker", "containerd")
    host.sh(f"docker create --name batch --cgroup-parent /jobs {workloads.BUSYBOX}")
    assert "cgroup-parent of these containers: batch (/jobs)" in refusal(host, "systemd")
    host.sh("docker rm batch")
    assert "kubelet is not installed" in refusal(host, "systemd", components=["kubelet"])
    hidden = "unshare -m sh -c 'mount -t tmpfs none /run/systemd; exec \"$@\"' -"
    assert "systemd, which does not run on this host" in host.module(SWITCH, prefix=hidden)["msg"]
    good = host.read(workloads.CONTAINERD_CONFIG)
    host.write(workloads.CONTAINERD_CONFIG, f'disabled_plugins = ["zfs"]\n{good}')
    assert "containerd would not start again" in refusal(host, "systemd")
    assert starts(host, "docker", "containerd") == before
    assert "cgroupfs" in host.read(DAEMON_JSON)


CRI = 'plugins."io.containerd.grpc.v1.cri"'
RUNC = f"[{CRI}.containerd.runtimes.runc]\nruntime_type = 'io.containerd.runc.v2'\n"
ON = f"[{CRI}.containerd.runtimes.runc.options]\nSystemdCgroup = true\n"
IMPORTS = "version = 2\nimports = ['/etc/containerd/conf.d/*.toml']\n"


@pytest.mark.parametrize(
    ("main", "imported"),
    [
        pytest.param("", "", id="empty"),
        pytest.param(RUNC + ON, "", id="long names and no version"),
        pytest.param((RUNC + ON).replace(CRI, "plugins.cri"), "", id="version 1"),
        pytest.param(f"version = 2\n{ON}", "", id="options and no runtime_type"),
        pytest.param(f"version = 2\n[{CRI}]\nsystemd_cgroup = true\n", "", id="deprecated key"),
        pytest.param("version = 2\n" + RUNC.replace("runtimes.runc", "runtimes.nvidia"), "", id="only another handler"),
        pytest.param(IMPORTS + RUNC + ON, f"version = 2\n[{CRI}]\nsandbox_image = 'x'\n", id="import"),
        pytest.param(f"version = 2\n{RUNC}options = {{ systemdCgroup = true }}\n", "", id="inline, other case"),
    ],
)
def test_containerd_reads_its_files_as_predicted(booted, main, imported):
    booted.write(workloads.CONTAINERD_CONFIG, main)
    booted.write("/etc/containerd/conf.d/extra.toml", imported)
    booted.sh("systemctl reset-failed containerd; systemctl restart containerd")
    found = booted.module(INFO)
    containerd = found["components"]["containerd"]
    assert containerd["live"] == containerd["configured"] or (containerd["live"] is None and found["problems"])
    for driver in ("systemd", "cgroupfs"):
        handlers = switch(booted, driver, components=["containerd"])["components"]["containerd"]["handlers"]
        assert {handler["live"] for handler in handlers.values()} == {driver}
