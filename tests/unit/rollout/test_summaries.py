import pytest
from ansible_collections.berth.containers.plugins.filter.cleanup_summary import cleanup_summary
from ansible_collections.berth.containers.plugins.filter.provision_summary import provision_summary
from ansible_collections.berth.containers.plugins.filter.rollout_outcome import rollout_outcome
from ansible_collections.berth.containers.plugins.filter.switch_summary import switch_summary
from rollout_samples import SKIPPED

COUNTS = {"removed": 1, "moved": 0, "pinned": 1, "kept": 2, "dying": 3}
PINNED = {"name": "lxc.monitor.b", "processes": [{"name": "sh", "pid": 7, "unit": None, "reason": "it starts one"}]}
DOUBT = {"name": "lxc.payload.c", "doubt": True, "reason": "it is starting"}
CLEANED = {
    "changed": True,
    "summary": COUNTS,
    "removed": [{"name": "lxc.monitor.a"}],
    "pinned": [PINNED],
    "kept": [DOUBT, {"name": "lxc.payload.d", "doubt": False}],
    "problems": [],
}


def container(name, state="running", ips=(), restart_required=False, **more):
    return {"name": name, "state": state, "ips": list(ips), "restart_required": restart_required, **more}


def test_provision():
    containers = [
        container("web", ips=["10.0.3.2", "fc00::2"]),
        container("db", restart_required=True),
        container("job", "stopped", failed=True),
    ]
    assert provision_summary({"containers": {"containers": containers}, "failure": {"msg": "job: no"}}) == {
        "published": {
            "status": "failed",
            "msg": "job: no",
            "containers": {"web": "running", "db": "running", "job": "stopped"},
            "addresses": {"web": ["10.0.3.2", "fc00::2"], "db": [], "job": []},
            "restart_required": ["db"],
            "unlisted": [],
        },
        "lines": [
            "web                  running  10.0.3.2 fc00::2",
            "db                   running  - (restart required)",
            "job                  stopped  - (failed)",
        ],
    }


@pytest.mark.parametrize(
    ("results", "status", "message"),
    [
        ({"host": {"changed": False}, "installed": False}, "ok", ""),
        ({"host": {"changed": True}}, "changed", ""),
        ({"containers": {"changed": True}}, "changed", ""),
        ({"installed": True}, "changed", ""),
        ({"installed": True, "failure": {"failed": True}}, "failed", "see the failed task"),
    ],
)
def test_the_status_of_provision(results, status, message):
    found = provision_summary(results)
    assert (found["published"]["status"], found["published"]["msg"]) == (status, message)
    assert found["lines"] == ["No containers."]


def test_cleanup():
    collected = {"summary": {"removed": 101, "kept": 4}, "removed": [{"id": "e"}] * 101, "problems": ["no kubelet"]}
    assert cleanup_summary({"cgroups": CLEANED, "containers": collected}, check_mode=False) == {
        "published": {
            "status": "incomplete",
            "msg": "",
            "problems": ["no kubelet"],
            "summary": COUNTS,
            "removed": ["lxc.monitor.a"],
            "pinned": [PINNED],
            "doubts": [DOUBT],
            "containers": {**collected, "removed": [{"id": "e"}] * 100},
        },
        "lines": [
            "incomplete: 1 removed, 0 moved, 1 pinned, 2 kept, 3 dying",
            "lxc.monitor.b is pinned by sh (pid 7, unit unknown): it starts one",
            "lxc.payload.c is kept: it is starting",
            "containers: 101 removed, 4 kept",
            "no kubelet",
        ],
    }


@pytest.mark.parametrize(
    ("cgroups", "containers", "check_mode", "status"),
    [
        ({"summary": COUNTS}, SKIPPED, False, "ok"),
        (CLEANED, SKIPPED, False, "cleaned"),
        ({"summary": COUNTS}, {"changed": True}, True, "would_clean"),
        ({**CLEANED, "problems": ["silent"]}, SKIPPED, True, "incomplete"),
        ({**CLEANED, "problems": ["silent"]}, {"failed": True, "msg": "no"}, False, "failed"),
    ],
)
def test_the_status_of_cleanup(cgroups, containers, check_mode, status):
    found = cleanup_summary({"cgroups": cgroups, "containers": containers}, check_mode=check_mode)
    assert found["published"]["status"] == status


def test_a_message_of_two_lines_is_two_lines():
    found = cleanup_summary({"cgroups": {"failed": True, "msg": "one\ntwo"}}, check_mode=False)
    assert found["lines"] == ["failed: one", "two"]


def test_a_switch():
    components = {
        "containerd": {"not_applicable": "CRI is disabled"},
        "docker": {"not_applicable": None, "live": None, "configured": "systemd", "source": "default"},
    }
    switched = {
        **rollout_outcome({"host": "a"}, "opened"),
        "status": "switched",
        "components": components,
        "restarted": ["docker"],
        "disrupted": [{"name": "web"}],
        "problems": ["odd"],
    }
    failed = {**switched, "host": "b", "status": "failed", "msg": "no", "components": {}, "problems": []}
    assert switch_summary([switched, failed]) == {
        "published": {"a": switched, "b": failed},
        "lines": [
            "switched",
            "docker: systemd (default)",
            "restarts: docker; running pods and containers affected: 1",
            "problem: odd",
            "failed: no",
        ],
    }
