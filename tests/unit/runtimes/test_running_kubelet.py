"""A process with kubelet's flags stands in for it."""

import os
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._runtimes import placement
from ansible_collections.berth.containers.plugins.module_utils._runtimes.kubelet.census import (
    PodCensus,
    kubelets_driver,
)
from ansible_collections.berth.containers.plugins.module_utils._runtimes.kubelet.running import config_of, serves_health


@pytest.fixture
def config(tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/1.conf").write_text('{"healthzPort": 0}')
    (tmp_path / "k").write_text("cgroupDriver: systemd\nstaticPodPath: /a\nnested:\n  cgroupDriver: cgroupfs\n")
    flags = ["--config", f"{tmp_path}/k", f"--config-dir={tmp_path}/d", "--pod_manifest_path=/b"]
    argv = [sys.executable, "-c", "print(flush=True); input()", *flags]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield config_of(process.pid)
        process.kill()


def test_its_flags_and_its_files_are_read(config):
    assert (config.driver, config.setting("staticPodPath"), serves_health(config)) == ("systemd", "/b", False)


def test_a_file_that_is_newer_than_its_start_is_not_in_force(config):
    assert (config.unchanged_since(time.time() + 60), config.unchanged_since(time.time() - 60)) == (True, False)


@pytest.mark.parametrize(("kubelet", "driver"), [(1, "cgroupfs"), (os.getpid(), None)])
def test_rewritten_files_are_overruled_only_by_a_pod_that_this_kubelet_created(config, monkeypatch, kubelet, driver):
    monkeypatch.setattr(
        placement, "placements", lambda: {"a": placement.Placement("cgroupfs", "cgroupfs", os.getpid())}
    )
    monkeypatch.setattr(time, "time", lambda: 1e9)
    monkeypatch.setattr(time, "clock_gettime", lambda _clock: 1e8)
    assert kubelets_driver(PodCensus(SimpleNamespace(pid=kubelet), config, "", running_sandboxes={"a"})) == driver
