"""What a restart is refused for and what a rollback brings back, with stand-ins for the daemons."""

from types import SimpleNamespace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._changes.journal import Journal
from ansible_collections.berth.containers.plugins.module_utils._changes.tree import Tree
from ansible_collections.berth.containers.plugins.module_utils._driver import services
from ansible_collections.berth.containers.plugins.module_utils._driver.plan import Plan, Request
from ansible_collections.berth.containers.plugins.module_utils._driver.preconditions import check_plan
from ansible_collections.berth.containers.plugins.module_utils._driver.transaction import Transaction
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._runtimes.clients.docker_api import DockerError
from ansible_collections.berth.containers.plugins.module_utils._runtimes.config import Config
from ansible_collections.berth.containers.plugins.module_utils._runtimes.installation import Installation
from ansible_collections.berth.containers.plugins.module_utils._runtimes.launch import Launch
from ansible_collections.berth.containers.plugins.module_utils._runtimes.node import Component, Node, Service
from ansible_collections.berth.containers.plugins.module_utils._runtimes.workloads import (
    POD,
    Workload,
    revive_containers,
)

BOTH = Plan(["containerd"], [], [], restarts=["containerd", "docker"])


def host(root, running=("containerd", "docker"), bound=True):
    tree, components = Tree(str(root)), {}
    for name in ("containerd", "docker"):
        bound_to = frozenset(["containerd.service"] if bound and name == "docker" else [])
        service = Service(f"{name}.service", int(name in running), True, bound_to)
        components[name] = Component(Config(tree, Launch(name, service.unit)), service)
    return Node(Installation(tree, offline=False), components)


@pytest.mark.parametrize(("bound", "restarted"), [(True, ["containerd", "docker"]), (False, ["containerd"])])
def test_a_rollback_starts_the_docker_that_containerd_took_down(tmp_path, monkeypatch, bound, restarted):
    running, refusals = {"containerd", "docker"}, [BerthError("containerd.service did not restart")]

    def control(_verb, unit, _timeout):
        if refusals:
            running.difference_update(["containerd", "docker"] if bound else ["containerd"])
            raise refusals.pop()
        running.add(unit.partition(".")[0])

    monkeypatch.setattr(services, "control", control)
    monkeypatch.setattr(services, "reload_units", lambda *_arguments: None)
    monkeypatch.setattr(services, "await_health", lambda *_arguments, **_options: None)
    monkeypatch.setattr(Transaction, "_look", lambda _self: host(tmp_path, running, bound))
    node = host(tmp_path, bound=bound)
    transaction = Transaction(node, Request("systemd"), Journal.begin({}))
    transaction.prepare(BOTH)
    with pytest.raises(BerthError, match="did not restart"):
        transaction.apply(BOTH)
    transaction.undo()
    assert (running, transaction.restarted) == ({"containerd", "docker"}, restarted)


def test_docker_is_not_restarted_under_the_pods_of_an_unknown_kubelet(tmp_path):
    node = host(tmp_path)
    node.components["docker"].workloads = [Workload(POD, "default/web", "1", True, 0)]
    with pytest.raises(BerthError, match=r"cannot be switched with it.*default/web"):
        check_plan(node, Request("systemd"), BOTH)


def test_a_silent_docker_is_not_restarted_along_with_containerd(tmp_path):
    node = host(tmp_path)
    node.components["docker"].silence = "docker runs but does not answer"
    with pytest.raises(BerthError, match="would restart docker, and docker runs but does not answer"):
        check_plan(node, Request("systemd", components=["containerd"]), BOTH)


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

    docker = SimpleNamespace(containers=list, request=request, inspect=lambda _id: details)
    assert revive_containers(docker, ["1"], "systemd") == failures
