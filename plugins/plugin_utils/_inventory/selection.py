"""Selects containers across the hosts of a play, by names, globs and inventory names."""

from __future__ import annotations

from fnmatch import fnmatchcase
from glob import has_magic
from typing import Any, Collection, Mapping, Sequence

from ...module_utils._host.errors import BerthError
from ...module_utils._host.inputs import check_globs, parse_list
from .entries import as_text

EVERY = "*"


def parse_patterns(given: object, variable: str) -> list[str]:
    if given is None:
        return [EVERY]
    patterns = [as_text(pattern, variable) for pattern in parse_list(given)]
    check_globs(patterns, option=variable)
    if not patterns:
        raise BerthError(f"{variable} is empty; give names, or '*' for all")
    return patterns


def match(
    patterns: Sequence[str], names: Collection[str], aliases: Mapping[str, str], excluded: Collection[str] = ()
) -> dict[str, list[str]]:
    """One host's part of the selection. `aliases` maps inventory names, such as those in `excluded`, to names."""
    left_out = {aliases[alias] for alias in excluded if alias in aliases}
    containers, matched = [], []
    for pattern in patterns:
        glob = pattern if pattern in names else aliases.get(pattern, pattern)
        found = [name for name in names if fnmatchcase(name, glob)]
        if not found and glob != EVERY:
            continue
        matched.append(pattern)
        if left_out.isdisjoint(found):
            containers.append(glob)
        else:  # still globs, because a module skips some containers that it would fail if they were named
            containers += [f"[{name[0]}]{name[1:]}" for name in found if name not in left_out]
    unmatched = [pattern for pattern in patterns if pattern not in matched]
    return {"containers": list(dict.fromkeys(containers)), "matched": matched, "unmatched": unmatched}


def confirm(own: Mapping[str, Any], everyone: Sequence[Mapping[str, Any] | None]) -> list[str]:
    """Raises if no host has a container that this host was asked for. Returns warnings."""
    answers = [answer["matched"] for answer in everyone if answer and "matched" in answer]
    if len(answers) < len(everyone):  # a host of a later batch may have it, or a host that has failed the run already
        return []
    matched = {pattern for answer in answers for pattern in answer}
    missing = [pattern for pattern in own["unmatched"] if pattern not in matched]
    refused = [pattern for pattern in missing if own["strict"] or not matched or not has_magic(pattern)]
    if refused:
        raise BerthError(f"{own['variable']}: no host of this run has {' or '.join(refused)} {own['among']}".strip())
    return [f"{own['variable']}: no container matches {pattern}" for pattern in missing]
