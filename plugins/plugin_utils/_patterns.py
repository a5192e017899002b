"""Checks berth_hosts and --limit against the inventory."""

from __future__ import annotations

import difflib
import fnmatch
import re
from typing import Mapping, Sequence

from ansible.constants import LOCALHOST
from ansible.inventory.manager import PATTERN_WITH_SUBSCRIPT, InventoryManager, split_host_pattern
from ansible.parsing.dataloader import DataLoader

from ..module_utils._host.errors import BerthError
from ..module_utils._host.inputs import parse_list
from ..module_utils._host.wording import some
from ._inventory.route import GROUP, STOPPED_GROUP, group_of

Groups = Mapping[str, Sequence[str]]
_EVERY_HOST = ("all", "*")


def split_pattern(pattern: object) -> list[str]:
    terms = [term for item in parse_list(pattern) for term in split_host_pattern(str(item))]
    if not terms:
        raise BerthError("berth_hosts is empty; name a group, a host or a pattern")
    return terms


def check_pattern(terms: Sequence[str], groups: Groups) -> None:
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


def without_containers(terms: Sequence[str], groups: Groups) -> list[str]:
    """The pattern, with `all` standing for the machines. A container stays if another term names it."""
    chosen = _chosen(terms)
    containers = [group for group in (GROUP, STOPPED_GROUP) if groups.get(group)]
    if not containers or set(chosen).isdisjoint(_EVERY_HOST):
        return list(terms)
    others = [term for term in chosen if term not in _EVERY_HOST]
    named = _hosts(others, groups) if others else []
    narrowing = [term[1:] for term in terms if term[0] == "&"]
    if set(narrowing) & set(containers):
        return list(terms)
    left_out = [host for group in containers for host in groups[group] if host not in named] if named else containers
    return [*terms, *(f"!{name}" for name in left_out)]


def check_limit(terms: Sequence[str], limit: Sequence[str], groups: Groups, variable: str) -> None:
    """Raise if --limit leaves the play no host."""
    hosts = _hosts(terms, groups)
    if set(hosts).isdisjoint(_hosts(limit, groups)):
        raise BerthError(
            f"--limit {','.join(limit)} matches no host of this playbook, which works on {some(hosts) or 'no host'}. "
            f"Name an LXC host or another machine in the limit, or choose other hosts with {variable}"
        )


def check_limited_containers(terms: Sequence[str], limit: Sequence[str], groups: Groups, variable: str) -> None:
    """Raise if --limit names a container without its LXC host: Ansible would run no task for that container."""
    limited, asked_for = set(_hosts(limit, groups)), set(_hosts(_chosen(limit), groups))
    stranded = {
        container: host
        for host in _hosts(terms, groups)
        for container in groups.get(group_of(host), ())
        if container in limited and host not in asked_for
    }
    if stranded:
        hosts = ",".join(dict.fromkeys(stranded.values()))
        raise BerthError(
            f"--limit names {some(list(stranded))}, but this playbook works on a container through its LXC host. "
            f"Use --limit {hosts} -e {variable}={','.join(stranded)}"
        )


def _chosen(terms: Sequence[str]) -> list[str]:
    return [term for term in terms if term[0] not in "!&"] or ["all"]


def _hosts(terms: Sequence[str], groups: Groups) -> list[str]:
    """The hosts that match. Only an InventoryManager reads patterns, and a filter has none, so one is built here."""
    manager = InventoryManager(DataLoader(), parse=False)
    for group, hosts in groups.items():
        added = manager.add_group(group)
        for host in hosts:
            manager.add_host(host, added)
    return [host.name for host in manager.get_hosts(list(terms))]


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
