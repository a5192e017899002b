"""Finds the variables that a playbook or role would ignore or misread."""

from __future__ import annotations

import re
from typing import Any, Callable, Collection, Iterator, Mapping

from .known import is_known, variables_of

_PREFIX = re.compile(r"berth_[a-z]+_|berth_|[a-z]+_[a-z]+_")
# An ignored retention rule, such as keep_yearly, would have backups pruned that the user means to keep.
_CLOSED_PREFIX = "berth_backup_keep_"
# The spellings on which Ansible's filter bool and its argument specs agree.
_BOOLEANS = ("true", "false", "yes", "no", "on", "off", "1", "0")


def mistakes(reader: str, variables: Mapping[str, Any], resolve: Callable[[Any], Any]) -> Iterator[str]:
    """A message for each mistake. No message quotes the value of an unknown variable, which may be a secret."""
    ours = variables_of(reader)
    for name in sorted(variables):
        if ours.get(name):
            value = resolve(variables[name])
            if value is not None and str(value).lower() not in _BOOLEANS:
                yield f"{name}: {str(value)!r} is not a boolean; write true or false"
        elif (likely := likely_name(name, ours)) and not is_known(name) and not _is_in_use(name, variables, ours):
            yield f"unknown variable {name}. Did you mean {likely}? If the variable is your own, rename it"


def likely_name(name: str, ours: Collection[str]) -> str:
    """The variable of which the name is a misspelling; empty if there is none."""
    if name in ours or name.startswith(("_", "ansible_")):
        return ""
    near = [each for each in ours if _is_near(name.lower(), each)]
    return min(near, key=lambda each: _distance(name.lower(), each), default="")


def _is_near(name: str, ours: str) -> bool:
    if name.startswith(f"{ours}_") and name != f"{ours}_":  # lxc_container_list_a extends a name on purpose
        return False
    if sorted(name.split("_")) == sorted(ours.split("_")):
        return True
    if name.startswith(_CLOSED_PREFIX) and ours.startswith(_CLOSED_PREFIX):
        return True
    # Two edits turn a short word into another word: lxc_container_list into lxc_container_host.
    allowed = 2 if len(_PREFIX.sub("", ours, count=1)) >= 6 else 1
    given, meant = name.replace("_", ""), ours.replace("_", "")
    return abs(len(given) - len(meant)) <= allowed and _distance(given, meant) <= allowed


def _distance(first: str, second: str) -> int:
    """How many characters must be added, removed, replaced or swapped with a neighbour."""
    rows = [list(range(len(second) + 1))]
    for i, one in enumerate(first, 1):
        row = [i]
        for j, other in enumerate(second, 1):
            cost = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (one != other))
            swapped = i > 1 and j > 1 and one == second[j - 2] and other == first[i - 2]
            row.append(min(cost, rows[-2][j - 2] + 1) if swapped else cost)
        rows.append(row)
    return rows[-1][-1]


def _is_in_use(name: str, variables: Mapping[str, Any], ours: Collection[str]) -> bool:
    """Whether the variable is a task's registered result, or a template in one of our variables reads it."""
    value = variables[name]
    if isinstance(value, Mapping) and "changed" in value:
        return True
    reads = re.compile(rf"{{[{{%].*\b{re.escape(name)}\b", re.DOTALL)
    return any(reads.search(text) for each in ours for text in _texts(variables.get(each)))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
