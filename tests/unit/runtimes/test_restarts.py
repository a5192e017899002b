"""What a rollback brings back, with stand-ins for the daemons."""

from types import SimpleNamespace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._changes import units
from ansible_collections.berth.containers.plugins.module_utils._driver.containers import restart_containers
from ansible_collections.berth.containers.plugins.module_utils._driver.model import DriverJournal, Plan, Request
from ansible_collections.berth.containers.plugins.module_utils._driver.stages import Switch
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._runtimes.clients.docker_api import DockerError
from support.driver_nodes import BOUND, FAILED, node, program


def host(root, running, bound):
    containerd, docker = ({} if name in running else FAILED for name in ("containerd", "docker"))
    docker = {**docker, **BOUND} if bound else docker
    return node(root=root, containerd=program(service=containerd), docker=program(service=docker))


@pytest.mark.parametrize(("bound", "restarted"), [(True, ["containerd", "docker"]), (False, ["containerd"])])
def test_a_rollback_starts_the_docker_that_containerd_took_down(tmp_path, monkeypatch, bound, restarted):
    running, refusals = {"containerd", "docker"}, [BerthError("containerd.service did not restart")]

    def control(_verb, unit, _timeout):
        if refusals:
            running.difference_update(["containerd", "docker"] if bound else ["containerd"])
            raise refusals.pop()
        running.add(unit.partition(".")[0])

    monkeypatch.setattr(units, "control", control)
    monkeypatch.setattr(units, "reload_if_stale", lambda *_arguments: None)
    monkeypatch.setattr(units, "active_dependants", lambda _units: [])
    monkeypatch.setattr(units, "await_health", lambda *_arguments, **_options: None)
    monkeypatch.setattr(Switch, "_observe", lambda _self: host(tmp_path, running, bound))
    plan = Plan(restarts=["containerd", "docker"])
    change = Switch(host(tmp_path, running, bound), Request("systemd"), DriverJournal.begin({}), plan)
    change.prepare()
    with pytest.raises(BerthError, match="did not restart"):
        change.apply()
    change.undo()
    assert (running, change.restarted) == ({"containerd", "docker"}, restarted)


@pytest.mark.parametrize("status", [404, 409])
@pytest.mark.parametrize(
    ("details", "failures"),
    [
        (None, []),
        ({"HostConfig": {"AutoRemove": True}, "State": {"Status": "exited"}}, []),
        ({"HostConfig": {"AutoRemove": False}, "State": {"Status": "removing"}}, []),
        ({"HostConfig": {"AutoRemove": False}, "State": {"Status": "exited"}}, ["refused"]),
    ],
)
def test_only_a_removed_container_may_stay_down(status, details, failures):
    def request(*_arguments):
        raise DockerError("refused", status)

    docker = SimpleNamespace(workloads=list, request=request, inspect=lambda _id: details)
    assert restart_containers(docker, ["1"], "systemd") == failures
