"""`audit` and `cleanup` as AWX runs them: the example project through ansible-runner, on a fleet with a host down."""

import html
import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import ansible_runner
import lab
import pytest
from lab import leaks
from lab.system import CHECKOUT

MARKUP = "<img src=x onerror=alert(1)>{{ 7 * 7 }}"
# systemd allows no markup in a unit's name but in this form, which is what systemd-escape makes of <b>&amp;
ESCAPED_UNIT = r"\x3cb\x3e\x26amp\x3b.service"
# Logins write to /var/log, /run/systemd, /run/user and a few files of their own.
SNAPSHOT = r"""
find /etc /var/lib /var/cache /srv /opt /usr/local /run \
    \( -path /run/systemd -o -path /run/user -o -path /run/log -o -path /run/utmp -o -path '/run/motd*' \
    -o -path /run/host \) -prune -o ! -type d -printf '%p %T@ %s %m\n' -o -printf '%p\n' | sort
find /sys/fs/cgroup -name user.slice -prune -o -type d -printf '%p %i\n' | sort
grep -s . /sys/fs/cgroup/lxc.*/cgroup.procs || true
journalctl -q _PID=1 | grep -c Reloading || true
"""


@dataclass
class Job:
    rc: int
    artifact: dict
    recap: dict
    output: str
    project: Path


@pytest.fixture(scope="module")
def fleet():
    with (
        lab.running("audit-sick", "lxc-bookworm") as sick,
        lab.running("audit-bare", "bare-bookworm") as bare,
        lab.running("audit-down", "bare-bookworm") as down,
    ):
        # Not a power-off: the lab's route to a guest is its init's process id, which another process could get.
        down.sh("systemctl stop ssh.socket ssh.service")
        down.disconnect()
        leaks.define(sick, "web", "job1", "job2")
        sick.write(f"/var/lib/lxc/{MARKUP}/config", "lxc.utsname = old\n")
        sick.sh("lxc-start -n web")
        for unit in (ESCAPED_UNIT, "<i>&lt;.service"):  # systemd-run escapes the second itself
            sick.sh(f"systemd-run -q --unit='{unit}' --description='{MARKUP}' -p AllowedCPUs=4000 sleep infinity")
        leaks.start_caller(sick, "driver")
        for name in ("job1", "job2"):
            leaks.order(sick, "driver", "start", name)
            leaks.order(sick, "driver", "stop", name)
        yield {"sick": sick, "bare": bare, "down": down}


@pytest.fixture
def launch(tmp_path):
    """Launches a job template of the example project, with its survey's defaults."""
    project = shutil.copytree(CHECKOUT / "examples/awx", tmp_path / "project")
    # Another ansible-core can be tried by naming the folder of its programs.
    programs = os.environ.get("BERTH_ANSIBLE_BIN", Path(sys.executable).parent)

    def run(name, guests, *, host_vars=None, options="", **answers):
        survey = json.loads((project / f"surveys/{name}.json").read_text())["spec"]
        # AWX drops a multiselect's default, which it stores as text and not as a list.
        defaults = {each["variable"]: each["default"] for each in survey if each["type"] != "multiselect"}
        hosts = {
            alias: {**guest.host_vars, "ansible_host": guest.name, **(host_vars or {}).get(alias, {})}
            for alias, guest in guests.items()
        }
        (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        done = ansible_runner.run(
            private_data_dir=str(tmp_path),
            playbook=f"{name}.yml",
            inventory=str(tmp_path / "hosts.json"),
            extravars={**defaults, **answers},
            envvars={
                "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".collections"),
                "PATH": f"{programs}:{os.environ['PATH']}",
            },
            cmdline=options,
            suppress_env_files=True,
        )
        (recap,) = (event["event_data"] for event in done.events if event["event"] == "playbook_on_stats")
        with done.stdout as output:
            return Job(done.rc, recap["artifact_data"].get(f"berth_{name}"), recap, output.read(), project)

    return run


def snapshot(fleet):
    return {(name, line) for name in ("sick", "bare") for line in fleet[name].sh(SNAPSHOT).splitlines()}


def found(entry, source):
    return {(each["title"], each["subject"]): each for each in entry["findings"] if each["source"] == source}


def test_audit_tells_of_every_host_and_changes_none(fleet, launch):
    before = snapshot(fleet)
    job = launch("audit", fleet, berth_audit_fail_on="never")
    # liblxc makes an empty folder for its locks whenever it is asked about a config.
    assert snapshot(fleet) ^ before <= {("sick", "/run/lxc/lock/berth")}
    assert (job.rc, job.recap["changed"]) == (0, {})

    sick, bare, down = (job.artifact[name] for name in fleet)
    assert (sick["status"], bare["status"], down["status"]) == ("critical", "ok", "unreachable")
    assert (bare["runs"], bare["summary"]) == ("no containers", {"drivers": 0, "leaks": 0, "limits": 0, "lxc": 0})
    assert (sick["summary"]["leaks"], sick["summary"]["lxc"], sick["runs"]) == (2, 1, "lxc (1 of 4 running)")
    assert set(found(sick, "leaks")) == {
        ("Leaked cgroups", "1 cgroup"),
        ("Leaked cgroup is pinned", "lxc.monitor.job2"),
    }
    assert "migrate_config" in found(sick, "lxc")["LXC config cannot be loaded", MARKUP]["cure"]
    units = {f"unit {ESCAPED_UNIT}", r"unit \x3ci\x3e\x26lt\x3b.service"}
    assert units <= {subject for _title, subject in found(sick, "limits")}
    assert all(each["cure"] for entry in job.artifact.values() for each in entry["findings"])
    assert "3 hosts (1 unreachable, 1 critical, 1 ok)" in job.output

    data = json.loads((job.project / "berth-audit/audit.json").read_text())
    assert data["hosts"] == [{"host": name, **job.artifact[name]} for name in ("down", "sick", "bare")]
    page = (job.project / "berth-audit/audit.html").read_text()
    assert html.escape(MARKUP) in page
    assert "<img" not in page
    assert units <= set(re.findall("<b>([^<]*)</b>", page))


@pytest.mark.matrix
def test_a_slice_in_check_mode_fails_just_the_hosts_asked_for_and_still_reports(fleet, launch):
    job = launch("audit", fleet, options="--check --limit sick,bare", berth_audit_report_dir="a b/c")
    assert (job.rc, job.recap["failures"], set(job.artifact)) == (2, {"sick": 1}, {"sick", "bare"})
    assert sorted(os.listdir(job.project / "a b/c")) == ["audit.html", "audit.json"]


def test_sources_that_fail_are_findings(fleet, launch):
    host_vars = {"sick": {"berth_audit_lxc_path": "relative"}, "bare": {"ansible_python_interpreter": "/no/python"}}
    job = launch("audit", fleet, host_vars=host_vars, berth_hosts="sick,bare", berth_audit_fail_on="never")
    sick, bare = job.artifact["sick"], job.artifact["bare"]
    assert (job.rc, sick["status"], bare["status"]) == (0, "incomplete", "incomplete")
    assert (sick["summary"]["lxc"], sick["summary"]["leaks"]) == (None, 2)
    assert "berth_audit_lxc_path" in found(sick, "lxc")["Source cannot be read", "lxc"]["detail"]
    assert ["/no/python" in each["detail"] for each in bare["findings"]] == [True] * 4


@pytest.mark.matrix
def test_the_artifact_survives_no_host_answering_and_a_folder_that_cannot_be_made(fleet, launch):
    job = launch("audit", fleet, berth_hosts="down", berth_audit_fail_on="never", berth_audit_report_dir="audit.yml/x")
    assert (job.rc, job.artifact["down"]["status"]) == (2, "unreachable")
    assert "audit.yml/x: Not a directory" in job.output


def test_a_misspelt_fail_on_is_refused_before_a_host_is_read(fleet, launch):
    job = launch("audit", fleet, berth_audit_fail_on="warnings")
    assert job.rc == 2
    assert "Did you mean 'warning'?" in job.output
    assert "Read the host" not in job.output


def test_cleanup_tells_of_every_host_and_is_the_cure_that_audit_names(fleet, launch):
    def statuses(job):
        return {name: entry["status"] for name, entry in job.artifact.items()}

    job = launch("cleanup", fleet, options="--check")
    assert statuses(job) == {"sick": "would_clean", "bare": "ok", "down": "unreachable"}
    assert (job.rc, job.recap["dark"]) == (4, {"down": 1})
    assert [bool(entry["msg"]) for entry in map(job.artifact.get, fleet)] == [False, False, True]

    cures = found(launch("audit", fleet, berth_hosts="sick").artifact["sick"], "leaks").values()
    words = [word for each in cures for word in shlex.split(each["cure"])]
    answers = dict(word.split("=") for word in words if "=" in word)
    assert answers.pop("berth_hosts") == "sick"
    job = launch("cleanup", fleet, **answers)
    assert statuses(job) == {"sick": "cleaned", "bare": "ok", "down": "unreachable"}
    assert [job.artifact[name]["summary"]["removed"] for name in ("sick", "bare")] == [2, 0]
    assert leaks.directories(fleet["sick"], "lxc.monitor.*") == {"/sys/fs/cgroup/lxc.monitor.web"}

    assert statuses(launch("cleanup", fleet, berth_hosts="down")) == {"down": "unreachable"}


@pytest.mark.matrix
def test_a_docker_that_waits_for_a_restart(launch):
    with lab.running("audit-docker", "docker-bookworm") as guest:
        guest.wait_for("docker info")
        guest.write("/etc/docker/daemon.json", '{"exec-opts": ["native.cgroupdriver=cgroupfs"]}')
        entry = launch("audit", {"docker": guest}).artifact["docker"]
    (finding,) = found(entry, "drivers").values()
    assert entry["status"] == "critical"
    assert "docker (systemd)" in entry["runs"]
    assert "configured for cgroupfs but runs with systemd" in finding["detail"]
    assert finding["cure"].startswith("Restart the daemon")
