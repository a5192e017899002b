"""The module's options as a survey or -e delivers them."""

import json
import os
import subprocess
import sys

import pytest

MODULE = "ansible_collections.berth.containers.plugins.modules.runtime_cgroup_driver"
HANDLER = "[plugins.cri.containerd.runtimes.{0}]\nruntime_type = 'io.containerd.runc.v2'\n"


@pytest.fixture
def bake(tmp_path):
    (tmp_path / "etc/containerd").mkdir(parents=True)
    (tmp_path / "etc/containerd/config.toml").write_text("".join(map(HANDLER.format, ("runc", "gpu", "crun"))))

    def run(**options):
        arguments = json.dumps({"ANSIBLE_MODULE_ARGS": {"root": str(tmp_path), **options}})
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-m", MODULE]
        done = subprocess.run(command, input=arguments.encode(), capture_output=True, env=environment, check=False)
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize("excluded", ["gpu, crun", "gpu\ncrun", '["gpu", "crun"]'])
def test_a_list_written_as_text(bake, excluded):
    result = bake(exclude_handlers=excluded, components='["containerd"]', timeout=90)
    handlers = result["components"]["containerd"]["handlers"]
    assert [name for name, handler in handlers.items() if handler["configured"] == "systemd"] == ["runc"]
    assert "YAML" not in str(result.get("warnings"))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"exclude_handlers": "gpu crun"}, "cannot be a name"),
        ({"exclude_handlers": [1.10]}, "quote it"),
        ({"root": ["/mnt"]}, "root must be text"),
        ({"timeout": True}, "is not a duration"),
    ],
)
def test_what_would_be_a_guess_is_refused(bake, tmp_path, options, said):
    assert said in bake(**options)["msg"]
    assert "SystemdCgroup" not in (tmp_path / "etc/containerd/config.toml").read_text()
