import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.berth.containers.plugins.filter._rollout import FilterModule
from ansible_collections.berth.containers.plugins.plugin_utils._rollout.progress import read_progress
from ansible_collections.berth.containers.plugins.plugin_utils._rollout.turn import plan_turn
from support.rollout_samples import SKIPPED, cluster, plan, settings

rollout = FilterModule().filters()["_rollout"]
WAITS = "not_reached"
OPENED = rollout("a", "opened")


def outcomes(**statuses):
    """A host named cp… is of the control plane, and one named docker is in no cluster."""
    return [
        {
            "host": host,
            "node": host.upper(),
            "status": status,
            "control_plane": host[:2] == "cp",
            "agrees": host != "docker",
        }
        for host, status in statuses.items()
    ]


def planned(result, found, check_mode=False):
    turn = plan_turn({"plan": result, "cluster": found}, settings())
    return rollout(OPENED, "planned", results={"plan": result}, turn=turn, check_mode=check_mode)


ROWS = {
    "the control plane goes first and singly": (
        outcomes(a=WAITS, cp1=WAITS, b=WAITS, c=WAITS, cp2=WAITS),
        {"serial": 2},
        {"batches": [["cp1"], ["cp2"], ["a", "b"], ["c"]], "broken": []},
    ),
    "only hosts that wait have a turn": (
        outcomes(a="ok", b=WAITS, c="switched", d="would_switch"),
        {},
        {"batches": [["b"]]},
    ),
    "a failure stops all": (outcomes(a=WAITS, b="failed"), {}, {"batches": [], "broken": ["b"], "kubeadm_host": ""}),
    "so does a lost host": (outcomes(a=WAITS, b="unreachable"), {}, {"batches": [], "broken": ["b"]}),
    "the last cluster node sees to kubeadm": (
        outcomes(a="ok", b="switched", docker="ok"),
        {},
        {"kubeadm_host": "b", "switched_nodes": ["A", "B"]},
    ),
    "unless told not to": (outcomes(a="ok"), {"update_kubeadm_config": False}, {"kubeadm_host": ""}),
    "or there is no cluster": (outcomes(docker="ok"), {}, {"kubeadm_host": ""}),
}


@pytest.mark.parametrize(("records", "variables", "decided"), ROWS.values(), ids=ROWS)
def test_progress(records, variables, decided):
    progress = read_progress(records, settings(**variables))
    assert {name: progress[name] for name in decided} == decided


@pytest.mark.parametrize(
    ("outcome", "status"),
    [
        (OPENED, "unreachable"),
        (planned(plan(), cluster()), "not_reached"),
        (planned(plan(), cluster(), check_mode=True), "would_switch"),
        (planned(plan(files=[], restarted=[]), SKIPPED), "ok"),
        (rollout(planned(plan(), cluster()), "started"), "unreachable"),
    ],
)
def test_a_status(outcome, status):
    assert outcome["status"] == status


def test_a_switch_replaces_the_plan_and_keeps_the_limits_that_do_not_hold():
    limits = {"findings": [{"verdict": "enforced"}, {"verdict": "will_revert"}]}
    done = plan(restarted=["containerd", "kubelet"], problems=["one"], warnings=["odd"])
    turn = plan_turn({"plan": plan()}, settings())
    outcome = rollout(planned(plan(), cluster()), "switched", results={"switch": done, "limits": limits}, turn=turn)
    assert rollout(outcome, "noted", result={"problems": ["two"]}) == {
        "host": "a",
        "node": "n1",
        "status": "switched",
        "msg": "",
        "agrees": True,
        "control_plane": False,
        "files": done["files"],
        "restarted": ["containerd", "kubelet"],
        "disrupted": [],
        "components": done["components"],
        "problems": ["one", "two"],
        "warnings": ["odd"],
        "limits": [{"verdict": "will_revert"}],
        "cordoned": False,
        "failed_tasks": [],
        "mode": {},
    }


FAILED = {"failed": True, "msg": "no"}


@pytest.mark.parametrize(
    ("event", "details", "message"),
    [
        ("failed", {"result": FAILED, "turn": {"cordoned": False}}, "Step: no"),
        ("failed", {"result": {**FAILED, "stderr": "why"}, "turn": {"cordoned": False}}, "Step: why"),
        ("refused", {"result": FAILED, "lookup": SKIPPED}, "no"),
        ("refused", {"result": FAILED, "lookup": {**FAILED, "msg": "no answer"}}, "no. The lookup failed: no answer"),
    ],
)
def test_a_failure_says_why(event, details, message):
    outcome = rollout(OPENED, event, task="Step", **details)
    assert (outcome["status"], outcome["msg"], outcome["failed_tasks"]) == ("failed", message, ["Step"])


def test_an_unknown_event_is_refused():
    with pytest.raises(AnsibleFilterError, match="Did you mean 'failed'"):
        rollout(OPENED, "fail")
