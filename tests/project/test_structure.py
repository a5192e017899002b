"""The shape of the code: which way imports point, and what a module ships."""

import ast
from functools import lru_cache
from pathlib import Path

import pytest
from graphlib import TopologicalSorter

ROOT = Path(__file__).resolve().parents[2]
PLUGINS = ROOT / "plugins"
UTILS = PLUGINS / "module_utils"
SOURCES = sorted(path for path in PLUGINS.rglob("*.py") if path.name != "__init__.py")
MODULES = sorted(path.stem for path in PLUGINS.glob("modules/*.py"))

# A package imports only from the rows below its own.
PACKAGES = [
    "_mode",
    "_driver _leaks _gc _limits _lxc_host _cluster _readiness",
    "_lxc _runtimes",
    "_changes _cgroups _network",
    "_formats",
    "_host",
]
# The same within _lxc. Its other files are the shared types, at the bottom.
LXC_LAYERS = [
    "restores updates",
    "backups move snapshots",
    "run info selection status metrics adoption",
    "apply",
    "network_service definition",
    "plan observe options",
    "features",
    "relocation data disk_checks",
    "mount_entries",
    "storage",
]
APPLY_CODE = {"run", "apply", "transaction", "removal"}


@lru_cache(maxsize=None)
def imports_of(path):
    """The collection's files that this one imports, also inside a function: Ansible ships those too."""
    return imports_in(path, ast.walk(ast.parse(path.read_bytes())))


def imports_in(path, nodes):
    found = set()
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.level:
            origin = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            found |= {origin.with_suffix(".py"), *(origin / f"{alias.name}.py" for alias in node.names)}
    return {each for each in found if each.is_file()}


def shipped_by(module):
    shipped, pending = set(), {PLUGINS / f"modules/{module}.py"}
    while pending:
        shipped |= pending
        pending = {each for path in pending for each in imports_of(path)} - shipped
    return shipped


def part_of(path, folder):
    return path.relative_to(folder).parts[0].removesuffix(".py")


def wrong_imports(folder, rows):
    """The imports between the parts of a folder that do not point down its rows."""
    depth = {name: number for number, row in enumerate(rows) for name in row.split()}
    for path in (path for path in SOURCES if folder in path.parents):
        for imported in (each for each in imports_of(path) if folder in each.parents):
            above, below = part_of(path, folder), part_of(imported, folder)
            if above != below and below in depth and depth[below] <= depth.get(above, len(rows)):
                yield f"{path.relative_to(UTILS)} imports {imported.relative_to(UTILS)}"


def test_every_package_has_its_row():
    assert {part_of(path, UTILS) for path in SOURCES if UTILS in path.parents} == set(" ".join(PACKAGES).split())


def test_imports_between_packages_point_down():
    assert list(wrong_imports(UTILS, PACKAGES)) == []


def test_imports_within_lxc_point_down():
    assert list(wrong_imports(UTILS / "_lxc", LXC_LAYERS)) == []


def test_no_files_import_each_other_in_a_cycle():
    """Whether a cycle breaks depends on which module is run. Imports for annotations or in functions do not count."""
    graph = {path: imports_in(path, ast.parse(path.read_bytes()).body) for path in SOURCES}
    assert set(TopologicalSorter(graph).static_order()) >= set(SOURCES)


def test_code_for_the_host_imports_nothing_of_the_controller():
    for path in (path for path in SOURCES if UTILS in path.parents or path.parent.name == "modules"):
        assert [each for each in imports_of(path) if UTILS not in each.parents] == [], path


def test_the_collection_imports_itself_only_by_relative_names():
    """The tests here see no other import."""
    assert [path for path in SOURCES if "ansible_collections.berth" in path.read_text()] == []


@pytest.mark.parametrize("module", [name for name in MODULES if name.endswith(("_info", "_status"))])
def test_an_info_module_ships_no_apply_code(module):
    shipped = [path.relative_to(PLUGINS).with_suffix("") for path in shipped_by(module)]
    assert [str(path) for path in shipped if APPLY_CODE & set(path.parts)] == []
