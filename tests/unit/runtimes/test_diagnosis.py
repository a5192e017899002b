"""The code and the severity of each thing that can be wrong with a host's drivers."""

import pytest
import yaml
from ansible_collections.berth.containers.plugins.module_utils._driver.diagnosis import report
from ansible_collections.berth.containers.plugins.module_utils._runtimes.findings import SEVERITIES
from ansible_collections.berth.containers.plugins.modules.runtime_cgroup_driver_info import RETURN
from driver_nodes import STOPPED, container, node, pod, program

OLD, NEW = program(), program("systemd")
REMARK = program(config={"remarks": ["a table is ignored"]})
UNREADABLE = program(None, config={"refusal": "daemon.json, line 1"})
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
    "a container in the old place": (
        node(docker=program("systemd", workloads=[container("db")])),
        ["critical misplaced docker"],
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
    assert set(documented) == set(SEVERITIES) == {each.split()[1] for _host, found in ROWS.values() for each in found}
