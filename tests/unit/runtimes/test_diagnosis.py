"""The code and the severity of each thing that can be wrong with a host's drivers."""

from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.berth.containers.plugins.module_utils._driver.diagnosis import report
from ansible_collections.berth.containers.plugins.module_utils._host.codes import DRIVERS
from ansible_collections.berth.containers.plugins.module_utils._runtimes.placement import PodProcess
from ansible_collections.berth.containers.plugins.module_utils._runtimes.services import failure_of
from ansible_collections.berth.containers.plugins.modules.runtime_cgroup_driver_info import RETURN
from support.driver_nodes import FAILED, STOPPED, container, node, pod, program

OLD, NEW = program(), program("systemd")
REMARK = program(config={"remarks": ["a table is ignored"]})
UNREADABLE = program(None, config={"refusal": "daemon.json, line 1"})
LOOPING = {**FAILED, "failure": "keeps exiting"}
SLICE_AS_ROOT = SimpleNamespace(not_applicable="", setting=lambda key: "/pods.slice" if key == "cgroupRoot" else "")
ROWS = {
    "all agree": (node(containerd=NEW, docker=OLD, kubelet=NEW), []),
    "a silent daemon": (node(docker=program(live=None, probe_error="no answer")), ["incomplete silent docker"]),
    "a remark": (node(containerd=REMARK), ["warning suspect_config containerd"]),
    "each keeps its own severity": (
        node(containerd=REMARK, docker=UNREADABLE),
        ["incomplete unreadable docker", "warning suspect_config containerd"],
    ),
    "no valid value": (node(docker=program(None, config={"invalid": ["x"]})), ["critical invalid_driver docker"]),
    "a file that is not in force": (node(docker=program(live="systemd")), ["critical restart_due docker"]),
    "CRI cannot load": (node(containerd=program(config={"faults": ["x"]})), ["critical cri_broken containerd"]),
    "CRI is off": (
        node(containerd=program(live=None, config={"not_applicable": "CRI is disabled"}), kubelet=OLD),
        ["critical cri_disabled containerd"],
    ),
    "handlers differ": (
        node(containerd=program(config={"handlers": {"runc": "cgroupfs", "crun": "systemd"}})),
        ["critical handler_mismatch containerd"],
    ),
    "kubelet differs": (
        node(containerd=OLD, kubelet=program("systemd", service=STOPPED)),
        ["critical driver_mismatch kubelet"],
    ),
    "kubelet differs in its files and as it runs": (
        node(containerd=program(workloads=[pod("a/web")]), kubelet=NEW),
        ["critical driver_mismatch kubelet"],
    ),
    "many handlers await one restart": (
        node(containerd=program(config={"handlers": dict.fromkeys(["runc", "a", "b"], "cgroupfs")}, live="systemd")),
        ["critical restart_due containerd"],
    ),
    "a unit keeps exiting": (node(containerd=OLD, kubelet=program(service=LOOPING)), ["critical failing kubelet"]),
    "a kubelet that waits to join": (node(kubelet=program(service=LOOPING, config={"not_applicable": "no file"})), []),
    "no runtime": (node(kubelet=OLD), ["critical no_runtime kubelet"]),
    "an unknown runtime": (node(kubelet=program(runtime_name="/run/x.sock")), ["incomplete unknown_driver kubelet"]),
    "kubelet shows no driver": (
        node(containerd=OLD, kubelet=program(live=None)),
        ["incomplete unknown_driver kubelet"],
    ),
    "a root that systemd cannot name": (
        node(containerd=NEW, kubelet=program("systemd", service=STOPPED, settings=SLICE_AS_ROOT)),
        ["critical invalid_cgroup kubelet"],
    ),
    "a container in the old place": (
        node(docker=program("systemd", workloads=[container("db")])),
        ["critical misplaced docker"],
    ),
    "a process in the old tree": (
        node(containerd=OLD, kubelet=program(processes=[PodProcess(7, "runc:[2:INIT]", "systemd")])),
        ["critical stray_process containerd"],
    ),
    "a process in the live tree": (
        node(containerd=OLD, kubelet=program(processes=[PodProcess(7, "pause", "cgroupfs")])),
        [],
    ),
    "a pod in the old place": (
        node(containerd=program("systemd", workloads=[pod("a/web")]), kubelet=NEW),
        ["critical misplaced containerd"],
    ),
}


@pytest.mark.parametrize(("host", "expected"), ROWS.values(), ids=ROWS)
def test_findings(host, expected):
    result = report(host)
    assert [f"{each['severity']} {each['code']} {each['subject']}" for each in result["findings"]] == expected
    assert result["problems"] == [each["reason"] for each in result["findings"]]
    assert result["consistent"] == all(each.startswith("warning") for each in expected)


def test_every_code_is_documented_and_has_a_row():
    documented = yaml.safe_load(RETURN)["findings"]["contains"]["code"]["choices"]
    assert set(documented) == set(DRIVERS) == {each.split()[1] for _host, found in ROWS.values() for each in found}


def test_one_cause_has_a_count():
    pods = [pod("a/web"), pod("a/db"), pod("a/done", running=False)]
    assert [each["count"] for each in report(node(containerd=program(workloads=pods), kubelet=NEW))["findings"]] == [2]


UNITS = {
    "it runs": ("ActiveState=active NRestarts=0", 1, False),
    "it starts": ("ActiveState=activating SubState=start NRestarts=0", 0, False),
    "it waits for its next start": ("ActiveState=activating SubState=auto-restart NRestarts=0", 0, True),
    "it is caught between two exits": ("ActiveState=active NRestarts=6", 1, True),
    "it has recovered": ("ActiveState=active NRestarts=6", 600, False),
    "it was stopped": ("ActiveState=inactive NRestarts=6", 0, False),
    "it failed as it was stopped": ("ActiveState=failed Restart=always NRestarts=0 Result=exit-code", 0, False),
    "systemd gave up": ("ActiveState=failed Restart=always NRestarts=5 Result=exit-code", 0, True),
    "it was started too often": ("ActiveState=failed Restart=always NRestarts=0 Result=start-limit-hit", 0, True),
    "it died": ("ActiveState=failed Restart=no NRestarts=0 Result=signal", 0, True),
}


@pytest.mark.parametrize(("state", "uptime", "fails"), UNITS.values(), ids=UNITS)
def test_which_units_are_failing(state, uptime, fails):
    assert bool(failure_of(dict(word.split("=") for word in state.split()), uptime)) == fails


def test_a_stray_process_is_named_with_its_pid():
    assert "runc:[2:INIT] (pid 7)" in report(ROWS["a process in the old tree"][0])["problems"][0]
