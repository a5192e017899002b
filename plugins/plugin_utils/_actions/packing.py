"""Packs the collection's files into a module's zip, in a tenth of the time that Ansible takes for them.

Ansible parses each file, and looks on the disk for every name that one imports, which for a hundred small files takes
longer than the task. Here it is left only its own module_utils to find. On a core that packs in some other way than
expected, it does all the work as usual.
"""

from __future__ import annotations

import inspect
import re
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from ansible.executor import module_common

PLUGINS = Path(__file__).resolve().parents[2]
_PACKAGE = __name__.rsplit(".", 3)[0]
_OWN_IMPORT = re.compile(r"^ *from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_ANSIBLE_IMPORT = re.compile(r"^from ansible\.module_utils\S* import (?:\([^)]*\)|.*)", re.MULTILINE)


def sources_of(module: Path) -> dict[Path, str]:
    """The module and every file that it imports, also inside a function."""
    sources: dict[Path, str] = {}
    seen, pending = {module}, [module]
    while pending:
        path = pending.pop()
        sources[path] = path.read_bytes().decode()
        for dots, name, members in _OWN_IMPORT.findall(sources[path]):
            origin = path.parents[len(dots) - 1].joinpath(*name.split("."))
            file = origin.with_suffix(".py")
            if file in seen or (name and file.is_file()):
                found = {file}
            else:
                named = (origin / f"{member}.py" for member in re.findall(r"\w+", members))
                found = {each for each in named if each.is_file()}
            pending += found - seen
            seen |= found
    return sources


@contextmanager
def quick_packing() -> Iterator[None]:
    """Within the block, this process packs the collection's modules the quick way."""
    usual: Any = getattr(module_common, "recursive_finder", None)
    if usual is None or not {"module_fqn", "module_data", "zf"} <= set(inspect.signature(usual).parameters):
        yield
        return

    def find(*positional: Any, **named: Any) -> Any:
        call = inspect.signature(usual).bind(*positional, **named)
        package, _dot, name = call.arguments["module_fqn"].rpartition(".")
        if package != f"{_PACKAGE}.modules":
            return usual(*positional, **named)
        module = PLUGINS / f"modules/{name}.py"
        sources = sources_of(module)
        imports = {line for text in sources.values() for line in _ANSIBLE_IMPORT.findall(text)}
        call.arguments["module_data"] = "\n".join(sorted(imports)).encode()
        result = usual(*call.args, **call.kwargs)
        del sources[module]  # Ansible adds that
        for path, text in _members(sources).items():
            call.arguments["zf"].writestr(path, text, compresslevel=1)
        return result

    module_common.recursive_finder = find
    try:
        yield
    finally:
        module_common.recursive_finder = usual


def _members(sources: dict[Path, str]) -> dict[str, str]:
    """The files under their names in the zip, with the packages that hold them."""
    files = {Path(*_PACKAGE.split("."), path.relative_to(PLUGINS)): text for path, text in sorted(sources.items())}
    packages = {f"{folder}/__init__.py": "" for path in files for folder in list(path.parents)[:-1]}
    packages["ansible_collections/__init__.py"] = Path(__file__).with_name("importer.py").read_bytes().decode()
    return {**packages, **{str(path): text for path, text in files.items()}}
