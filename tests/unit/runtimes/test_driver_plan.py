"""What a switch to systemd restarts and removes, or why it is refused."""

import builtins
import copy
import os
import socket
import subprocess
import time
from dataclasses import dataclass, field

import pytest
from ansible_collections.berth.containers.plugins.module_utils._driver.model import Draft, Obstacles, Request
from ansible_collections.berth.containers.plugins.module_utils._driver.plan import plan_switch, select
from ansible_collections.berth.containers.plugins.module_utils._driver.refusals import check_plan
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._runtimes.launch import Launch
from support.driver_nodes import BOUND, BY_HAND, FAILED, STOPPED, container, node, pod, program


@dataclass
class Row:
    node: object
    restarts: str = ""  # in order
    disturbs: str = ""  # the pods that are removed, then the containers that are restarted
    refusal: str = ""
    task: dict = field(default_factory=dict)
    due: tuple = ()
    obstacles: Obstacles = field(default_factory=Obstacles)
    edits_give: str = "systemd"


OLD, NEW = program(), program("systemd")
ALLOW = {"allow_disruption": True}
WITH_POD, WITH_CONTAINER = program(workloads=[pod("a/web")]), program(workloads=[container("db")])
ON_DOCKER = program(runtime_name="docker")
STOCK, GIVEN_A_DRIVER = program(client=True), program(client=True, config={"source": "config.toml"})
GPU = {"handlers": {"runc": "systemd", "nvidia": "cgroupfs"}}


def only(*names, **task):
    return {"components": names, **task}


PLANS = {
    "all is right": Row(node(containerd=NEW, docker=NEW, kubelet=NEW)),
    "all differ": Row(node(containerd=OLD, docker=OLD, kubelet=OLD), "containerd docker kubelet"),
    "only kubelet differs": Row(node(containerd=NEW, kubelet=OLD), "kubelet"),
    "kubelet restarts with its runtime": Row(node(containerd=OLD, kubelet=NEW), "containerd kubelet"),
    "a right file is put in force": Row(node(docker=program("systemd", live="cgroupfs")), "docker"),
    "a wrong file of a right daemon is only edited": Row(node(docker=program(live="systemd"))),
    "a stopped daemon stays stopped": Row(node(docker=program(service=STOPPED))),
    "a failed daemon is started with its new files": Row(node(docker=program(service=FAILED)), "docker"),
    "a failed daemon with right files is left": Row(node(docker=program("systemd", service=FAILED))),
    "a stopped kubelet stays stopped": Row(node(containerd=OLD, kubelet=program(service=STOPPED)), "containerd"),
    "a failed kubelet is started": Row(node(containerd=NEW, kubelet=program(service=FAILED)), "kubelet"),
    "kubelet is not restarted without its runtime": Row(node(containerd=program(service=STOPPED), kubelet=OLD)),
    "what an interrupted run stopped is started": Row(
        node(containerd=NEW, cri_docker=program(service=STOPPED), kubelet=program("systemd", service=STOPPED)),
        "cri-docker kubelet",
        due=("cri-docker", "kubelet"),
    ),
    "what is not named is left": Row(node(containerd=OLD, docker=OLD), "containerd", task=only("containerd")),
    "what is not named is left though it awaits a restart": Row(
        node(containerd=NEW, docker=program("systemd", live="cgroupfs")), task=only("containerd")
    ),
    "kubelet goes with a daemon that it is bound to": Row(
        node(containerd=NEW, docker=OLD, kubelet=program("systemd", service={"bound_to": {"docker.service"}})),
        "docker kubelet",
    ),
    "Docker goes with a containerd that it is bound to": Row(
        node(containerd=OLD, docker=program(service=BOUND, workloads=[container("db")])),
        "containerd docker",
        "db",
        task=only("containerd", **ALLOW),
    ),
    "Docker is switched beside a kubelet that does not use it": Row(
        node(containerd=WITH_POD, docker=OLD, kubelet=OLD), "docker", task=only("docker")
    ),
    "only pods of the old driver go": Row(
        node(containerd=program("systemd", workloads=[pod("a/old"), pod("a/new", "systemd")]), kubelet=NEW),
        "kubelet",
        "a/old",
        task=ALLOW,
    ),
    "a dead pod needs no permission": Row(
        node(containerd=program(workloads=[pod("a/done", running=False)]), kubelet=OLD), "containerd kubelet", "a/done"
    ),
    "a pod may be named": Row(
        node(containerd=WITH_POD, kubelet=OLD), "containerd kubelet", "a/web", task={"allowed_pods": ["a/*"]}
    ),
    "an excluded handler stays as it runs": Row(
        node(containerd=program("systemd", config=GPU, live_handlers=GPU["handlers"])),
        task={"exclude_handlers": ["nvidia"]},
    ),
    "every handler counts": Row(
        node(containerd=program("systemd", config=GPU, live_handlers=GPU["handlers"])), "containerd"
    ),
    "Docker's restart takes all of its pods, and cri-dockerd": Row(
        node(docker=program(workloads=[pod("a/web", "systemd")]), cri_docker=OLD, kubelet=ON_DOCKER),
        "docker cri-docker kubelet",
        "a/web",
        task=ALLOW,
    ),
    "cri-dockerd remembers the old driver": Row(
        node(
            docker=program("systemd", answer="cgroupfs"),
            cri_docker=OLD,
            kubelet=program("systemd", runtime_name="docker"),
        ),
        "cri-docker kubelet",
    ),
    "a container that live-restore kept in the old place": Row(
        node(docker=program("systemd", workloads=[container("old"), container("new", "systemd")])),
        disturbs="old",
        task=ALLOW,
    ),
    "a kubelet that follows its runtime need not be named": Row(
        node(containerd=OLD, kubelet=program(follows_runtime=True)), "containerd kubelet", task=only("containerd")
    ),
    "a CRI that nothing uses is left": Row(node(containerd=STOCK, docker=OLD), "docker"),
    "such a CRI is no reason for a restart": Row(node(containerd=GIVEN_A_DRIVER, docker=NEW)),
    "one that was given a driver goes along": Row(node(containerd=GIVEN_A_DRIVER, docker=OLD), "containerd docker"),
    "one that is named is switched": Row(node(containerd=STOCK, docker=NEW), "containerd", task=only("containerd")),
    "one that is required is switched": Row(
        node(containerd=STOCK, docker=NEW), "containerd", task={"require": ["containerd"]}
    ),
    "one with a pod is switched": Row(
        node(containerd=program(client=True, workloads=[pod("a")]), docker=NEW), "containerd"
    ),
    "one without Docker is switched": Row(node(containerd=STOCK), "containerd"),
    "offline names the daemons that run": Row(
        node(offline=True, containerd=program(service=STOPPED), docker=WITH_CONTAINER), "docker"
    ),
    "with no restart, nothing needs permission": Row(
        node(docker=WITH_CONTAINER), "docker", "db", task={"restart_services": False}
    ),
}
SILENT = program(service=BOUND, probe_error="docker is running but does not answer")
REFUSALS = {
    "a running container": Row(node(docker=WITH_CONTAINER), refusal="running here: container db"),
    "a running pod": Row(node(containerd=WITH_POD, kubelet=OLD), refusal="running here: pod a/web"),
    "allowed_pods allows no container": Row(
        node(docker=WITH_CONTAINER), refusal="container db", task={"allowed_pods": ["*"]}
    ),
    "no systemd": Row(node(has_systemd=False, docker=OLD), refusal="does not run on this host"),
    "offline under kubelet": Row(node(offline=True, containerd=OLD, kubelet=OLD), refusal="kubelet is running here"),
    "an absent component": Row(node(docker=OLD), refusal="kubelet is not installed", task=only("kubelet")),
    "a silent daemon": Row(node(docker=SILENT), refusal="^docker is running but does not answer"),
    "a silent Docker that is bound to containerd": Row(
        node(containerd=OLD, docker=SILENT),
        refusal="would restart docker, and docker is running",
        task=only("containerd"),
    ),
    "kubelet's runtime cannot be read": Row(
        node(containerd=program(config={"refusal": "line 3"}), kubelet=OLD), refusal="line 3", task=only("kubelet")
    ),
    "kubelet alone": Row(node(containerd=OLD, kubelet=OLD), refusal="name both", task=only("kubelet")),
    "kubelet alone, over a runtime that awaits its restart": Row(
        node(containerd=program("systemd", live="cgroupfs"), kubelet=OLD), refusal="name both", task=only("kubelet")
    ),
    "an edit without effect": Row(node(docker=OLD), refusal="cannot be edited safely", edits_give="cgroupfs"),
    "a daemon that systemd does not run": Row(node(docker=program(service=BY_HAND)), refusal="does not run as docker"),
    "a missing environment file": Row(
        node(docker=program(config={"launch": Launch("dockerd", "docker.service", missing=["/e"])})),
        refusal="would not start again.*/e is missing",
    ),
    "files that the daemon rejects": Row(
        node(docker=OLD),
        refusal="would not start again.*no such key",
        obstacles=Obstacles((), {"docker": "no such key"}),
    ),
    "a masked unit": Row(node(docker=program(service={"locked": True})), refusal="docker.service is masked"),
    "a file that cannot be written": Row(
        node(docker=OLD), refusal="/a cannot be written: why", obstacles=Obstacles(unwritable={"/a": "why"})
    ),
    "a container that would be lost": Row(
        node(docker=WITH_CONTAINER), refusal="are lost.*: db", obstacles=Obstacles(lost=["db"])
    ),
    "a cgroup-parent": Row(node(docker=OLD), refusal="cgroup-parent.*batch", obstacles=Obstacles(["batch"])),
    "a broken CNI": Row(
        node(containerd=WITH_POD, kubelet=OLD), refusal="CNI.*a/web", task=ALLOW, obstacles=Obstacles((), {}, ["a/web"])
    ),
    "the pods of an unknown kubelet": Row(node(docker=WITH_POD), refusal="cannot be switched with it.*a/web"),
}


def decide(row):
    request = Request("systemd", **row.task)
    selection = select(row.node, request)
    edited = {}
    for name in selection.names:
        config = copy.copy(row.node.components[name].config)
        if config.drivers(request.exclude_handlers) != {"systemd"}:
            kept = {name: driver for name, driver in config.handlers.items() if name in request.exclude_handlers}
            config.driver, config.handlers = row.edits_give, {**dict.fromkeys(config.handlers, row.edits_give), **kept}
            edited[name] = config
    plan = plan_switch(row.node, request, selection, Draft([], edited, []), row.due)
    check_plan(row.node, request, plan, row.obstacles)
    return plan


@pytest.mark.parametrize("row", PLANS.values(), ids=PLANS)
def test_plan(row):
    plan = decide(row)
    assert plan.restarts == row.restarts.split()
    assert [each.name for each in plan.pods + plan.containers] == row.disturbs.split()


@pytest.mark.parametrize("row", REFUSALS.values(), ids=REFUSALS)
def test_refusal(row):
    with pytest.raises(BerthError, match=row.refusal):
        decide(row)


@pytest.mark.parametrize(("containerd", "warns"), [(STOCK, True), (program("systemd", client=True), False)])
def test_a_cri_that_is_left_is_named_if_its_driver_differs(containerd, warns):
    warnings = decide(Row(node(containerd=containerd, docker=OLD))).warnings
    assert any("containerd is left alone" in each for each in warnings) == warns


def test_planning_does_no_io(monkeypatch):
    calls, refused = [], 0
    doors = {
        builtins: ["open"],
        os: ["open", "stat", "lstat", "access", "listdir", "scandir", "readlink", "uname"],
        socket: ["socket"],
        subprocess: ["Popen"],
        time: ["time", "monotonic"],
    }
    with monkeypatch.context() as patch:
        for module, names in doors.items():
            for name in names:
                patch.setattr(module, name, lambda *_arguments, name=name, **_options: calls.append(name))
        for row in (*PLANS.values(), *REFUSALS.values()):
            try:
                decide(row)
            except BerthError:
                refused += 1
    assert (calls, refused) == ([], len(REFUSALS))
