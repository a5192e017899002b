"""The metrics of the four playbooks, read by the real promtool and node_exporter."""

import json
import re
import time

import lab
import pytest
import yaml
from ansible_collections.berth.containers.plugins.module_utils._formats.metrics import GAUGES, parse_samples
from lab import debs, leaks
from lab.system import CHECKOUT
from support.lxc_host import QUICK, LxcHost

pytestmark = pytest.mark.matrix

RULES = CHECKOUT / "examples/prometheus/berth.rules.yml"
DIRECTORY = "/srv/metrics"
ODD = 'a"b\\{{ 7 * 7 }}'
FETCH = """python3 -c 'import urllib.request as u; print(u.urlopen("http://127.0.0.1:9100/metrics").read().decode())'"""
# For each alert: a series, a value at which the alert is silent, and one at which it fires after two days.
ALERTS = {
    "BerthPlaybookStopped": ('berth_last_run_timestamp_seconds{playbook="backup"}', 86400, 0),
    "BerthPlaybookFailed": ('berth_last_run_success{playbook="backup"}', 1, 0),
    "BerthBackupTooOld": ('berth_container_last_backup_timestamp_seconds{container="db"}', 86400, 0),
    "BerthBackupFailed": ('berth_container_backup_failed{container="db"}', 0, 1),
    "BerthCriticalFinding": ('berth_findings{severity="critical",code="no_nat"}', 0, 1),
    "BerthContainerDown": ('berth_findings{playbook="status",code="missing"}', 0, 1),
    "BerthContainerDegraded": ('berth_container_failed_units{container="db"}', 0, 1),
    "BerthContainerDrifted": ('berth_container_drift{container="db"}', 0, 2),
    "BerthCgroupsLeaked": ('berth_cgroups_leaked{playbook="audit"}', 100, 101),
    "BerthCgroupsPinned": ('berth_cgroups_pinned{playbook="audit"}', 0, 1),
    "BerthCgroupsDying": ('berth_cgroups_dying{playbook="audit"}', 1000, 1001),
}


@pytest.fixture(scope="module")
def monitored():
    with lab.running("metrics", "lxc-bookworm") as guest:
        for package, program in (("prometheus", "promtool"), ("prometheus-node-exporter", "prometheus-node-exporter")):
            unpack = f"dpkg-deb --fsys-tarfile /tmp/package.deb | tar -C / -x ./usr/bin/{program}"
            guest.sh(f"cat > /tmp/package.deb; {unpack}", stdin=debs.deb("bookworm", package).read_bytes())
        yield LxcHost(guest)


def test_each_alert_fires_and_is_silent(monitored):
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    assert [rule["alert"] for rule in group["rules"]] == list(ALERTS)
    assert {series.partition("{")[0] for series, _silent, _firing in ALERTS.values()} <= set(GAUGES)

    def case(alert, series, value, firing):
        query = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}}) or vector(0)'
        check = {"expr": query, "eval_time": "48h", "exp_samples": [{"labels": "{}", "value": firing}]}
        return {
            "interval": "1h",
            "input_series": [{"series": series, "values": f"{value}+0x49"}],
            "promql_expr_test": [check],
        }

    tests = [
        case(alert, series, value, firing)
        for alert, (series, *values) in ALERTS.items()
        for firing, value in enumerate(values)
    ]
    monitored.write("/srv/rules.yml", RULES.read_text())
    monitored.write(
        "/srv/tests.yml", json.dumps({"rule_files": ["rules.yml"], "evaluation_interval": "1h", "tests": tests})
    )
    assert "SUCCESS" in monitored.sh("cd /srv; promtool check rules rules.yml >&2; promtool test rules tests.yml")


def test_node_exporter_serves_the_files_of_all_four_playbooks(monitored):
    host = monitored

    def play(name, *options, rc=0, **variables):
        done = host.playbook(
            f"berth.containers.{name}", *options, variables={"berth_metrics_dir": DIRECTORY, **variables}
        )
        assert done.returncode == rc, done.stdout

    def served(name, playbook, label="container"):
        text = host.sh(FETCH)
        assert "node_textfile_scrape_error 0" in text
        # node_exporter writes large numbers with an exponent.
        plain = re.sub(r" (\S+e\+\d+)$", lambda match: f" {float(match[1]):.0f}", text, flags=re.MULTILINE)
        samples = (each for each in parse_samples(plain) if (each.name, each.labels["playbook"]) == (name, playbook))
        return {each.labels.get(label, ""): each.value for each in samples}

    host.sh(f"mkdir -p {DIRECTORY} /srv/backups")
    collector = f"--collector.disable-defaults --collector.textfile --collector.textfile.directory={DIRECTORY}"
    host.sh(f"systemd-run -q --unit=exporter prometheus-node-exporter --web.listen-address=127.0.0.1:9100 {collector}")
    host.apply(
        containers=[{"name": "web"}, {"name": "db"}, {"name": "far", "lxc_path": "/srv/far"}], state="stopped", **QUICK
    )
    leaks.define(host, ODD)
    leaks.make(host, "lxc.monitor.dead")
    listed = {"lxc_container_list": [{"name": "web"}, {"name": "db", "state": "stopped"}]}
    backup = {"berth_backup_dest": "/srv/backups", "berth_backup_verify": "read"}
    check = {"directory": DIRECTORY, "playbook": "backup", "run": {"samples": [], "lxc_paths": []}}
    assert not host.module("_metrics", check, check=True).get("failed")
    assert host.sh(f"ls -A {DIRECTORY}") == ""

    began = int(time.time())
    play("backup", berth_backup_containers="far", berth_backup_lxc_path="/srv/far", **backup)
    play("backup", berth_backup_containers="db", **backup)
    play("audit", **listed)
    play("cleanup")
    play("status", berth_status_containers="db", **listed)

    names = [f"berth_{playbook}.prom" for playbook in ("audit", "backup", "cleanup", "status")]
    assert host.sh(f"ls -A {DIRECTORY}").split() == names
    host.sh(f"for file in {DIRECTORY}/*; do promtool check metrics < $file; done")
    times = served("berth_container_last_backup_timestamp_seconds", "backup")
    assert {name: value >= began for name, value in times.items()} == {
        "far": True,
        "db": True,
        "web": False,
        ODD: False,
    }
    assert served("berth_container_drift", "status") == {"web": 1, "db": 0, ODD: 0}
    for playbook in ("audit", "status"):
        assert served("berth_findings", playbook, "code")["not_running"] == 1
    assert served("berth_cgroups_leaked", "audit") == served("berth_cgroups_leaked", "cleanup") == {"": 1}
    assert served("berth_last_run_success", "backup") == {"": 1}

    host.sh("rm -r /srv/far/far")
    play("backup", rc=2, berth_backup_containers="misspelt", **backup)
    assert served("berth_last_run_success", "backup") == {"": 0}
    assert {**served("berth_container_last_backup_timestamp_seconds", "backup"), "far": times["far"]} == times
    assert "far" not in served("berth_container_backup_failed", "backup")
    assert "gather" not in host.sh("journalctl -u exporter")
