"""Hung daemons, full disks, lost connections, rival runs and other locales, on a host with real Docker."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import lab
import pytest
from guest.runtimes.probes import INFO, JOURNAL, SWITCH, container_driver, starts, switch
from lab import leaks, workloads

DAEMON_JSON = "/etc/docker/daemon.json"
OWNED = '{"labels": ["ort=Zürich"], "exec-opts": ["native.cgroupdriver=systemd"]}\n'
STATE = "/var/lib/berth"
LEAK = f"docker/{'a' * 64}"
EVERYTHING = {
    "berth_cleanup_kinds": ["lxc", "docker"], "berth_cleanup_containers": True, "berth_cleanup_min_age": 0,
    "berth_hosts": "all", "cgroup_driver_name": "cgroupfs", "cgroup_driver_allow_disruption": True,
}  # fmt: skip
GC = {"engines": ["docker"], "min_age": 0}
matrix = pytest.mark.matrix


@pytest.fixture(scope="module")
def booted():
    with lab.running("faults", "docker-bookworm") as guest:
        workloads.start_docker(guest)
        guest.module_command(SWITCH)  # copies the code before any two threads ask for it
        yield guest


@pytest.fixture
def host(booted):
    """Both daemons on systemd, with no container and no leak."""
    booted.write(DAEMON_JSON, OWNED)
    booted.sh(
        f"rm -rf {STATE} /run/systemd/system/docker.service.d /run/systemd/system/containerd.service.d /run/gate*\n"
        f"rmdir /sys/fs/cgroup/{LEAK} || true; systemctl daemon-reload; systemctl reset-failed docker containerd"
    )
    workloads.start_containerd(booted)
    booted.sh("systemctl restart docker; docker ps -aq | xargs -r docker rm -f")
    return booted


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result(timeout=900) for future in [pool.submit(call) for call in calls]]


def play(host, name, env=None, **variables):
    """The run, and what it published of the host."""
    env = {"ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_CALLBACK_RESULT_FORMAT": "json", **(env or {})}
    done = host.playbook(f"berth.containers.{name}", "-e", json.dumps({**EVERYTHING, **variables}), env=env)
    stats = json.loads(done.stdout.partition("RUN: ")[2].partition("\n")[0] or pytest.fail(done.stdout))
    return done, stats[f"berth_{name}"][host.name]


def litter(host, dead=1):
    leaks.make(host, LEAK)
    host.sh(f"for n in $(seq {dead}); do docker run --network none {workloads.BUSYBOX} true; done")


def is_clean(host):
    return not leaks.directories(host, LEAK) and not host.sh("docker ps -aq")


def configs(host):
    return host.read(DAEMON_JSON), host.read(workloads.CONTAINERD_CONFIG)


def drop_in(host, unit, text):
    host.write(f"/run/systemd/system/{unit}.service.d/test.conf", f"[Service]\n{text}\n")
    host.sh("systemctl daemon-reload")


def assert_switched(host, result):
    assert {each["live"] for each in result["components"].values()} == {"cgroupfs"}
    assert host.sh("docker info -f '{{.CgroupDriver}}'") == "cgroupfs"
    assert host.read(DAEMON_JSON) == OWNED.replace("systemd", "cgroupfs")
    assert host.sh(f"find /etc {STATE} -name '.berth-*'; test ! -e {JOURNAL}") == ""


def hung(host, unit):
    pid = int(host.sh(f"systemctl show --value --property=MainPID {unit}"))
    assert pid, f"{unit} is not running"
    return host.suspended(pid)


@contextmanager
def small_disk(host, folder):
    """A tmpfs with the folder's files. Gives a command that fills it, but for so many pages."""
    host.sh(f"mkdir -p {folder}; cd {folder}; mount -t tmpfs -o size=256k none {folder}; cp -a . {folder}")
    try:
        yield lambda pages: f"cat /dev/zero > {folder}/filler; truncate -s -{pages * 4}K {folder}/filler"
    finally:
        host.sh(f"umount -l {folder}")


@matrix
def test_a_docker_that_hangs(host):
    litter(host)
    before = configs(host), starts(host, "docker", "containerd")
    with hung(host, "docker"):
        (done, cleanup), info, refused, limits = together(
            lambda: play(host, "cleanup", berth_cleanup_containers=False),
            lambda: host.module(INFO),
            lambda: host.module(SWITCH, {"driver": "cgroupfs", "timeout": 10}),
            lambda: host.module("cgroup_limits_info", {"kinds": ["kubernetes"]}),
        )
    assert (done.returncode, cleanup["status"], cleanup["removed"]) == (0, "incomplete", [])
    assert "no answer within 30 s" in cleanup["problems"][0]
    assert (info["consistent"], "docker is running but does not answer" in info["problems"][0]) == (False, True)
    assert (refused["failed"], refused["changed"], "no answer within 10 s" in refused["msg"]) == (True, False, True)
    assert [(each["owner"], each["verdict"]) for each in limits["findings"]] == [("docker", "unknown")]
    assert (configs(host), starts(host, "docker", "containerd")) == before
    assert leaks.names(host.module("cgroup_cleanup", {"kinds": ["docker"]})["removed"]) == ["a" * 64]


@matrix
@pytest.mark.parametrize("unit", ["docker", "containerd"])
def test_the_playbooks_and_the_collector_while_a_daemon_hangs(host, unit):
    litter(host)
    before = configs(host), starts(host, "docker", "containerd")
    with hung(host, unit):
        audit, cleanup, (done, switched), collected = together(
            lambda: play(host, "audit")[1],
            lambda: play(host, "cleanup")[1],
            lambda: play(host, "switch_cgroup_driver"),
            lambda: host.module("container_gc", {**GC, "engines": ["kubernetes"]}),
        )
    silences = {each["source"] for each in audit["findings"] if "no answer within" in each["detail"]}
    assert (audit["status"] != "ok", silences >= {"drivers", "limits"}) == (True, True), audit
    assert (done.returncode, f"{unit} is running but does not answer" in switched["msg"]) == (2, True)
    assert (collected["changed"], collected.get("failed")) == (False, None)
    if unit == "docker":
        assert (cleanup["status"], len(cleanup["problems"])) == ("incomplete", 2)
        assert "no answer within 60 s" in collected["problems"][0]
    else:  # Docker needs containerd to remove a container only at times
        assert cleanup["status"] == "cleaned" or "no answer within" in cleanup["msg"], cleanup
    assert (configs(host), starts(host, "docker", "containerd")) == before
    assert play(host, "cleanup")[1]["status"] in ("cleaned", "ok")
    assert (is_clean(host), play(host, "audit")[1]["status"]) == (True, "ok")


@matrix
@pytest.mark.parametrize(
    ("unit", "hang", "message"),
    [
        ("docker", "ExecStartPre=/bin/sh -c '{} || sleep infinity'", "docker.service did not restart within 20 s"),
        ("docker", "ExecStartPost=/bin/sh -c '{} || kill -STOP $MAINPID'", "docker is running but does not answer"),
        (
            "containerd",
            "ExecStartPost=/bin/sh -c '{} || kill -STOP $MAINPID'",
            "containerd is running but does not answer",
        ),
    ],
    ids=["docker never starts", "docker starts and hangs", "containerd starts and hangs"],
)
def test_a_daemon_that_hangs_at_its_restart_is_rolled_back(host, unit, hang, message):
    before = configs(host)
    host.sh(f"docker run -d --network none --name web {workloads.BUSYBOX}")
    drop_in(host, unit, hang.format(f"grep -q =systemd {DAEMON_JSON}"))
    result = host.module(SWITCH, {"driver": "cgroupfs", "allow_disruption": True, "timeout": 20})
    assert (result["failed"], result["rolled_back"], result["consistent"]) == (True, True, True), result
    assert message in result["msg"]
    assert (configs(host), container_driver(host, "web")) == (before, "systemd")
    drop_in(host, unit, "")
    assert_switched(host, switch(host, "cgroupfs", allow_disruption=True))


@matrix
def test_a_daemon_that_hangs_in_the_rollback_too_is_left_to_the_next_run(host):
    before = configs(host)
    host.sh(f"docker run -d --network none --name web {workloads.BUSYBOX}")
    drop_in(host, "docker", "ExecStop=/bin/sh -c 'until test -e /run/gate; do sleep 0.1; done'\nTimeoutStopSec=0")
    result = host.module(SWITCH, {"driver": "cgroupfs", "allow_disruption": True, "timeout": 10})
    host.sh("touch /run/gate")
    assert (result["failed"], result["rolled_back"], configs(host)) == (True, False, before)
    assert "docker.service did not restart within 10 s" in result["msg"].partition("The rollback failed too")[2]
    result = switch(host, "cgroupfs", allow_disruption=True)
    assert (result["recovered"], container_driver(host, "web")) == ("undone", "cgroupfs")
    assert_switched(host, result)


def test_no_room_for_the_backups_or_the_journal(host):
    before = configs(host), starts(host, "docker", "containerd")
    with small_disk(host, STATE) as fill:
        for pages, file in enumerate(["config.toml", "daemon.json", "manifest.json", "journal.json"]):
            host.run(fill(pages))
            result = host.module(SWITCH, {"driver": "cgroupfs"})
            assert (result["failed"], result["changed"]) == (True, False)
            assert result["msg"].endswith(f"{file}: No space left on device. Nothing was changed")
            assert host.sh(f"find {STATE}/cgroup-driver -type f -printf %f") == "lock"
        assert (configs(host), starts(host, "docker", "containerd")) == before
        host.sh(f"rm {STATE}/filler")
        assert_switched(host, switch(host, "cgroupfs"))


@matrix
def test_no_room_for_a_config(host):
    before = configs(host), starts(host, "docker", "containerd")
    with small_disk(host, "/etc/docker") as fill:
        host.run(fill(0))
        result = host.module(SWITCH, {"driver": "cgroupfs"})
        assert (result["failed"], result["changed"], result["rolled_back"]) == (True, False, True)
        assert f"{DAEMON_JSON}: No space left on device" in result["msg"]
        assert (configs(host), starts(host, "docker", "containerd")) == before
        host.sh("rm /etc/docker/filler")
        assert_switched(host, switch(host, "cgroupfs"))


@matrix
def test_a_disk_that_fills_between_two_restarts(host):
    before = configs(host)
    with small_disk(host, STATE) as fill:
        drop_in(host, "containerd", f"ExecStartPre=/bin/sh -c '{fill(0)}'")
        result = host.module(SWITCH, {"driver": "cgroupfs"})
        assert "journal.json: No space left on device" in result["msg"]
        assert (result["rolled_back"], result["consistent"], configs(host)) == (True, True, before)
        drop_in(host, "containerd", "")
        host.sh(f"rm {STATE}/filler")
        assert_switched(host, switch(host, "cgroupfs"))


@matrix
def test_cleanup_and_audit_need_no_room_for_their_state(host):
    litter(host)
    with small_disk(host, STATE) as fill_state, small_disk(host, "/run/berth") as fill_locks:
        host.run(f"{fill_state(0)}; {fill_locks(0)}")
        assert play(host, "audit")[1]["summary"]["leaks"] == 1
        assert (play(host, "cleanup")[1]["status"], is_clean(host)) == ("cleaned", True)


@matrix
@pytest.mark.parametrize("pipelining", [True, False], ids=["pipe", "terminal"])
def test_ssh_cut_in_mid_switch(host, pipelining):
    host.sh(f"docker run -d --network none --name web {workloads.BUSYBOX}")
    drop_in(host, "docker", "ExecStartPre=/bin/sh -c 'touch /run/gate.in; until test -e /run/gate; do sleep 0.1; done'")
    with ThreadPoolExecutor() as pool:
        variables = json.dumps({**EVERYTHING, "ansible_pipelining": pipelining})
        first = pool.submit(host.playbook, "berth.containers.switch_cgroup_driver", "-e", variables)
        host.wait_for("test -e /run/gate.in", 300)
        host.disconnect()
        assert "unreachable=1" in first.result(timeout=300).stdout
    host.sh("touch /run/gate")
    host.wait_for(f"test ! -e {JOURNAL}")
    assert container_driver(host, "web") == "cgroupfs"
    done, outcome = play(host, "switch_cgroup_driver")
    assert (done.returncode, outcome["status"]) == (0, "ok")
    assert_switched(host, outcome)


@matrix
@pytest.mark.parametrize("name", ["cleanup", "audit"])
def test_ssh_cut_while_a_playbook_waits_for_docker(host, name):
    litter(host)
    with hung(host, "docker"), ThreadPoolExecutor() as pool:
        first = pool.submit(play, host, name)
        host.wait_for("test $(grep -c ' 02 .*/docker.sock$' /proc/net/unix) -gt 0")  # a connection, not yet accepted
        host.disconnect()
        assert first.result(timeout=300)[1]["status"] == "unreachable"
    assert play(host, "cleanup")[1]["status"] in ("cleaned", "ok")
    assert (is_clean(host), play(host, "audit")[1]["status"]) == (True, "ok")


@matrix
def test_a_playbook_that_comes_in_mid_switch_waits_for_the_other(host):
    gate = "echo in >> /run/gate.in; until test -e /run/gate; do sleep 0.1; done"
    drop_in(host, "docker", f"ExecStartPre=/bin/sh -c '{gate}'")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(play, host, "switch_cgroup_driver")
        host.wait_for("test -e /run/gate.in", 300)
        second = pool.submit(play, host, "switch_cgroup_driver")
        host.wait_for(f"test $(find /proc/[0-9]*/fd -lname {STATE}/cgroup-driver/lock | wc -l) = 2", 150)
        host.sh("touch /run/gate")
        outcomes = [run.result(timeout=300)[1] for run in (first, second)]
    assert ([each["status"] for each in outcomes], host.read("/run/gate.in")) == (["switched", "ok"], "in\n")
    assert_switched(host, outcomes[1])


@matrix
def test_two_cleanups_and_an_audit_at_once(host):
    litter(host, dead=12)
    leaks.make(host, *(f"lxc.monitor.job{number}x" for number in range(2000)))
    runs = together(lambda: play(host, "cleanup"), lambda: play(host, "cleanup"), lambda: play(host, "audit"))
    done, (one, other, audit) = zip(*runs, strict=True)
    assert [each.returncode for each in done] == [0, 0, 0], [each.stdout for each in done]
    assert one["summary"]["removed"] + other["summary"]["removed"] == 2001
    assert one["containers"]["summary"]["removed"] + other["containers"]["summary"]["removed"] == 12
    assert (one["problems"], other["problems"], audit["status"] in ("ok", "warning")) == ([], [], True)
    assert (is_clean(host), leaks.directories(host, "lxc.monitor.*")) == (True, set())


@pytest.fixture
def german(host):
    """The guests carry no locales and no translations, so this builds one, and wraps the tools that would have one."""
    latin1 = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(256))
    host.write("/srv/de/charmap", f"<code_set_name> ISO-8859-1\nCHARMAP\n{latin1}END CHARMAP\n")
    host.write("/srv/de/source", 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
    host.run("localedef -c -f /srv/de/charmap -i /srv/de/source /usr/lib/locale/de_DE.ISO-8859-1")
    for tool in ("systemctl", "journalctl"):
        refuse = '[ "$LC_ALL" = C ] || { echo "Fehler: Gebietsschema" >&2; exit 1; }'
        host.write(f"/srv/de/bin/{tool}", f'#!/bin/sh\n{refuse}\nexec /usr/bin/{tool} "$@"\n', 0o755)
    prefix = "env LC_ALL=de_DE.ISO-8859-1 LANGUAGE=de PATH=/srv/de/bin:$PATH"
    assert host.sh(f"{prefix} python3 -c 'import sys; print(sys.getfilesystemencoding())'") == "iso8859-1"
    return prefix


def test_a_locale_other_than_english(host, german):
    litter(host)
    host.sh("systemd-run -q --unit=quota -p CPUQuota=150% sleep infinity")
    for name in (INFO, "cgroup_limits_info"):
        assert host.module(name, prefix=german) == host.module(name)
    host.sh("systemctl stop quota")
    assert host.module("container_gc", GC, prefix=german)["summary"] == {"removed": 1, "kept": 0}
    assert host.module("cgroup_cleanup", {"kinds": ["docker"]}, prefix=german)["summary"]["removed"] == 1
    assert_switched(host, host.module(SWITCH, {"driver": "cgroupfs"}, prefix=german))


@matrix
def test_names_that_the_locale_would_spell_otherwise(host, german):
    leaks.make(host, "lxc.monitor.größe")
    assert not host.module("cgroup_cleanup", {"exclude": ["größe"]}, prefix=german)["changed"]
    assert leaks.names(host.module("cgroup_cleanup", prefix=german)["removed"]) == ["lxc.monitor.größe"]

    host.write("/srv/größe.json", OWNED)
    drop_in(host, "docker", "Environment=DOCKER_OPTS=--config-file=/srv/größe.json")
    assert host.module(SWITCH, {"driver": "cgroupfs"}, prefix=german)["components"]["docker"]["live"] == "cgroupfs"
    assert host.read("/srv/größe.json") == OWNED.replace("systemd", "cgroupfs")


@matrix
def test_the_playbooks_in_another_locale(host, german):
    litter(host)
    host.write("/srv/de/python", f'#!/bin/sh\nexec {german} /usr/bin/python3 "$@"\n', 0o755)
    options = {"ansible_python_interpreter": "/srv/de/python"}
    assert play(host, "audit", **options)[1]["summary"] == {"drivers": 0, "leaks": 1, "limits": 0, "lxc": 0}
    assert (play(host, "cleanup", **options)[1]["status"], is_clean(host)) == ("cleaned", True)


@matrix
def test_cleanup_is_incomplete_without_kubelet(host):
    leaks.make(host, "kubepods")
    done, found = play(host, "cleanup", berth_cleanup_kinds=["kubernetes"])
    host.sh("rmdir /sys/fs/cgroup/kubepods")
    assert (done.returncode, found["status"]) == (0, "incomplete")
    assert "no Kubernetes cgroup was removed: kubelet is not running" in done.stdout.partition("[Summarise]")[2]


@matrix
def test_an_old_tree_stays_while_kubelets_file_is_broken_or_newer_than_kubelet(host):
    """A script stands in for kubelet."""

    def cleanup():
        return host.module("cgroup_cleanup", {"kinds": ["kubernetes"]})

    start = "systemd-run -q -p Type=exec --unit=stand-in /srv/kubelet --config /srv/k.yaml --root-dir=/srv/k"
    host.write("/srv/kubelet", "#!/bin/sh\nsleep infinity\n", 0o755)
    host.write("/srv/k.yaml", "cgroupDriver: systemd\nnested:\n  cgroupDriver: cgroupfs\n")
    host.sh(f"mkdir -p /srv/k/pods; systemctl start kubepods.slice; {start}")
    leaks.make(host, "kubepods")
    try:
        host.sh("echo 'a: [' >> /srv/k.yaml")
        assert "/srv/k.yaml, line 4" in cleanup()["problems"][0]
        host.sh("sed -i '$d' /srv/k.yaml")
        assert cleanup()["removed"] == []
        host.sh("systemctl restart stand-in")
        assert leaks.names(cleanup()["removed"]) == ["kubepods"]
    finally:
        host.sh("systemctl stop stand-in kubepods.slice")


def test_only_a_tasks_max_that_someone_set_is_missed_for_a_user(booted):
    def verdicts():
        findings = booted.module("cgroup_limits_info", {"kinds": ["unit"]})["findings"]
        return [each["verdict"] for each in findings if each["owner"] == "user-7.slice"]

    booted.sh("systemd-run -q --slice=user-7.slice sleep infinity")
    assert booted.sh("systemctl show --value -p TasksMax user-7.slice").isdigit()
    has_pids = booted.succeeds("grep -qw pids /sys/fs/cgroup/cgroup.controllers")
    assert verdicts() == (["enforced"] if has_pids else [])
    booted.sh("systemctl set-property --runtime user-7.slice TasksMax=50")
    assert verdicts() == ["enforced" if has_pids else "unsupported"]
    booted.sh("systemctl stop user-7.slice")
