"""The one rule of ansible-test's pylint that everybody breaks, and that ruff does not have."""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_no_variable_is_a_bare_underscore():
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for folder in ("benchmarks", "molecule", "plugins", "tests", "tools")
        for path in ROOT.glob(f"{folder}/**/*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Name) and node.id == "_"
    ]
    assert not found, f"ansible-test sanity refuses the name _; write one such as _round in {', '.join(found)}"
