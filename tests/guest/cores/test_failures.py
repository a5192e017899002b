"""What AWX sees of a failure in each playbook, and the private API of Ansible that the collection uses."""

import json
import os
from typing import NamedTuple

import ansible_runner
import lab
import pytest
from guest.cores.test_playbooks import programs_of
from lab.system import CHECKOUT
from support.lxc_host import QUICK, LxcHost

CORES = [pytest.param(name, marks=pytest.mark.matrix) for name in ("core-oldest", "core-newest")]
pytestmark = pytest.mark.parametrize("core", ["dev", *CORES])
MOVE = {"berth_move_container": "a", "berth_move_from": "up", "berth_move_to": "other", "berth_move_stop_timeout": 0}


class Failure(NamedTuple):
    playbook: str
    variables: dict
    action: str  # of the task that fails
    error: str


FAILURES = {
    "the host of provision": Failure(
        "provision", {"lxc_host_subnet": "10.0.3.0/33"}, "lxc_host_settings", "lxc_host_subnet '10.0.3.0/33' is not"
    ),
    "the containers of provision": Failure(
        "provision",
        {"lxc_container_defaults": {"templte": "busybox"}},
        "lxc_container_ext",
        "lxc_container_defaults: unknown key 'templte'. Did you mean 'template'?",
    ),
    "backup": Failure("backup", {"berth_backup_dest": "here"}, "lxc_backup", "berth_backup_dest 'here' must be"),
    "cleanup": Failure(
        "cleanup", {"berth_cleanup_pinned": "x"}, "cgroup_cleanup", "berth_cleanup_pinned: value of pinned must be"
    ),
    "move": Failure("move", {**MOVE, "berth_move_stop_timeout": "x"}, "_lxc_move", "berth_move_stop_timeout: 'x' is"),
    "driver": Failure(
        "switch_cgroup_driver", {"cgroup_driver_timeout": "x"}, "runtime_cgroup_driver", "cgroup_driver_timeout: 'x' is"
    ),
    "mode": Failure("switch_cgroup_mode", {"berth_cgroup_mode": "v3"}, "cgroup_mode", "berth_cgroup_mode: value of"),
}


@pytest.fixture(scope="module")
def guest():
    with lab.running("failures", "lxc-bookworm") as running:
        yield LxcHost(running)


@pytest.fixture
def launch(core, guest, tmp_path):
    """Runs a playbook as AWX does. `up` and `other` are both the guest, and no connection to `down` succeeds."""
    reached = {**guest.host_vars, "ansible_host": guest.name, "ansible_become": False}
    hosts = {"up": reached, "other": reached, "down": {"ansible_ssh_common_args": "-o ProxyCommand=false"}}
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    path = f"{programs_of(core)}:{os.environ['PATH']}"

    def run(playbook, **variables):
        done = ansible_runner.run(
            private_data_dir=str(tmp_path),
            playbook=f"berth.containers.{playbook}",
            inventory=str(tmp_path / "hosts.json"),
            extravars=variables,
            envvars={
                "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".collections"),
                "PATH": path,
                "ANSIBLE_CALLBACK_RESULT_FORMAT": "json",
            },
            suppress_env_files=True,
        )
        events = list(done.events)
        (recap,) = (event["event_data"] for event in events if event["event"] == "playbook_on_stats")
        return done.rc, recap["artifact_data"][f"berth_{playbook}"], events

    return run


def printers_of(error, events):
    """The kind and the action of each event whose output has the error."""
    printed = (event for event in events if error in " ".join(event.get("stdout", "").split()))
    return [(event["event"], event["event_data"].get("task_action", "").rpartition(".")[2]) for event in printed]


@pytest.mark.parametrize("failure", FAILURES.values(), ids=FAILURES)
def test_the_task_that_fails_is_a_failed_event_and_alone_prints_the_error(launch, failure):
    rc, stats, events = launch(failure.playbook, berth_hosts="up", **failure.variables)
    assert printers_of(failure.error, events) == [("runner_on_failed", failure.action)]
    assert (rc, stats["up"]["status"], failure.error in stats["up"]["msg"]) == (2, "failed", True)


def test_a_report_that_cannot_be_written_is_a_failed_event(launch, tmp_path):
    rc, stats, events = launch("audit", berth_hosts="down", berth_audit_report_dir=f"{tmp_path}/hosts.json/x")
    assert printers_of("Not a directory", events) == [("runner_on_failed", "audit_report")]
    assert (rc, stats["down"]["status"]) == (2, "unreachable")


@pytest.mark.parametrize("playbook", ["provision", "backup", "cleanup", "switch_cgroup_driver", "switch_cgroup_mode"])
def test_an_unreachable_host_is_published(launch, playbook):
    rc, stats, _events = launch(playbook, berth_hosts="down", berth_backup_dest="/srv/backups")
    assert (rc, stats["down"]["status"]) == (4, "unreachable")


def test_a_host_whose_variables_the_role_refuses_is_not_published_as_unreachable(launch):
    rc, stats, _events = launch("switch_cgroup_driver", berth_hosts="up", cgroup_driver_name="neither")
    assert (rc, stats["up"]["status"]) == (2, "failed")


def test_a_move_is_rolled_back_and_then_succeeds(launch, guest):
    """The files of a move go through ssh's `_build_command`. The variables' names need `_load_params`."""
    move = {**MOVE, "berth_move_lxc_path": "/srv/old", "berth_move_verify_timeout": 10}
    guest.apply(name="a", lxc_path="/srv/old", **QUICK)

    rc, stats, events = launch("move", **move, berth_move_verify_command="echo it bro''ke; false")
    assert printers_of("it broke", events) == [("runner_on_failed", "_lxc_move")]
    assert (rc, stats["up"]["status"]) == (2, "failed")
    assert (guest.sh("lxc-ls -P /srv/old --running").split(), guest.sh("lxc-ls")) == (["a"], "")

    rc, stats, _events = launch("move", **move, berth_move_remove_source=True)
    assert (rc, stats["up"]["status"]) == (0, "moved")
    assert (guest.sh("lxc-ls -P /srv/old"), guest.sh("lxc-ls --running").split()) == ("", ["a"])
    guest.sh("lxc-destroy -f -n a")
    guest.apply(name="a", lxc_path="/srv/old", state="absent")  # frees the name for the next ansible-core
