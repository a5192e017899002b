"""What release 0.1.0 stored opens whole, and is still written the same."""

import json
import os
import subprocess
import sys
from datetime import datetime, timezone

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc import units
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.bootstrap import BOOTSTRAP
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.statics import (
    fingerprint,
    static_nics,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Policy, read_record, write_record
from ansible_collections.berth.containers.plugins.module_utils._lxc_host import kernel, lxc_net
from ansible_collections.berth.containers.plugins.plugin_utils._audit.fleet import fleet_report
from ansible_collections.berth.containers.plugins.plugin_utils._audit.host import judge
from support import audit_samples
from support.released import FIXTURES, PLUGINS, ROOT, lost_values

STORED = FIXTURES / "format-1"
VALUES = json.loads((STORED / "values.json").read_text(encoding="utf-8"))
JOURNAL = "var/lib/berth/cgroup-driver/journal.json"
DROP_IN = "etc/systemd/system/docker.service.d/00-berth-cgroup-driver.conf"


def frozen(name):
    return (STORED / name).read_text(encoding="utf-8")


def changed(name, **fields):
    return json.dumps({**json.loads(frozen(name)), **fields})


def key_types(value, path=""):
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in key_types(item, f"{path}/{key}")}
    if isinstance(value, list):
        return {found for item in value for found in key_types(item, f"{path}[]")}
    return {(path, type(value))}


@pytest.mark.parametrize("row", VALUES["labels"])
def test_the_label_in_the_names_of_units_and_locks(row):
    assert Location(row["name"], row["lxc_path"]).label == row["label"]


@pytest.mark.parametrize("row", VALUES["digests"])
def test_the_digest_of_a_bootstrap(row):
    assert BOOTSTRAP.parse({"bootstrap": row["bootstrap"]}).digest == row["digest"]


@pytest.mark.parametrize("row", VALUES["fingerprints"])
def test_the_fingerprint_of_a_guests_network(row):
    assert fingerprint(static_nics(LxcConfig.parse(row["config"], lambda _path: ()))) == row["fingerprint"]


def rewritten_record(folder, text):
    file = folder / "web/berth.json"
    file.parent.mkdir()
    file.write_text(text)
    record = read_record(Location("web", str(folder)))
    file.unlink()
    write_record(Location("web", str(folder)), record)
    return json.loads(file.read_text())


@pytest.mark.parametrize("name", ["record.json", "record-half-made.json"])
def test_a_record_loses_nothing(name, tmp_path):
    assert lost_values(json.loads(frozen(name)), rewritten_record(tmp_path, frozen(name))) == []


def test_a_record_keeps_the_keys_of_a_later_release(tmp_path):
    policy = {**json.loads(frozen("record.json"))["policy"], "later": 1}
    text = changed("record.json", later={"kept": [1, "two"]}, policy=policy)
    assert lost_values(json.loads(text), rewritten_record(tmp_path, text)) == []


def test_a_newer_record_is_refused(tmp_path):
    with pytest.raises(BerthError, match="upgrade the collection"):
        rewritten_record(tmp_path, changed("record.json", format=99))


def test_a_unit_is_written_the_same():
    policy = Policy(**json.loads(frozen("record.json"))["policy"])
    assert units.unit_text(Location("web", "/var/lib/lxc"), policy, user=False, unified=True) == frozen("unit.service")


def test_a_unit_is_read_and_a_newer_one_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setenv("HOME", str(tmp_path))
    file = tmp_path / f".config/systemd/user/berth-lxc-{VALUES['labels'][0]['label']}.service"
    file.parent.mkdir(parents=True)
    file.write_text(frozen("unit.service"))
    assert units.read_unit(Location("web", "/var/lib/lxc"), in_default_path=True).text == frozen("unit.service")
    file.write_text(frozen("unit.service").replace("format 1", "format 99"))
    with pytest.raises(BerthError, match="upgrade the collection"):
        units.read_unit(Location("web", "/var/lib/lxc"), in_default_path=True)


def test_the_block_in_lxc_nets_settings():
    variables = lxc_net.plan_variables(lxc_net.BridgeRequest(subnet="10.20.0.0/22", domain="lxc"), lxc_net.STOCK)
    assert lxc_net.has_block(frozen("lxc-net"), "lxc-net")
    migrated = frozen("lxc-net").replace(lxc_net.DNSMASQ_FILE, lxc_net.NAMES_FILE)
    assert lxc_net.with_block(frozen("lxc-net"), variables) == migrated
    with pytest.raises(BerthError, match="upgrade the collection"):
        lxc_net.has_block(frozen("lxc-net").replace("format 1", "format 99"), "lxc-net")


def test_the_kernel_limits_file_is_left_as_it_is():
    assert kernel.limits_file(frozen("sysctl.conf"), kernel.FLOORS) == frozen("sysctl.conf")


def test_the_audits_report_has_every_key_that_it_had():
    ill = audit_samples.results(
        leaked=3,
        components={"docker": audit_samples.component("systemd")},
        containers=[audit_samples.container("db", "gave_up")],
    )
    fleet = {"ill": judge(ill, "ill"), "down": judge(audit_samples.down(), "down")}
    report = json.loads(json.dumps(fleet_report(fleet, datetime.now(timezone.utc))))
    assert report["format"] == 1
    assert key_types(json.loads(frozen("audit.json"))) - key_types(report) == set()


@pytest.fixture
def node(tmp_path):
    """The files of a node on which the release was killed in the middle of a switch to systemd."""
    for path, text in json.loads(frozen("interrupted-switch.json")).items():
        (tmp_path / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path[1:]).write_text(text if isinstance(text, str) else frozen(text["fixture"]))
    return tmp_path


def switch(node, driver):
    done = subprocess.run(
        [sys.executable, "-m", f"{PLUGINS}.modules.runtime_cgroup_driver"],
        input=json.dumps({"ANSIBLE_MODULE_ARGS": {"driver": driver, "root": str(node)}}),
        env={**os.environ, "PYTHONPATH": str(ROOT / ".collections")},
        capture_output=True,
        text=True,
        check=False,
    )
    return json.loads(done.stdout)


def test_its_interrupted_switch_is_finished(node):
    assert switch(node, "systemd")["recovered"] == "finished"
    assert "cgroupDriver: systemd" in (node / "var/lib/kubelet/config.yaml").read_text()
    assert (node / DROP_IN).read_text() == frozen("drop-in.conf")
    (manifest,) = node.glob("var/lib/berth/cgroup-driver/backups/*/manifest.json")
    assert key_types(json.loads(frozen("manifest.json"))) - key_types(json.loads(manifest.read_text())) == set()
    assert not (node / JOURNAL).exists()


def test_its_interrupted_switch_is_undone(node):
    assert switch(node, "cgroupfs")["recovered"] == "undone"
    assert (node / "etc/containerd/config.toml").read_text() == "version = 2\n"
    assert not (node / DROP_IN).exists()


def test_a_journal_with_a_key_of_a_later_release_opens(node):
    (node / JOURNAL).write_text(changed("journal.json", later=[1]))
    assert switch(node, "systemd")["recovered"] == "finished"


def test_a_newer_journal_is_refused(node):
    (node / JOURNAL).write_text(changed("journal.json", format=99))
    assert "upgrade the collection" in switch(node, "systemd")["msg"]
    assert "cgroupDriver: cgroupfs" in (node / "var/lib/kubelet/config.yaml").read_text()


def test_its_drop_in_is_edited_in_place_and_a_newer_one_refused(node):
    (node / JOURNAL).unlink()
    (node / DROP_IN).write_text(frozen("drop-in.conf").replace("format 1", "format 99"))
    assert "upgrade the collection" in switch(node, "cgroupfs")["msg"]
    (node / DROP_IN).write_text(frozen("drop-in.conf"))
    assert switch(node, "cgroupfs")["changed"]
    assert (node / DROP_IN).read_text() == frozen("drop-in.conf").replace("=systemd", "=cgroupfs")
