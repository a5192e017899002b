"""GRUB's variables in boot entries, such as `options $kernelopts` on Red Hat 8."""

from __future__ import annotations

import re
from typing import Collection, Mapping

from .._changes.tree import Tree
from .._host import paths
from .._host.errors import BerthError
from .arguments import Choice

GRUBENV = "/boot/grub2/grubenv"
KERNELOPTS = "kernelopts"
_REFERENCE = re.compile(r"\$\{?(\w+)\}?")
_STORED = re.compile(r"^(\w+)=((?:\\.|[^\\\n])*)$", re.MULTILINE | re.DOTALL)
# grub.cfg has the value that GRUB uses if the environment block has none.
_FALLBACK = re.compile(r'^([ \t]*set (?:default_)?kernelopts=")((?:\\.|[^"\\\n])*)(?=")', re.MULTILINE)


def configs(tree: Tree) -> list[str]:
    return [*tree.glob("/boot/grub2/grub.cfg"), *tree.glob("/boot/efi/EFI/*/grub.cfg")]


def read_variables(tree: Tree) -> dict[str, str]:
    fallbacks = [
        (KERNELOPTS, found[2]) for path in configs(tree) for found in _FALLBACK.finditer(tree.read(path) or "")
    ]
    return {name: value for name, value in [*fallbacks, *_STORED.findall(tree.read(GRUBENV) or "")] if value}


def names_in(line: str) -> set[str]:
    return set(_REFERENCE.findall(line))


def expanded(line: str, values: Mapping[str, str]) -> str:
    return _REFERENCE.sub(lambda found: values.get(found[1], ""), line)


def edited_block(text: str, choice: Choice, used: Collection[str]) -> str:
    """Sets the mode in `kernelopts`, and removes the mode from the other `used` variables. The block keeps its size."""

    def edited(found: re.Match[str]) -> str:
        name, value = found.groups()
        if name == KERNELOPTS and value:
            return f"{name}={choice.applied_to(value)}"
        return f"{name}={choice.removed_from(value)}" if name in used else found[0]

    content = _STORED.sub(edited, text).rstrip("#")
    room = len(paths.encode(text)) - len(paths.encode(content))
    if room < 0:
        raise BerthError(f"{GRUBENV} has no room for the kernel arguments; remove a variable with grub2-editenv")
    return content + "#" * room


def edited_fallback(text: str, choice: Choice) -> str:
    return _FALLBACK.sub(lambda found: found[1] + choice.applied_to(found[2]), text)
