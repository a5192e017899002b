from dataclasses import replace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._gc.engines import timestamp
from ansible_collections.berth.containers.plugins.module_utils._gc.model import Container
from ansible_collections.berth.containers.plugins.module_utils._gc.plan import Policy, plan, recheck
from ansible_collections.berth.containers.plugins.module_utils._gc.pods import Pods, birth_time
from ansible_collections.berth.containers.plugins.module_utils._gc.run import read_policy
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from hypothesis import given
from hypothesis import strategies as st

NOW = 1000
ANY_AGE = Policy(["docker", "kubernetes"], 0)
OPTIONS = {"engines": ["docker"], "min_age": "7d", "keep_last": 0, "exclude": None, "labels": None}
STATIC, FROM_API = "a" * 32, "11111111-2222-3333-4444-555555555555"
NAMES = "abcdef"


def dead(name, **fields):
    usual = {"engine": "docker", "state": "exited", "created": 1, "started": 2, "finished": 3}
    return Container(**{**usual, "id": name * 64, "name": name, "remove": str, **fields})


def in_pod(uid, pod="web-node1", **labels):
    parts = {"pod.uid": uid, "pod.name": pod, "pod.namespace": "default", "container.name": "init", **labels}
    return dead("a", engine="kubernetes", created=10, labels={f"io.kubernetes.{k}": v for k, v in parts.items()})


def going(containers, policy=ANY_AGE):
    return {each.name for each in plan(containers, policy, NOW, lambda _: "").remove}


@pytest.mark.parametrize(
    "fields",
    [{"state": state} for state in ("running", "paused", "restarting", "created", "removing", "unknown")]
    + [{"started": 0}, {"finished": 0}, {"finished": NOW + 1}, {"restart_policy": "always"}, {"manager": "Nomad"}],
)
def test_one_reason_keeps_a_container(fields):
    assert going([dead("a", **fields), dead("b")]) == {"b"}


@pytest.mark.parametrize(
    ("container", "policy", "goes"),
    [
        pytest.param(dead("a", finished=900), {"min_age": 100}, True, id="just old enough"),
        pytest.param(dead("a", finished=901), {"min_age": 100}, False, id="made long ago, exited lately"),
        pytest.param(dead("a"), {"exclude": ["b", "a"]}, False, id="excluded by name"),
        pytest.param(dead("a"), {"exclude": ["a" * 12]}, False, id="excluded by short id"),
        pytest.param(in_pod(STATIC), {"exclude": ["web-*"]}, False, id="excluded by its pod"),
        pytest.param(dead("a"), {"exclude": ["aa"]}, True, id="part of an id excludes nothing"),
        pytest.param(dead("a", manager="Compose", labels={"x": "1"}), {"labels": {"x": None}}, True, id="selected"),
    ],
)
def test_the_policy(container, policy, goes):
    assert bool(going([container], replace(ANY_AGE, **policy))) == goes


def test_a_borrower_goes_before_its_lender():
    containers = [dead("a", created=1), dead("b", created=2, uses=frozenset("a"))]
    assert [each.name for each in plan(containers, ANY_AGE, NOW, str).remove] == ["b", "a"]


def test_keep_last_counts_for_each_image_and_with_the_young():
    containers = [dead("a", finished=999), dead("b", finished=5), dead("c"), dead("d", image="other")]
    assert going(containers, Policy(["docker"], 100, keep_last=2)) == {"c"}


def test_every_label_must_match():
    policy = read_policy({**OPTIONS, "min_age": 0, "labels": {"ci": True, "job": None}}, print)
    labels = {"a": {"ci": "true", "job": "7"}, "b": {"ci": "true"}, "c": {"ci": "false", "job": "7"}}
    assert going([dead(name, labels=own) for name, own in labels.items()], policy) == {"a"}


@given(
    st.lists(
        st.tuples(st.sampled_from(["exited", "running"]), st.frozensets(st.sampled_from(NAMES), max_size=2)),
        max_size=len(NAMES),
    ),
    st.integers(0, 2),
)
def test_no_lender_of_a_survivor_goes_and_a_second_run_finds_nothing(shapes, keep_last):
    containers = [dead(name, state=state, uses=uses) for name, (state, uses) in zip(NAMES, shapes)]
    policy = replace(ANY_AGE, keep_last=keep_last)
    gone = going(containers, policy)
    left = [each for each in containers if each.name not in gone]
    assert not any(each.uses & gone for each in left)
    assert going(left, policy) == set()


@pytest.mark.parametrize(
    ("container", "pods", "words"),
    [
        (in_pod(FROM_API), Pods({FROM_API}, (), 0), "the pod exists"),
        (in_pod(STATIC), Pods((), {"web"}, 0), "manifest"),
        (in_pod(FROM_API), Pods((), (), 11), "older than"),
        (in_pod(""), Pods((), (), 0), "labels"),
        (in_pod(FROM_API, **{"docker.type": "podsandbox"}), Pods((), (), 0), "sandbox"),
    ],
)
def test_a_pod_that_may_exist_keeps_its_containers(container, pods, words):
    decided = plan([container], ANY_AGE, NOW, pods.keep_reason)
    assert (decided.remove, words in decided.keep[0][1]) == ([], True)


def test_a_pod_is_known_by_its_uid_and_not_its_name():
    assert Pods({STATIC}, {"web"}, 0).keep_reason(in_pod(FROM_API)) == ""


def test_kubelets_containers_are_not_dockers():
    assert going([in_pod(FROM_API)], Policy(["docker"], 0)) == set()


@pytest.mark.parametrize(
    ("now", "newcomers", "words"),
    [
        pytest.param({}, [dead("b")], "", id="nothing that matters"),
        pytest.param({"state": "running"}, [], "started again", id="started"),
        pytest.param({"finished": 9}, [], "started again", id="started, and ended again"),
        pytest.param({"name": "keep-a"}, [], "excluded", id="renamed"),
        pytest.param({"restart_policy": "always"}, [], "restart policy", id="given a policy"),
        pytest.param({}, [dead("b", uses=frozenset("a"))], "b uses", id="borrowed by name"),
        pytest.param({}, [dead("b", created=9, anonymous_volumes=frozenset("v"))], "b uses", id="its volume is used"),
    ],
)
def test_the_check_before_a_removal(now, newcomers, words):
    planned = dead("a", anonymous_volumes=frozenset("v"))
    reason = recheck(planned, replace(planned, **now), newcomers, replace(ANY_AGE, exclude=["keep-*"]))
    assert words in reason if words else reason == ""


def test_a_label_that_is_not_text_is_taken_with_a_warning():
    warnings = []
    assert read_policy({**OPTIONS, "labels": {"ci": True, "job": 7}}, warnings.append).labels == {
        "ci": "true",
        "job": "7",
    }
    assert [warning.split()[0] for warning in warnings] == ["labels.ci", "labels.job"]


def test_times():
    assert timestamp("2001-09-09T01:46:40.500000000Z") == timestamp("2001-09-09T03:46:40.5+02:00") == 1e9 + 0.5
    assert timestamp("0001-01-01T00:00:00Z") == timestamp("yesterday") == timestamp(None) == 0


def test_an_unknown_birth_is_a_doubt():
    with pytest.raises(BerthError, match="does not record"):
        birth_time("/proc/self")


@pytest.mark.parametrize(
    "bad",
    [
        {"engines": []},
        {"min_age": "-1"},
        {"keep_last": -1},
        {"labels": {"a": [1]}},
        {"labels": {"a": 1.10}},
        {"exclude": ["db cache"]},
        {"exclude": ["/db"]},
    ],
)
def test_bad_options_are_named(bad):
    with pytest.raises(BerthError, match=next(iter(bad))):
        read_policy({**OPTIONS, **bad}, print)
