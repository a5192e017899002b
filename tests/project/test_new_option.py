"""The manual's example of a new option works with its own file and one line in the list."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from support.manual import blocks

ROOT = Path(__file__).resolve().parents[2]
IMPORTS = "from ..values import one_line\nfrom .base import Feature\n"
PLAN = """
import json
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from support.lxc_plans import facts_of, running, wanted_of
(wanted,) = wanted_of({"hostname": "www"})
plan = plan_container(wanted, running(), facts_of(wanted, running()))
print(json.dumps([plan.actions, plan.settings.config.get("lxc.uts.name")]))
"""


def test_the_example_of_an_option(tmp_path):
    (block,) = [block for block in blocks("python") if "(Feature[" in block.text]
    plugins = shutil.copytree(ROOT / "plugins", tmp_path / "ansible_collections/berth/containers/plugins")
    features = plugins / "module_utils/_lxc/features"
    (features / "hostname.py").write_text(IMPORTS + block.text)
    with (features / "registry.py").open("a") as registry:
        registry.write("from . import hostname; FEATURES += (hostname.HOSTNAME,)\n")
    printed = subprocess.check_output([sys.executable, "-c", PLAN], env={"PYTHONPATH": f"{tmp_path}:{ROOT}/tests"})
    assert json.loads(printed) == [["configured", "restarted"], "www"]
