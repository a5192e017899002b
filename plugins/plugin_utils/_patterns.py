"""Checks berth_hosts against the inventory."""

from __future__ import annotations

import difflib
import fnmatch
import re
from typing import Mapping, Sequence

from ansible.constants import LOCALHOST
from ansible.inventory.manager import PATTERN_WITH_SUBSCRIPT, split_host_pattern

from ..module_utils._host.errors import BerthError
from ..module_utils._host.inputs import parse_list


def split_pattern(pattern: object) -> list[str]:
    terms = [term for item in parse_list(pattern) for term in split_host_pattern(str(item))]
    if not terms:
        raise BerthError("berth_hosts is empty; name a group, a host or a pattern")
    return terms


def check_pattern(terms: Sequence[str], groups: Mapping[str, Sequence[str]]) -> None:
    """Raise if the play would have no host because a name is not in the inventory."""
    names = [*groups, *groups["all"], *LOCALHOST]
    chosen = [term for term in terms if term[0] not in "!&"]
    missing = [] if any(_names_any(term, names) for term in chosen) else chosen
    missing += [term[1:] for term in terms if term[0] == "&" and not _names_any(term[1:], names)]
    if missing:
        close = difflib.get_close_matches(missing[0], names, n=1)
        raise BerthError(
            f"berth_hosts: the inventory has no group or host that matches {', '.join(map(repr, missing))}"
            + (f". Did you mean {close[0]!r}?" if close else "")
        )


def _names_any(term: str, names: Sequence[str]) -> bool:
    if term.startswith("~"):
        expression = term[1:]
    else:
        subscript = PATTERN_WITH_SUBSCRIPT.match(term)
        expression = fnmatch.translate(subscript[1] if subscript else term)
    try:
        return term in names or any(map(re.compile(expression).match, names))
    except re.error as error:
        raise BerthError(f"berth_hosts: {term!r} is not a regular expression: {error}") from None
