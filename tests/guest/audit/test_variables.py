"""The playbooks' variables, as YAML, a survey or -e delivers them."""

import json

import lab
import pytest
from lab import workloads
from lab.system import CHECKOUT
from support.controller import tasks_that_print

# How the variable arrives -> the words on the command line.
FORMS = {
    "commas": ["-e", 'berth_cleanup_exclude="db, cache"'],
    "lines": ["-e", json.dumps({"berth_cleanup_exclude": "db\ncache"})],
    "json": ["-e", """berth_cleanup_exclude='["db", "cache"]'"""],
}
SURVEY = {"berth_cleanup_kinds": "lxc\ndocker", "berth_cleanup_engines": "docker\n", "berth_cleanup_containers": "true"}
QUICK_OR_MATRIX = [pytest.param(form, marks=[] if form == "commas" else pytest.mark.matrix) for form in FORMS]


@pytest.fixture(scope="module")
def host():
    with lab.running("variables", "docker-bookworm") as guest:
        workloads.start_docker(guest)
        for name in ("db", "cache"):
            guest.sh(f"docker run --network none --name {name} {workloads.BUSYBOX} true")
        yield guest


def leak(host):
    host.sh("cd /sys/fs/cgroup; mkdir -p lxc.monitor.db lxc.monitor.cache lxc.monitor.job")


@pytest.mark.parametrize("form", QUICK_OR_MATRIX)
def test_cleanup_spares_every_name_of_the_list(host, form):
    leak(host)
    host.sh(f"docker run --network none --name job {workloads.BUSYBOX} true")
    done = host.playbook("berth.containers.cleanup", *FORMS[form], variables={**SURVEY, "berth_cleanup_min_age": "0s"})
    assert done.returncode == 0, done.stdout
    assert host.sh("docker ps -a --format '{{.Names}}'").split() == ["cache", "db"]
    assert host.sh("cd /sys/fs/cgroup; echo lxc.monitor.*") == "lxc.monitor.cache lxc.monitor.db"
    assert "looked at  the cgroups of lxc, docker;" in done.stdout


@pytest.mark.matrix
@pytest.mark.parametrize("form", FORMS)
def test_the_audit_counts_no_excluded_leak(host, form, tmp_path):
    leak(host)
    done = host.playbook("berth.containers.audit", *FORMS[form], variables={"berth_audit_report_dir": str(tmp_path)})
    assert done.returncode == 0, done.stdout
    assert json.loads((tmp_path / "audit.json").read_text())["hosts"][0]["summary"]["leaks"] == 1


def test_a_refusal_is_shown_once_and_names_the_variable(host):
    leak(host)
    done = host.playbook("berth.containers.cleanup", variables={**SURVEY, "berth_cleanup_exclude": "db cache"})
    printers = tasks_that_print("berth_cleanup_exclude: 'db cache' cannot be a name", done.stdout)
    assert (done.returncode, printers) == (2, ["Remove the cgroups of dead containers"]), done.stdout
    assert host.succeeds("test -d /sys/fs/cgroup/lxc.monitor.job && docker inspect db cache")


TAKE_HOSTS = sorted(path.stem for path in CHECKOUT.glob("playbooks/*.yml") if "berth_hosts" in path.read_text())


@pytest.mark.matrix
@pytest.mark.parametrize("playbook", TAKE_HOSTS)
def test_a_misspelt_pattern_fails_and_an_empty_group_does_not(host, playbook):
    misspelt = host.playbook(f"berth.containers.{playbook}", "-e", "berth_hosts=wrokers")
    assert (misspelt.returncode != 0, "matches 'wrokers'" in misspelt.stdout) == (True, True), misspelt.stdout
    empty = host.playbook(f"berth.containers.{playbook}", "-e", "berth_hosts=ungrouped")
    assert empty.returncode == 0, empty.stdout
