import json
import shlex
from fnmatch import fnmatchcase

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.berth.containers.plugins.filter.audit_findings import audit_findings
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.inputs import check_globs, parse_list
from ansible_collections.berth.containers.plugins.module_utils._limits.containers import _no_answer
from ansible_collections.berth.containers.plugins.plugin_utils._audit.host import by_source, entry_of, judge
from support.audit_samples import component, container, down, driver_fault, limit, pin, readiness, results

FAILED = {"failed": True, "msg": "it broke"}
HOSTS = {
    "unreachable": down(),
    "critical": results(limits=[limit("a.service", "kernel_differs")]),
    "incomplete": {**results(), "lxc": FAILED},
    "warning": results(leaked=1),
    "ok": results(kept=[{"name": "a", "doubt": True, "reason": "it starts"}], limits=[limit("b.service", "enforced")]),
}


def only_finding(found, host="web"):
    (finding,) = audit_findings(found, host)["findings"]
    return finding


@pytest.mark.parametrize("status", HOSTS)
def test_the_worst_finding_gives_the_status(status):
    entry = audit_findings(HOSTS[status], "web")
    assert (entry["status"], len(entry["findings"]), entry["fails"]) == (status, 1, False)


@pytest.mark.parametrize(
    ("fail_on", "failing"),
    [
        ("never", ""),
        (False, ""),
        ([], ""),
        (None, ""),
        ("unreachable", "unreachable"),
        ("Critical", "unreachable critical"),
        ("incomplete", "unreachable critical incomplete"),
        ("warning", "unreachable critical incomplete warning"),
        (True, "unreachable critical incomplete warning"),
        ("limits", "critical"),
        ("leaks, lxc", "incomplete warning"),
        ("leaks\r\nlxc\r\n", "incomplete warning"),
        ('["leaks", "lxc"]', "incomplete warning"),
        (["unreachable", "leaks"], "unreachable warning"),
    ],
)
def test_fail_on(fail_on, failing):
    assert [name for name, found in HOSTS.items() if audit_findings(found, name, fail_on)["fails"]] == failing.split()


def test_unknown_words_are_refused():
    with pytest.raises(AnsibleFilterError, match="Did you mean 'critical'"):
        audit_findings({}, "web", "critcal")
    with pytest.raises(AnsibleFilterError, match="unknown source 'leak'"):
        audit_findings({"leak": {}}, "web")


def test_a_source_that_fails_leaves_the_others():
    crashed = {"failed": True, "msg": "MODULE FAILURE\nSee stderr", "module_stderr": "noise\nsudo: not found\n"}
    entry = audit_findings({**results(leaked=7), "limits": crashed}, "web")
    assert entry["summary"] == {"drivers": 0, "leaks": 7, "limits": None, "lxc": 0}
    assert entry["findings"][0]["detail"] == "MODULE FAILURE See stderr sudo: not found"


def test_limits_that_a_runtime_did_not_tell_are_not_healthy():
    silent = _no_answer("docker", "docker", BerthError("no answer within 20 s")).described()
    entry = audit_findings(results(limits=[silent]), "web", "limits")
    assert (entry["status"], entry["fails"], entry["summary"]["limits"]) == ("incomplete", True, 1)


def test_a_host_that_is_lost_half_way_keeps_what_was_read():
    lost = {"unreachable": True, "failed": True, "msg": "closed"}
    entry = audit_findings({**results(leaked=7), "limits": lost, "lxc": lost}, "web")
    assert [each["title"] for each in entry["findings"]] == ["Host is unreachable", "Leaked cgroups"]


def test_what_a_host_runs():
    assert audit_findings(results(), "web")["runs"] == "no containers"
    assert audit_findings(down(), "web")["runs"] == ""
    components = {"docker": component("systemd"), "kubelet": {**component(None), "running": False}}
    busy = results(containers=[container("a")], components=components)
    assert audit_findings(busy, "web")["runs"] == "lxc (1 of 1 running), docker (systemd), kubelet (stopped)"


def test_long_lists_are_cut_and_counts_are_whole():
    limits = [*(limit(f"{each}.service") for each in range(150)), limit("last.service", "kernel_differs")]
    entry = audit_findings(results(leaked=5000, pinned=[pin(str(each)) for each in range(130)], limits=limits), "web")
    assert entry["summary"] == {"drivers": 0, "leaks": 5130, "limits": 151, "lxc": 0}
    assert (len(entry["findings"]), entry["omitted"]) == (200, 53)
    assert entry["findings"][0]["subject"] == "unit last.service"


def test_a_host_name_stays_one_word_of_a_cure():
    assert "berth_hosts=a;$(b)" in shlex.split(only_finding(results(leaked=1), "a;$(b)")["cure"])


def test_the_cure_of_leaks_names_every_kind_that_may_have_leaked():
    assert only_finding(results(leaked=100))["cure"].endswith("kinds=lxc")
    assert only_finding(results(leaked=101))["cure"].endswith("kinds=docker,kubernetes,lxc")


def test_a_process_that_cannot_be_moved_is_not_told_to_move():
    assert only_finding(results(pinned=[pin("a")]))["cure"].endswith("pinned=move")
    assert only_finding(results(pinned=[pin("a", reason="it is frozen")]))["cure"].endswith("it is frozen")


@pytest.mark.parametrize(
    ("dying", "threshold", "status"),
    [(1000, {}, "ok"), (1001, {}, "warning"), (40000, {"dying_max": 50000}, "ok"), (1, {"dying_max": 0}, "warning")],
)
def test_dying_cgroups_above_the_threshold(dying, threshold, status):
    found = results()
    found["leaks"].update(threshold, summary={"removed": 0, "pinned": 0, "dying": dying})
    entry = audit_findings(found, "web")
    assert (entry["status"], [each["code"] for each in entry["findings"]]) == (status, ["dying"] * (status != "ok"))


def test_containers_of_another_manager_are_a_note():
    found = results()
    found["limits"]["not_read"] = {"Podman": ["a", "b"]}
    finding = only_finding(found)
    assert (finding["severity"], finding["subject"], finding["detail"][-4:]) == ("note", "Podman", "a, b")


def test_doubts_of_one_cause_are_one_note():
    kept = [{"name": name, "doubt": name != "c", "reason": "Docker is stopped"} for name in "abc"]
    finding = only_finding(results(kept=kept))
    assert (finding["severity"], finding["subject"], finding["count"]) == ("note", "a, b", 2)


def test_a_limit_shows_its_values():
    assert only_finding(results(limits=[limit("a.service")]))["detail"].endswith(
        "(memory: intended max, systemd max, kernel 512M)"
    )


@pytest.mark.parametrize(
    ("code", "severity"), [("restart_due", "warning"), ("bad_link", "critical"), ("unreadable", "incomplete")]
)
def test_an_lxc_problem_is_judged_by_its_code_whatever_its_words(code, severity):
    finding = only_finding(results(containers=[container("a", code, "'gave up'; b", "c; d")]))
    assert (finding["severity"], finding["detail"], finding["cure"]) == (severity, "'gave up'; b", "c; d")


@pytest.mark.parametrize(
    ("codes", "severities"),
    [
        (["silent"], ["incomplete"]),
        (["unreadable", "suspect_config"], ["incomplete", "warning"]),
        (["suspect_config", "driver_mismatch"], ["critical", "warning"]),
        (["from_a_later_release"], ["incomplete"]),
    ],
)
def test_each_finding_of_the_drivers_keeps_its_own_severity(codes, severities):
    entry = audit_findings(results(drivers=map(driver_fault, codes)), "web")
    assert [each["severity"] for each in entry["findings"]] == severities
    assert {each["code"] for each in entry["findings"]} == set(codes)


def test_the_cure_of_a_mismatch_names_the_host():
    assert "berth_hosts=web --check" in only_finding(results(drivers=[driver_fault("driver_mismatch")]))["cure"]


@pytest.mark.parametrize("code", ["limits_untold", "outside_cgroup", "config_unreadable"])
def test_a_limit_that_was_not_read_is_not_ok(code):
    assert audit_findings(results(limits=[limit("a", code)]), "web")["status"] == "incomplete"


@pytest.mark.parametrize(
    ("mismatches", "containers", "source", "count"), [(2, 0, "drivers", 1), (2, 7, "drivers", 7), (0, 7, "limits", 7)]
)
def test_kubelet_and_its_runtime_apart_is_one_finding_with_a_count(mismatches, containers, source, count):
    found = results(
        drivers=[driver_fault("driver_mismatch", f"sign {each}") for each in range(mismatches)],
        limits=[{**limit(f"pod{each}", "outside_pod"), "kind": "kubernetes"} for each in range(containers)],
    )
    finding = only_finding(found)
    assert (finding["source"], finding["severity"], finding["count"]) == (source, "critical", count)
    assert ("pod0, pod1, pod2, pod3, pod4 and 2 more" in finding["detail"]) == bool(containers)
    assert audit_findings(found, "web", "limits")["fails"] == bool(containers)


def test_every_warning_is_a_finding_once():
    found = results()
    found["leaks"].update(problems=["Docker is stopped"], warnings=["Docker is stopped"])
    found["lxc"]["warnings"] = ["lxc_path is a number"]
    found["drivers"].update(warnings=["it uses /bin/py"], ansible_facts={"discovered_interpreter_python": "/bin/py"})
    entry = audit_findings(found, "web")
    assert (
        entry["warnings"]
        == [each["detail"] for each in entry["findings"]]
        == ["Docker is stopped", "lxc_path is a number"]
    )
    assert entry["status"] == "incomplete"


@pytest.mark.parametrize("owner", ["db.service", r"a\x2db@1.service", "my db, [x]", "{{ 7 * 7 }}'", "ns/pod/main"])
def test_the_cure_of_a_repairable_limit_runs_the_repair_for_its_owner(owner):
    found = results(limits=[{**limit(owner), "kind": "lxc", "repairable": True}])
    found["limits"]["lxc_path"] = "/srv/my lxc"
    *command, arguments = shlex.split(only_finding(found)["cure"])
    assert command == ["ansible", "web", "-b", "-m", "berth.containers.cgroup_limits", "-a"]
    options = json.loads(arguments)
    (glob,) = parse_list(options.pop("owners"))
    check_globs([glob], option="owners")
    assert (fnmatchcase(owner, glob), "*" in glob, options) == (
        True,
        False,
        {"kinds": "lxc", "lxc_path": "/srv/my lxc"},
    )


@pytest.mark.parametrize(
    ("result", "status", "verdict", "reasons"),
    [
        (readiness(), "ok", "ready", []),
        (readiness("end_of_life"), "warning", "ready", []),
        (readiness("unread", "end_of_life"), "incomplete", "unknown", ["Readiness cannot be checked"]),
        (readiness("old_jvm", "old_jvm", "unread"), "critical", "blocked", ["JVM is too old for v2"]),
        ({"readiness": FAILED}, "incomplete", "unknown", ["Source cannot be read"]),
        ({"readiness": down()["drivers"]}, "unreachable", "unknown", ["Host is unreachable"]),
    ],
)
def test_the_verdict_on_an_upgrade(result, status, verdict, reasons):
    entry = audit_findings({**results(), **result}, "web")
    assert (entry["status"], entry["upgrade"]["verdict"], entry["upgrade"]["reasons"]) == (status, verdict, reasons)


def test_without_a_target_nothing_is_said_of_an_upgrade():
    assert audit_findings({**results(), "readiness": {"skipped": True}}, "web") == audit_findings(results(), "web")


@pytest.mark.parametrize(
    ("result", "readiness", "status", "failures"),
    [
        ({"sources": results()}, False, "ok", 0),
        ({"sources": {**results(), "lxc": {"failed": True, "msg": "it hangs"}}}, False, "incomplete", 1),
        ({"failed": True, "msg": "no Python"}, False, "incomplete", 4),
        ({"failed": True, "msg": "no Python"}, True, "incomplete", 5),
        ({"unreachable": True, "msg": "no route"}, True, "unreachable", 1),
    ],
)
def test_one_task_reads_every_source(result, readiness, status, failures):
    entry = judge(by_source(result, readiness=readiness), "web")
    assert (entry["status"], len(entry["findings"]), "upgrade" in entry) == (status, failures, readiness)


def test_a_registered_entry_loses_what_ansible_adds():
    entry = judge(results(leaked=2), "web")
    facts = {"discovered_interpreter_python": "/usr/bin/python3.11"}
    added = {"changed": False, "failed": False, "ansible_facts": facts, "warnings": ["found /usr/bin/python3.11"]}
    assert entry_of({**entry, **added}) == entry


@pytest.mark.parametrize("registered", [None, {"failed": True, "msg": "Timed out"}])
def test_a_host_that_was_not_judged_is_incomplete(registered):
    entry = entry_of(registered, {"incomplete"})
    assert (entry["status"], entry["fails"]) == ("incomplete", True)
