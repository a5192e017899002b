"""The summaries with drift, the gauges, and the reading of what a container controls."""

import os
from dataclasses import replace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._formats.metrics import Sample, parse_samples, render
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.details import working_set
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.failed_units import FailedUnits
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.os_release import read_os_release
from ansible_collections.berth.containers.plugins.plugin_utils import _gauges
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.compared import compared_list
from ansible_collections.berth.containers.plugins.plugin_utils._summaries import provision, status
from support.lxc_plans import stopped
from support.status_samples import container, site

DEGRADED = container("a", findings=FailedUnits(["x.service"]).findings("a"), failed_units=["x.service"])


@pytest.mark.parametrize(
    ("results", "headline"),
    [
        ({"read": site()}, "drifted: 2 of 3 containers running, 2 with drift"),
        ({"read": site(), "selection": {"containers": ["d*"]}}, "ok: 1 of 1 containers running, 0 with drift"),
        (
            {"read": {"containers": [DEGRADED]}},
            "degraded: 1 of 1 containers running, no lxc_container_list to compare with",
        ),
        ({"read": site(), "confirmation": {"failed": True, "msg": "no"}}, "failed: see the error above"),
    ],
)
def test_the_headline(results, headline):
    found = status.summarise(results)
    assert (found["lines"][0], found["published"]["status"]) == (headline, headline.partition(":")[0])


def test_provision_with_drift_is_no_plain_ok():
    web = site()["containers"][2]
    found = provision.summarise({"containers": {"containers": [{**web, "drift": web["findings"]}]}})
    assert found["published"]["drift"] == {"web": web["findings"]}
    assert found["lines"][0] == "ok, with drift in web: 0 of 1 containers changed"
    assert found["lines"][-1].startswith("drift      web: the port 8080:80 is not in the entry; ")


def test_provision_names_the_way_back_from_a_rebuild():
    web = {**site()["containers"][2], "actions": ["rebuilt"], "old_generation": "generation-1-T"}
    found = provision.summarise({"containers": {"containers": [web]}})
    assert found["lines"][-1] == "kept       web: the old rootfs is the snapshot generation-1-T"


def test_only_the_compared_keys_are_resolved():
    def resolve(value):
        assert "secret" not in str(value)
        return value

    entry = {"name": "a", "nic_opts": {}, "bootstrap": "{{ secret }}", "restore_from": {"password": "secret"}}
    found = compared_list({"lxc_container_list": [entry], "lxc_container_defaults": {"bootstrap": "secret"}}, resolve)
    assert found["containers"] == [{"name": "a", "network": {}, "restore_from": "/backup"}]
    assert compared_list({}, resolve) == {}


@pytest.mark.parametrize(
    ("gauges", "results", "success"),
    [
        (_gauges.backup, {"backups": []}, 1),
        (_gauges.backup, {"skipped": True}, 1),
        (_gauges.backup, {"backups": [], "failed": True}, 0),
        (_gauges.backup, {"warnings": []}, 0),
        (_gauges.cleanup, {"cgroups": {}, "containers": {}}, 1),
        (_gauges.cleanup, {"cgroups": {}, "containers": {"problems": ["no kubelet"]}}, 0),
        (_gauges.status, {"failed": True}, 0),
    ],
)
def test_the_success_of_a_run(gauges, results, success):
    assert gauges(results)["samples"] == [{"name": "berth_last_run_success", "labels": {}, "value": success}]


def test_a_label_is_text():
    sample = Sample("berth_container_running", {"container": 'a"} 1\nup{x="\\n', "playbook": "status"}, 1)
    assert parse_samples(render([sample], "status", version=1)) == [sample]
    assert "\ufffd" in render([sample._replace(labels={"container": "\udcff"})], "status", version=1)


@pytest.mark.parametrize(
    ("files", "unified", "expected"),
    [
        ({"memory.current": "900", "memory.stat": "active_file 5\ninactive_file 200"}, True, 700),
        ({"memory.usage_in_bytes": "900", "memory.stat": "inactive_file 5\ntotal_inactive_file 300"}, False, 600),
        ({}, True, None),
    ],
)
def test_memory_in_use(files, unified, expected):
    assert working_set(files, unified=unified) == expected


@pytest.mark.parametrize(
    ("create", "expected"),
    [
        (lambda path, _outside: path.write_text('PRETTY_NAME="Own 1"\n'), "Own 1"),
        (lambda path, _outside: path.write_text('PRETTY_NAME="\x1b[2J{{ 7 }}"\n'), None),
        (lambda path, outside: path.symlink_to(outside), "Vendor"),
        (lambda path, outside: (path.parent.rmdir(), path.parent.symlink_to(outside.parent)), "Vendor"),
        (lambda path, _outside: os.mkfifo(path), "Vendor"),
    ],
)
def test_os_release_is_read_within_the_rootfs(tmp_path, create, expected):
    for directory in ("rootfs/etc", "rootfs/usr/lib"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "os-release").write_text("PRETTY_NAME=Host\n")
    (tmp_path / "rootfs/usr/lib/os-release").write_text("PRETTY_NAME=Vendor\n")
    create(tmp_path / "rootfs/etc/os-release", tmp_path / "os-release")
    actual = replace(stopped(), config=LxcConfig.parse(f"lxc.rootfs.path = dir:{tmp_path}/rootfs\n"))
    assert read_os_release(actual).get("PRETTY_NAME") == expected
