"""The quick way to pack a module gives the host the same files as Ansible's own."""

import subprocess
import sys
import zipfile

from support.controller import ROOT

PACK = """
import datetime, io, sys, zipfile
from ansible.plugins.loader import init_plugin_loader
init_plugin_loader([sys.argv[1]])
from ansible._internal._ansiballz._builder import ExtensionManager
from ansible.executor import module_common
from ansible_collections.berth.containers.plugins.plugin_utils._actions.packing import PLUGINS, quick_packing

def pack(path):
    with zipfile.ZipFile(io.BytesIO(), "w") as packed:
        name = f"ansible_collections.berth.containers.plugins.modules.{path.stem}"
        module_common.recursive_finder(
            path.stem, name, path.read_bytes(), packed, datetime.datetime.now(), ExtensionManager.create(task_vars={})
        )
        assert len(set(packed.namelist())) == len(packed.namelist())
        return {name: packed.read(name) for name in packed.namelist()}

for name in sys.argv[2:]:
    usual = pack(PLUGINS / f"modules/{name}.py")
    with quick_packing():
        quick = pack(PLUGINS / f"modules/{name}.py")
    print(*(name for name in {*usual, *quick} if usual.get(name) != quick.get(name)))
"""


def test_only_the_importer_differs():
    modules = ["lxc_container_ext", "audit_info", "cluster_node"]
    argv = [sys.executable, "-c", PACK, ROOT / ".collections", *modules]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.stdout.splitlines() == ["ansible_collections/__init__.py"] * len(modules), done.stderr


def test_the_importer_compiles_once_and_names_files_as_usual(tmp_path):
    with zipfile.ZipFile(tmp_path / "payload.zip", "w") as packed:
        packed.write(ROOT / "plugins/plugin_utils/_actions/importer.py", "ansible_collections/__init__.py")
        packed.writestr("ansible_collections/a/__init__.py", "")
        packed.writestr("ansible_collections/a/b.py", "")
    script = (
        "import sys; sys.path.insert(0, 'payload.zip'); import ansible_collections;"
        "sys.addaudithook(lambda event, arguments: event == 'compile' and print(arguments[1]));"
        "from ansible_collections.a import b; print(b.__file__)"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    names = [f"payload.zip/ansible_collections/a/{name}.py" for name in ("__init__", "b", "b")]
    assert done.stdout.split() == names, done.stderr
