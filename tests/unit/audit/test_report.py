import base64
import hashlib
from datetime import datetime
from html.parser import HTMLParser

import pytest
from ansible_collections.berth.containers.plugins.plugin_utils._audit.fleet import (
    artifact,
    file_lines,
    fleet_report,
    table,
)
from ansible_collections.berth.containers.plugins.plugin_utils._audit.host import judge
from ansible_collections.berth.containers.plugins.plugin_utils._audit.page import render
from support.audit_samples import container, down, driver_fault, fleet, limit, pin, readiness, results


def report_of(hosts):
    return fleet_report({name: judge(found, name) for name, found in hosts.items()}, datetime(2026, 1, 2, 3, 4, 5))


class Page(HTMLParser):
    def __init__(self, hosts):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(render(report_of(hosts)))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append((self.lasttag, data))

    @property
    def shape(self):
        return [(tag, list(attributes)) for tag, attributes in self.tags]


def test_worst_hosts_come_first():
    hosts = {
        "a-fine": results(),
        "b-one-leak": results(leaked=1),
        "c-many-leaks": results(leaked=900),
        "d-broken": results(limits=[limit("x", "kernel_differs")]),
        "e-broken-twice": results(limits=[limit("x", "kernel_differs")] * 2),
        "f-down": down(),
    }
    report = report_of(hosts)
    assert [host["host"] for host in report["hosts"]] == sorted(hosts, reverse=True)
    assert report["summary"] == {"hosts": 6, "unreachable": 1, "critical": 2, "incomplete": 0, "warning": 2, "ok": 1}
    assert [(each["title"], each["hosts"]) for each in report["problems"]] == [
        ("Host is unreachable", 1),
        ("Limit is not enforced", 2),
        ("Leaked cgroups", 2),
    ]


def test_the_table():
    assert table(report_of({"bare": results(), "web": results(leaked=12), "db": down()})) == [
        "HOST  STATUS       DRIVERS  LEAKS  LIMITS  LXC",
        "db    unreachable  -        -      -       -",
        "web   warning      0        12     0       0",
        "bare  ok           0        0      0       0",
        "3 hosts (1 unreachable, 1 warning, 1 ok)",
        "  Host is unreachable: db",
        "    db: ssh: connect to host host port 22: No route to host",
        "  Leaked cgroups: web",
    ]


def test_a_refusal_is_shown_once():
    refused = {
        key: {"failed": True, "msg": "berth_audit_backup_max_age: 'soon' is not a duration"} for key in results()
    }
    assert table(report_of({"a": refused, "b": refused}))[4:] == [
        "  Source cannot be read: a, b",
        "    a: berth_audit_backup_max_age: 'soon' is not a duration",
    ]


def test_the_files_are_named_with_what_to_do_next():
    well, ill = report_of({"a": results()}), report_of({"a": results(leaked=1)})
    assert [*file_lines(well, ["/r/audit.html"])] == ["written    /r/audit.html"]
    assert [*file_lines(ill, ["/r/audit.html"])][1:] == [
        "next       open the page, which lists each finding with its fix"
    ]
    assert [*file_lines(ill, [])] == []


def test_which_hosts_block_an_upgrade_is_in_the_table_and_on_the_page():
    hosts = {
        "a": {**results(), **readiness("cgroup_v1", "old_jvm")},
        "b": {**results(), **readiness("old_jvm")},
        "c": {**results(), **readiness("unread")},
        "d": {**results(), **readiness()},
        "no-node": results(),
    }
    lines = table(report_of(hosts))
    assert (lines[0].split()[-1], [line.split()[-1] for line in lines[1:6]]) == ("READINESS", ["2", "1", "1", "0", "-"])
    assert lines[7:] == [
        "Kubernetes 1.35: 2 blocked, 1 unknown, 1 ready",
        "  JVM is too old for v2: a, b",
        "  Node is on cgroup v1: a",
        "  Readiness cannot be checked: c",
    ]
    assert {("h2", "Kubernetes 1.35"), ("button", "JVM is too old for v2 "), ("p", "a, b")} <= set(Page(hosts).texts)


def test_a_warning_reaches_the_table_and_the_artifact_however_many_findings_are_worse():
    found = results(limits=[limit("x")] * 130)
    found["lxc"]["warnings"] = ["mind this"]
    report = report_of({"a": found, "b": found})
    assert (table(report)[-1], artifact(report)["b"]["warnings"]) == ("warning from a, b: mind this", ["mind this"])


def test_the_artifact_counts_what_it_leaves_out():
    entry = artifact(report_of({"web": results(limits=[limit("x")] * 130)}))["web"]
    assert (len(entry["findings"]), entry["omitted"], entry["summary"]["limits"]) == (20, 110, 130)


def test_a_thousand_hosts_are_all_there_in_a_small_page_and_a_short_table():
    hosts = fleet(1000)
    report = report_of(hosts)
    assert {text for tag, text in Page(hosts).texts if tag == "span"} >= set(hosts) == set(artifact(report))
    assert len(render(report)) < 1_500_000
    assert len(table(report)) < 70


@pytest.mark.parametrize(
    "name", ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "' onclick='x", "&lt;<!--", "{{ 7 * 7 }}"]
)
def test_markup_in_any_name_is_text(name):
    def page(name):
        found = results(
            drivers=[driver_fault("suspect_config", name, name)],
            limits=[limit(name)],
            pinned=[{**pin(name), "processes": [{"pid": 1, "name": name, "unit": name}]}],
            containers=[container(name, "bad_config", name, name)],
        )
        return Page(
            {
                **fleet(13),
                name: down(name),
                "web": found,
                f"{name}2": {**results(), **readiness("old_jvm", target=name)},
            }
        )

    marked, plain = page(name), page("PLAIN")
    assert marked.shape == plain.shape
    assert [text.count(name) for _tag, text in marked.texts] == [text.count("PLAIN") for _tag, text in plain.texts]
    assert ("b", f"unit {name}") in marked.texts


def test_the_page_needs_nothing_else_and_its_policy_admits_its_own_code():
    page = Page(fleet(20))
    links = [attributes[key] for _tag, attributes in page.tags for key in ("src", "href") if key in attributes]
    assert set(links) == {f"#{attributes['id']}" for tag, attributes in page.tags if tag == "details"}
    (policy,) = (attributes["content"] for _tag, attributes in page.tags if "http-equiv" in attributes)
    assert policy.startswith("default-src 'none';")
    for kind in ("style", "script"):
        code = next(text for tag, text in page.texts if tag == kind)
        assert f"{kind}-src 'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'" in policy
